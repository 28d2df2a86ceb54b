//! The code that agents work on: checkpoints, diffs, sandboxes and worktrees, all through the `git` program.
//!
//! Nothing here may touch the user's HEAD, branches, index, stash or hooks.

pub mod change;
pub mod checkpoint;
pub mod detect;
mod git;
mod sandbox;
pub mod test_files;
pub mod worktree;

pub use git::Repo;
pub use sandbox::Sandbox;
