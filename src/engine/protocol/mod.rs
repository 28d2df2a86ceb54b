//! What a job does next. Every function here reads the state and returns a [`Next`].
//!
//! `job` is the level of stopping, gates, limits and the order of stages. `phases` is the level of
//! one stage, and `tasks`, `runs`, `slow_peers`, `closing` and `question` are parts of that.

mod baseline;
mod closing;
mod cruxes;
mod ending;
mod job;
mod limits;
mod next;
mod phases;
mod question;
mod rounds;
mod runs;
mod slow_peers;
mod tasks;
mod turns;

pub use job::next;
pub use limits::alarm;
pub use next::{Next, Want};
