//! The things that a user can do, one file or folder for each.
//!
//! An operation takes a [`Session`] and a request, and returns data. One that acts on several
//! things in turn also takes a callback, which gets each result as it comes. Nothing here prints,
//! prompts, exits or reads the process's environment: a front end does that.

pub mod add_tickets;
pub mod answer;
pub mod ask;
pub mod clean;
pub mod continue_job;
pub mod crux;
pub mod daemon;
pub mod diff;
pub mod doctor;
pub mod drive;
pub mod drop;
pub mod focus;
pub mod follow;
pub mod handshake;
pub mod init;
pub mod install;
pub mod journey;
pub mod land;
pub mod list;
pub mod live;
pub mod lookout;
pub mod merge_back;
pub mod pause;
pub mod queue;
pub mod report;
pub mod restore;
pub mod resume;
pub mod review;
pub mod revise;
pub mod seal;
pub mod service;
mod session;
mod shared;
pub mod show;
pub mod stage;
pub mod stats;
pub mod status;
pub mod steer;
pub mod stop;
pub mod transfer;
pub mod trust;
mod unattended;
mod usage_error;
pub mod watch;

pub use session::{Cancellation, FrontEnd, Session};
pub use shared::owned_files::FileOutcome;
pub use shared::service_manager::ServiceManager;
pub use shared::submit::{JobOptions, StartRequest, Submitted, TOPIC_LIMIT};
pub use unattended::{Told, Transcript};
pub use usage_error::UsageError;
