//! The rules about commands that the program runs itself, and about snapshots of the tree.

pub mod baseline;
pub mod blind_tests;
pub mod check;
pub mod commands;
pub mod grants;
pub mod measured;
pub mod overlay;
mod proof_base;
pub mod results;
pub mod runs;
pub mod snapshots;
pub mod spec;
pub mod unstarted;
