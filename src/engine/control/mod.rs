//! The rules for the user's commands, and for their edits of gates and settings.

pub mod answers;
pub mod command;
pub mod continuation;
pub mod crux_commands;
pub mod feedback;
pub mod observe;
