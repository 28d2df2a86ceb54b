//! Which agents and commands are confined, and what is refused on a machine that cannot confine.

use crate::engine::settings::choices::{Agent, StageKind};
use crate::engine::settings::machine::Machine;
use crate::engine::settings::project::ProjectSettings;
use crate::engine::state::focus::Focus;

/// What the machine can do to confine a command, and whether the user wants that.
#[derive(Clone, Copy)]
pub struct Isolation<'a> {
    machine: &'a Machine,
    /// Set when the user lets agents and their code run with the user's rights.
    is_waived: bool,
}

impl Machine {
    pub fn isolation(&self, project: &ProjectSettings) -> Isolation<'_> {
        Isolation {
            machine: self,
            is_waived: self.is_opted_out || project.grants.unconfined,
        }
    }
}

impl Focus {
    /// Returns the isolation for this job. The user's waiver covers their own agents, and not a
    /// stranger's change.
    pub fn isolation(&self) -> Isolation<'_> {
        let mut isolation = self.machine.isolation(&self.settings.project);
        isolation.is_waived &= !self.is_of_a_stranger();
        isolation
    }

    /// Refuses to go on with a job whose code could not be confined here.
    pub(in crate::engine) fn require_isolation(&self) -> Result<(), String> {
        if self.runs_nothing() || self.review_only() && !self.is_of_a_stranger() {
            return Ok(());
        }
        let mut ahead = self.remaining().unwrap_or_default();
        ahead.extend(self.stage().map(|stage| stage.kind));
        self.isolation().check_flow(&ahead)
    }
}

impl Isolation<'_> {
    pub fn is_waived(self) -> bool {
        self.is_waived
    }

    /// Whether set-up and the tests are confined.
    pub fn confines_commands(self) -> bool {
        self.machine.confines && !self.is_waived
    }

    /// Whether this agent's calls, and the commands that it writes, are confined.
    pub fn confines(self, agent: &Agent) -> bool {
        self.confines_commands() && !agent.options.unconfined
    }

    /// Whether a command that this agent wrote is run at all.
    pub fn runs_commands_of(self, agent: &Agent) -> bool {
        self.machine.confines || self.is_waived || agent.options.unconfined
    }

    pub fn gives_a_shell_to(self, agent: &Agent) -> bool {
        self.runs_commands_of(agent) || self.machine.abilities(agent).own_sandbox
    }

    /// Whether this alpha gets a copy to run things on, in the stages that write no code.
    pub fn gives_a_copy_to(self, alpha: &Agent) -> bool {
        let abilities = self.machine.abilities(alpha);
        let uses_files = abilities.reads_files && abilities.edits;
        self.machine.copies && uses_files && self.gives_a_shell_to(alpha)
    }

    /// Refuses stages that would run an agent's code with the user's rights unasked.
    pub fn check_flow(self, stages: &[StageKind]) -> Result<(), String> {
        if self.machine.confines || self.is_waived || !stages.contains(&StageKind::Execute) {
            return Ok(());
        }
        Err(
            "this system cannot confine commands, so the code that agents write would run with \
             your rights; to allow that, add `unconfined: true` to .paircode/config.yaml and run \
             `paircode trust`"
                .into(),
        )
    }
}
