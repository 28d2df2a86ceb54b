//! Keeps a full-fork peer's own line of work, which carries over from one focus to the next.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::{AgentId, CommitId};
use crate::workspace::repo::Repo;

impl Repo {
    /// Returns the commit at which the fork starts a new stage: `base`, plus the fork's earlier
    /// work on the files that nobody else has changed since.
    pub fn fork_start(&self, peer: &AgentId, base: &CommitId) -> Result<CommitId> {
        let known = |end: &str| self.resolve(&format!("refs/paircode/forks/{peer}/{end}"));
        let (Some(old_base), Some(tip)) = (known("base"), known("tip")) else {
            return Ok(base.clone());
        };
        let moved_on: HashSet<_> = self
            .entries(&old_base, base)?
            .into_iter()
            .map(|entry| entry.path)
            .collect();
        let mut own = self.entries(&old_base, &tip)?;
        own.retain(|entry| !moved_on.contains(&entry.path));
        self.overlay(base, &own, &[&tip, base], "Carry a fork on to a new base")
    }

    pub fn keep_fork(&self, peer: &AgentId, base: &CommitId, tip: &CommitId) -> Result<()> {
        self.keep(&format!("forks/{peer}/tip"), tip)?;
        self.keep(&format!("forks/{peer}/base"), base)
    }
}
