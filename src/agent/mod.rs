//! Agents: how to call each vendor's CLI, and how to read what it says.

pub mod acp;
pub mod credentials;
mod environment;
mod facts;
mod failure;
mod hearing;
mod known_secrets;
mod launch;
mod messages;
mod output;
mod own_credentials;
mod profile;
mod program;
pub mod reply;
pub mod roster;
pub mod rules;
mod schema;
mod vendor;
mod vendors;

pub use environment::environment;
pub use hearing::{activity, hear, printed_before_crash};
pub use known_secrets::learn_secrets;
pub use launch::{LaunchRequest, granted};
pub use output::Output;
pub use profile::{Payer, Profile, Unreachable};
pub use program::{ask, program};
pub use schema::schema;
pub use vendors::{VENDORS, account, credentials_of, machine, names, vendor};
