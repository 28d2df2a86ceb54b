//! Code that several operations share. Nothing here calls an operation.

pub mod agent_lines;
pub mod checkout;
pub mod checkpoints;
pub mod client;
pub mod description;
pub mod owned_files;
pub mod probe;
pub mod pull_fates;
pub mod pull_feedback;
pub mod records;
pub mod runner;
pub mod service_manager;
pub mod submit;
pub mod survey;
pub mod tests_ahead;
pub mod trusted_commands;
