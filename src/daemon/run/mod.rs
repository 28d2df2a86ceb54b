//! How each kind of op is carried out. Nothing here decides whether it should be.

pub mod branch;
pub mod call;
pub mod check;
pub mod copy_in;
pub mod crux;
pub mod diagnosis;
pub mod give_back;
pub mod held;
pub mod launch;
mod measure;
pub mod merge_back;
mod note;
mod place;
pub mod prepare;
pub mod ready;
mod rules;
mod shell;
mod site;
pub mod snapshot;
mod suspects;
pub mod train;
pub mod worker;
