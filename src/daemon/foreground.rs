//! Runs one job in the process that submitted it, with no socket and no other job.

use std::sync::Arc;

use anyhow::Result;

use super::process::Process;
use super::protocol::{Address, JobCommand};
use super::scheduler;
use super::shared::Daemon;

/// A daemon inside the submitting process, for a single job.
pub struct Foreground(Arc<Daemon>);

impl Foreground {
    pub fn new(process: Process) -> Result<Self> {
        process.home.create()?;
        Ok(Self(Arc::new(Daemon::new(process))))
    }

    pub fn tell(&self, to: Address, command: JobCommand) -> Result<Vec<String>> {
        scheduler::command(&self.0, to, command)
    }

    /// Returns whether the job has tidied up, and all of its notifications have been sent.
    pub fn is_finished(&self) -> bool {
        self.0.registry.status().is_empty() && Arc::strong_count(&self.0.notifying) == 1
    }

    /// Why the job cannot write, if it cannot.
    pub fn stuck(&self) -> Option<String> {
        self.0.registry.status().pop()?.stuck
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        self.0.registry.quit();
    }
}
