//! `send` and `take`: a job moves between machines through a git remote.

mod exposure;
mod local;
mod parcel;
mod send;
mod station;
mod take;

pub use send::send;
pub use take::take;
