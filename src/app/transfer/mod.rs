//! `send` and `take`: a job moves between machines through a git remote.

mod bundle;
mod exposure;
mod local;
mod remote_jobs;
mod send;
mod take;

pub use send::{SendRequest, SentJob, send};
pub use take::{Arrived, RemoteJob, RemoteListing, Taken, list, take};
