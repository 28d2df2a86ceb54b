//! The daemon, of which each user has one. It observes, writes the log, and runs the ops that the
//! engine lists. The rules for a single job are in the engine, and not here.
//!
//! Tokio serves the socket and the signals. Each job has a thread, which alone owns that job's
//! state and hands anything slow to a worker, so that a gate is seen at once.

pub mod accounts;
pub mod awake;
pub mod bounds;
mod context;
pub mod dry_run;
pub mod foreground;
mod inbox;
mod job;
pub mod job_worktree;
mod lookouts;
mod notify;
mod process;
pub mod protocol;
mod queues;
mod registry;
pub mod retest;
mod run;
mod scheduler;
mod server;
pub mod settings;
mod shared;
mod upgrade;
mod watcher;

pub use context::{copy_of_job, has_refs, ref_prefix};
pub use process::Process;
pub use run::held::HeldDraft;
pub use server::run;
