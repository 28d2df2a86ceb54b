//! Copies of the project: a job's copy, a peer's sandbox, and the place where a command is tried.
//! Each gets a checkpoint's files, then the files that the user named, then dependencies.
//!
//! A copy must run its own code, never the checkout's, and nothing here writes to the checkout.

pub mod dependencies;
pub mod environment;
mod fork;
pub mod history;
pub mod job_copy;
mod linked_worktree;
pub mod missing;
pub mod named_files;
pub mod relocation;
pub mod sandbox;
pub mod stamp;
mod venv;
pub mod withheld;
pub mod worktree;
