//! Git as the user runs it, with their name, hooks and signing. Only `paircode land` comes here.

mod advance;
mod commit;
mod remote;
mod users_git;

pub use advance::{Files, touched_files};
pub use commit::Rejected;
pub use remote::Remote;
pub use users_git::UsersGit;
