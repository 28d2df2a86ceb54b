//! Which commands test the project.

use crate::engine::settings::choices::Settings;
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::facts::ChangeFacts;
use crate::engine::state::focus::Focus;

impl Settings {
    /// The commands that test the project, as far as that is known before any stage has begun.
    pub fn verify_commands(&self) -> Vec<NamedCommand> {
        self.verify_commands_or(self.detected.as_deref())
    }

    pub(in crate::engine) fn names_verify(&self) -> bool {
        self.choices.verify.is_some() || self.project.verify.is_some()
    }

    /// Returns whether the user has said that nothing is to be tested.
    pub(in crate::engine) fn has_verify_off(&self) -> bool {
        self.verify_commands_or(Some("any")).is_empty()
    }

    fn verify_commands_or(&self, detected: Option<&str>) -> Vec<NamedCommand> {
        match (self.choices.verify.as_deref(), &self.project.verify) {
            (Some(""), _) => vec![],
            (Some(command), _) => NamedCommand::only(command),
            (None, Some(commands)) => commands.clone(),
            (None, None) => detected.map(NamedCommand::only).unwrap_or_default(),
        }
    }
}

impl Focus {
    /// Returns the job's own test commands, and then those of the other packages that its change
    /// touches.
    pub fn verify_commands(&self) -> Vec<NamedCommand> {
        let mut commands = self.own_verify_commands();
        if !self.runs_nothing() && !self.settings.has_verify_off() {
            commands.extend(
                self.latest_facts()
                    .iter()
                    .flat_map(|it| it.packages.clone()),
            );
            commands.extend_from_slice(&self.checks.other_packages);
        }
        commands
    }

    pub(in crate::engine) fn latest_facts(&self) -> Option<&ChangeFacts> {
        self.stage()?.last_checkpoint()?.facts.as_deref()
    }

    /// Returns whether the test commands are the user's, and not what would be detected.
    pub fn has_users_verify(&self) -> bool {
        self.own_verify_commands() != self.detected().map(NamedCommand::only).unwrap_or_default()
    }

    /// Returns the commands that test the project: the user's, or else the one detected when the
    /// job was submitted, or else the first that the current stage's checkpoints detected.
    pub fn own_verify_commands(&self) -> Vec<NamedCommand> {
        if self.runs_nothing() {
            return vec![];
        }
        self.settings.verify_commands_or(self.detected())
    }

    pub fn has_verify(&self) -> bool {
        !self.verify_commands().is_empty()
    }

    fn detected(&self) -> Option<&str> {
        // Detection in a copy would find what its set-up made, and not how the user tests.
        if self.settings.detected.is_some() {
            return self.settings.detected.as_deref();
        }
        let build = self.stage().filter(|stage| stage.base.is_some())?;
        build.checkpoints().find_map(|it| it.detected.as_deref())
    }
}
