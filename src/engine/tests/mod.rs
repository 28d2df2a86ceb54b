//! Whole nights in simulation: a fake clock, a fake disk, and agents that are closures.

mod agents;
mod approval;
mod authority;
mod control;
mod dice;
mod ledger;
mod oracle;
mod properties;
mod replies;
mod rounds;
mod sim;
mod tree;
mod verify;
mod witness;
mod world;
