//! How each kind of op is carried out. Nothing here decides whether it should be.

pub mod branch;
pub mod call;
pub mod check;
pub mod crux;
pub mod held;
pub mod launch;
mod note;
mod place;
pub mod prepare;
pub mod ready;
mod rules;
mod shell;
pub mod snapshot;
pub mod worker;
