//! One job's thread. It observes, lets the engine decide, writes the events, runs the ops that the
//! engine lists, and waits for a message.

mod commands;
mod followers;
mod journal;
mod lifetime;
mod neighbours;
mod observe;
mod ops;
mod submitter;

pub use journal::Journal;
pub use lifetime::Job;
