//! Whole nights in simulation: a fake clock, and agents that are closures.

mod properties;
mod rules;
mod sim;
