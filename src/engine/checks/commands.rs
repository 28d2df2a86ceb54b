//! Which commands test the project.

use crate::engine::settings::choices::Settings;
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::focus::Focus;

impl Settings {
    /// The commands that test the project, as far as that is known before any stage has begun.
    pub fn verify_commands(&self) -> Vec<NamedCommand> {
        self.verify_commands_or(self.detected.as_deref())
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
    /// Returns the commands that test the project: the user's, or else the one detected when the
    /// job was submitted, or else the first that the current stage's checkpoints detected.
    pub fn verify_commands(&self) -> Vec<NamedCommand> {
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
