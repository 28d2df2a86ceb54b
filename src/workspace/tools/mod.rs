//! What paircode knows of build tools and test runners: which a project uses, and how to read what
//! they print.

pub mod caches;
pub mod complaints;
pub mod declared;
pub mod failures;
pub mod linters;
mod package;
pub mod readiness;
pub mod set_up;
pub mod touched;
pub mod verify;

pub use package::Package;
