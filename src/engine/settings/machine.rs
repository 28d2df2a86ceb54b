//! What this machine and the vendors' CLIs can do, as far as the rules need to know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::choices::{Agent, Roster, StageKind};
use crate::engine::words::is_default;

/// What a vendor's CLI can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Abilities {
    pub reads_files: bool,
    pub edits: bool,
    /// Set when it confines the commands that its model runs.
    pub own_sandbox: bool,
    /// Set when it obeys the instruction files in its working folder, and cannot be told not to.
    #[serde(default)]
    pub loads_instructions: bool,
}

/// What this machine can do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// Set when it can limit what a process reads and writes.
    pub confines: bool,
    /// Set when the submitter's environment says to confine nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_opted_out: bool,
    /// Set when it has git, which copies are made with.
    #[serde(default)]
    pub copies: bool,
    /// The abilities of each CLI, by its name.
    pub vendors: BTreeMap<String, Abilities>,
}

impl Machine {
    pub fn abilities(&self, agent: &Agent) -> Abilities {
        self.vendors.get(&agent.cli).copied().unwrap_or_default()
    }

    /// Refuses stages that this roster cannot do.
    pub fn check_flow(&self, roster: &Roster, stages: &[StageKind]) -> Result<(), String> {
        if !stages.contains(&StageKind::Execute) {
            return Ok(());
        }
        match roster.alphas().find(|alpha| !self.abilities(alpha).edits) {
            Some(alpha) => Err(format!(
                "{} cannot edit files, so it cannot be alpha in execute; use `--flow \
                 research,plan`, or another `--alpha`",
                alpha.cli
            )),
            None => Ok(()),
        }
    }
}
