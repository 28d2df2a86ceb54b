//! The rules that decide a job's result, and what the user should do next.

mod account;
pub mod approval;
pub mod dismissal;
pub mod evidence;
pub mod gate;
pub mod holds;
pub mod memory;
pub mod next_action;
mod result;
pub mod review;
pub mod situation;
pub mod unmet;
pub mod unseen;
