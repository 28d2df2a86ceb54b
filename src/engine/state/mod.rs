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
mod parts;
mod read;
pub mod stage;
pub mod tree;
pub mod update;
