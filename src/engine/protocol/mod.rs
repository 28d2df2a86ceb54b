//! Decides what a job does next. The functions here read the state and return a [`Next`].
//!
//! `job` handles stopping, gates, limits and the order of stages. `phases` handles one stage, with
//! `tasks`, `runs`, `slow_peers`, `closing` and `question` as its parts.

mod baseline;
mod closing;
mod cruxes;
mod ending;
mod job;
mod limits;
mod next;
mod phases;
mod proof;
mod question;
mod rounds;
mod runs;
mod sizing;
mod slow_peers;
mod tasks;
mod turns;
mod wrap_up;

pub use job::next;
pub use limits::{alarm, is_near_a_limit};
pub use next::{Next, WantedOp};
