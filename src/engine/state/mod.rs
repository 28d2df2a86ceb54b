//! The state of a job. Only `apply` changes it, and code outside the engine reads it through
//! methods.

pub mod brief;
mod calls;
pub mod checkout;
pub mod facts;
pub mod focus;
pub mod hold;
pub mod landed;
pub mod lifecycle;
pub mod parts;
mod read;
pub mod size;
pub mod stage;
pub mod tracker_note;
pub mod tree;
pub mod update;
