//! The code that agents work on: checkpoints, diffs and copies, all through the `git` program.
//!
//! Only `landing` may touch the user's HEAD, branches or hooks. Only `landing`, `merge_back` and
//! `restore` may touch the user's files. Our git never reads a copy's `.git`, which an agent can
//! write. Nothing here decides what a difference means.

pub mod blanking;
mod blobs;
pub mod change;
pub mod checkpoint;
pub mod copy;
pub mod credentials;
mod entry;
mod excludes;
pub mod facts;
pub mod file_change;
mod filters;
mod generated;
mod git;
pub mod git_version;
pub mod ignored;
mod interrupt;
pub mod kept_out;
pub mod landing;
pub mod leftovers;
mod locks;
pub mod merge;
pub mod merge_back;
pub mod overlap;
pub mod parcel;
pub mod parts;
mod patterns;
pub mod private;
pub mod private_files;
pub mod probes;
mod refs;
mod repo;
pub mod restore;
pub mod reviewed;
pub mod run_by_git;
pub mod snapshot;
mod source_files;
pub mod standing_files;
mod submodule_edits;
mod submodules;
mod summaries;
pub mod test_files;
pub mod tools;
mod under_way;
mod union;

pub use copy::job_copy::JobCopy;
pub use copy::sandbox::Sandbox;
pub use entry::ChangedFile;
pub use git::tracks;
pub use interrupt::Interrupt;
pub use patterns::Patterns;
pub use repo::{CheckpointPolicy, Head, Repo};
