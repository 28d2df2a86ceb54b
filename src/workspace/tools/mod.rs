//! What paircode knows of build tools and test runners: which a project uses, and how to read what
//! they print.

pub mod caches;
pub mod declared;
pub mod failures;
mod package;
pub mod readiness;
pub mod set_up;
pub mod verify;

pub use package::Package;
