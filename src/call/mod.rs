//! Runs one command under a supervisor that outlives the daemon.
//!
//! All lasting state is in a folder. The daemon puts a [`ProcessSpec`] and the input there; the
//! supervisor adds the output and, last, an [`Exit`]. A second supervisor on the same folder never
//! runs the command again: it waits for the first. So a restarted daemon adopts a call exactly as
//! it starts one.

pub mod confine;
mod folder;
mod helper;
mod own_home;
mod pipes;
pub mod processes;
mod supervisor;
mod supervisors;

pub use folder::{CallDir, Exit, ExitReason, ProcessSpec};
pub use helper::{ask, ask_confined, ask_with, meanwhile, request};
pub use processes::SUPERVISE;
pub use supervisors::{Supervisors, serve};
