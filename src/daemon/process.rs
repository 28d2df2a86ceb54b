//! The facts about a process that the daemon needs. Whoever starts the daemon reads them.

use std::path::PathBuf;

use crate::store::Home;
use crate::store::env::Env;

/// The paircode process that runs jobs.
#[derive(Clone)]
pub struct Process {
    pub home: Home,
    pub env: Env,
    /// The path of the paircode binary. After an upgrade, the new binary is at the same path.
    pub program: PathBuf,
}
