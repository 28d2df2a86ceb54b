//! The code that agents work on: checkpoints, diffs, sandboxes and worktrees, all through the `git`
//! program.
//!
//! Nothing here may touch the user's HEAD, branches, stash or hooks, or decide what a difference
//! means.

pub mod change;
pub mod checkpoint;
pub mod configured;
pub mod detect;
mod git;
pub mod ignored;
mod interrupt;
mod repo;
mod sandbox;
mod snapshot;
mod source_files;
mod submodules;
pub mod test_files;
mod undone;
pub mod worktree;

pub use interrupt::Interrupt;
pub use repo::{Entry, Repo};
pub use sandbox::Sandbox;
