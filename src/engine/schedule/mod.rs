//! The rules for when a job begins, and for what the jobs of a queue share.

pub mod queue;
pub mod start;
pub mod tickets;
