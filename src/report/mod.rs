//! Presents the state of a focus to people and scripts. Every function here is a view: state in,
//! text out. Whatever an agent wrote is escaped for the place where it is shown.

pub mod artifacts;
mod call_file;
mod consensus;
mod cost;
mod coverage;
pub mod crux;
pub mod digest;
mod evidence;
pub mod holds;
pub mod html;
pub mod issue_comments;
pub mod journey;
pub mod json;
pub mod listing;
pub mod next_action;
pub mod page;
pub mod pull_request;
mod questions;
pub mod quota;
pub mod result;
pub mod review;
pub mod runs;
pub mod sarif;
pub mod stats;
pub mod status;
pub mod view;
mod wording;

pub use evidence::{broken_copies, kept_out, needs_met};
pub use wording::{attested, clock, delay_reason, finding, landing, place, stat, wait_reason};
