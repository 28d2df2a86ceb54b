//! Watches GitHub: `queue --label`, `land --pr --watch` and `unwatch`.
//!
//! All the work is done in a *look*. A look compares the jobs' logs with GitHub, and does what is
//! missing. It may be killed at any point, and the next one repeats nothing.

mod attended;
mod context;
mod issue;
mod label;
mod look;
mod pull;
mod watching;

pub use self::look::look;
pub use self::watching::{
    LabelRequest, list_tickets, queue_label, unwatch, watch_pull_requests, what_is_watched,
};
