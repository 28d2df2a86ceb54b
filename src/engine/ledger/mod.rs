//! The findings of a focus, and the rules by which each opens and closes.
//!
//! `argument` and `review` decide, and return [`FindingChange`]s. [`Ledger`] only records those.

pub(super) mod argument;
mod crux;
mod duplicate;
mod finding;
mod list;
pub(super) mod review;

pub use crux::*;
pub use finding::*;
pub use list::Ledger;
