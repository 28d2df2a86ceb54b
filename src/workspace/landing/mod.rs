//! Git as the user runs it, with their name, hooks and signing. Only `land`, `send` and `take`
//! come here.

mod advance;
mod commit;
mod remote;
mod shelf;
mod users_git;

pub use advance::{Files, touched_files};
pub use commit::Rejected;
pub use remote::Remote;
pub use shelf::RemoteJobRefs;
pub use users_git::UsersGit;
