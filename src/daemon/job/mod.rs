//! One job's thread: observe, let the engine decide, journal, run what it lists, and wait for news.

mod commands;
mod journal;
mod lifetime;
mod neighbours;
mod observe;
mod ops;
mod submitter;

pub use journal::Journal;
pub use lifetime::Job;
