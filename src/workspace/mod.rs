//! The code that agents work on: checkpoints, diffs and copies, all through the `git` program.
//!
//! Only `landing` may touch the user's HEAD, branches or hooks. Nothing here decides what a
//! difference means.

pub mod change;
pub mod checkpoint;
pub mod configured;
pub mod copy;
mod entry;
mod excludes;
mod generated;
mod git;
pub mod ignored;
mod interrupt;
pub mod kept_out;
pub mod landing;
pub mod leftovers;
pub mod merge;
pub mod parcel;
pub mod parts;
mod patterns;
pub mod private;
pub mod private_files;
mod refs;
mod repo;
pub mod restore;
pub mod reviewed;
pub mod saved;
pub mod snapshot;
mod source_files;
pub mod standing_files;
mod submodules;
pub mod test_files;
pub mod tools;
mod undone;

pub use copy::sandbox::Sandbox;
pub use entry::Entry;
pub use git::tracks;
pub use interrupt::Interrupt;
pub use patterns::Patterns;
pub use repo::{Keeping, Repo};
