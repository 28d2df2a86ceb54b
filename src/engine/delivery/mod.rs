//! The rules for where a job's change goes: the checkout, a branch, a pull request or another
//! machine.

pub mod cleanup;
pub mod dropping;
pub mod landing;
pub mod merge_back;
pub mod misfit;
pub mod retest;
pub mod shown;
pub mod stacking;
pub mod target;
pub mod train;
pub mod transfer;
