//! One daemon for each user. It observes, journals and runs what the engine lists, and holds no
//! rule about one job.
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
mod notify;
mod process;
pub mod protocol;
mod queues;
mod registry;
mod run;
mod scheduler;
mod server;
pub mod settings;
mod shared;
mod upgrade;
mod watcher;

pub use context::{copy_of_job, ref_prefix};
pub use process::Process;
pub use run::held::HeldDraft;
pub use server::run;
