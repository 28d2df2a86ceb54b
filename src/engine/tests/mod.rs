//! Whole nights in simulation: a fake clock, a fake disk, and agents that are closures.

mod access;
mod agents;
mod approval;
mod authority;
mod calls;
mod closing_ask;
mod control;
mod dice;
mod duplicates;
mod landing;
mod ledger;
mod oracle;
mod own_change;
mod properties;
mod queue;
mod quota;
mod replies;
mod rounds;
mod sim;
mod slow_peers;
mod start;
mod tasks;
mod tree;
mod verify;
mod witness;
mod world;
