//! What this machine and the vendors' CLIs can do, as far as the rules need to know.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::settings::{Agent, Roster, StageKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Abilities {
    pub reads_files: bool,
    pub edits: bool,
    /// It confines the commands that its model runs.
    pub own_sandbox: bool,
    /// It obeys the instruction files in its working folder, and cannot be told not to.
    #[serde(default)]
    pub loads_instructions: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// It can limit where a process writes.
    pub confines: bool,
    /// It has git, which copies are made with.
    #[serde(default)]
    pub copies: bool,
    /// By the name of the CLI.
    pub vendors: BTreeMap<String, Abilities>,
}

impl Machine {
    pub fn abilities(&self, agent: &Agent) -> Abilities {
        self.vendors.get(&agent.cli).copied().unwrap_or_default()
    }

    pub fn is_confined(&self, agent: &Agent) -> bool {
        self.abilities(agent).own_sandbox || self.confines && !agent.options.unconfined
    }

    pub fn gives_a_shell_to(&self, agent: &Agent) -> bool {
        self.is_confined(agent) || agent.options.unconfined
    }

    /// Whether this alpha gets a copy to run things on, in the stages that write no code.
    pub fn gives_a_copy_to(&self, alpha: &Agent) -> bool {
        let abilities = self.abilities(alpha);
        self.copies && abilities.reads_files && abilities.edits && self.gives_a_shell_to(alpha)
    }

    /// Whether a command that this peer wrote is run at all.
    pub fn runs_commands_of(&self, peer: &Agent) -> bool {
        self.confines || peer.options.unconfined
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
