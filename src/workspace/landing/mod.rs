//! Runs git as the user does, with their name, hooks and signing. Only `land`, `send` and `take`
//! use this module.

mod advance;
mod backup;
mod commit;
mod job_refs;
mod remote;
mod users_git;

pub use advance::{WorkingFiles, touched_files};
pub use commit::CommitRejected;
pub use job_refs::RemoteJobRefs;
pub use remote::Remote;
pub use users_git::UsersGit;
