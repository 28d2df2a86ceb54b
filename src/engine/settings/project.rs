//! What `config.yaml` says about the project's files and commands.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::checks::grants::{Grants, Need};
use crate::engine::words::is_default;

/// The project's `config.yaml`, over the user's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectSettings {
    /// Makes a fresh copy ready to test. Empty means none, and no detection.
    pub setup: Option<String>,
    /// Empty means none, and no detection.
    pub verify: Option<Vec<NamedCommand>>,
    /// Files outside the checkpoints that every copy needs. This and the next two are patterns as
    /// in `.gitignore`.
    pub copy: Vec<String>,
    /// Named to reviewers, and not shown.
    pub exclude: Vec<String>,
    /// Untracked files that go into checkpoints although they are large or look like credentials.
    pub include: Vec<String>,
    /// Files that a new job is given as background.
    pub context: Vec<String>,
    /// Files that no agent is to read.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// `None` leaves it to REVIEW.md.
    #[serde(skip_serializing_if = "is_default")]
    pub guidelines: Option<Vec<Guideline>>,
    /// For agents that have no `reserve` of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub reserve: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Grants,
}

/// A file that tells reviewers what the project looks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guideline {
    pub file: String,
    /// It holds only for a change to files that match. Empty means for all work.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCommand {
    /// Empty for a command that is the only one.
    pub name: String,
    pub command: String,
}

impl NamedCommand {
    pub fn only(command: &str) -> Vec<Self> {
        vec![Self {
            name: String::new(),
            command: command.into(),
        }]
    }

    /// The commands as one line for people.
    pub fn joined(commands: &[Self]) -> String {
        crate::text::list(commands.iter().map(|named| &named.command), "; ")
    }
}

impl ProjectSettings {
    /// The same settings with these needs granted.
    pub fn granting(&self, needs: &[Need]) -> Self {
        let mut settings = self.clone();
        for need in needs {
            let grants = &mut settings.grants;
            match need.clone() {
                Need::SafeFile(pattern) | Need::File(pattern) => settings.copy.push(pattern),
                Need::Env(name) => grants.env.push(name),
                Need::Readable(path) => grants.readable.push(path),
                Need::Writable(path) => grants.writable.push(path),
                Need::Socket(path) => grants.sockets.push(path),
                Need::OwnHome => grants.own_home = true,
            }
        }
        settings
    }

    /// What it would run, or take out of the project, a line each, as the user is asked about it.
    pub fn to_trust(&self) -> BTreeSet<String> {
        let mut lines = self.grants.to_trust();
        for named in self.verify.iter().flatten() {
            lines.insert(format!("verify: {:?}", named.command));
        }
        if let Some(setup) = self.setup.as_ref().filter(|setup| !setup.is_empty()) {
            lines.insert(format!("setup: {setup:?}"));
        }
        let lists = [
            ("copy", &self.copy),
            ("include", &self.include),
            ("context", &self.context),
        ];
        for (key, patterns) in lists {
            lines.extend(patterns.iter().map(|pattern| format!("{key}: {pattern:?}")));
        }
        lines
    }

    /// Whether a run of the tests under one holds for the other.
    pub(in crate::engine) fn tests_alike(&self, other: &Self) -> bool {
        let runs_alike = self.setup == other.setup && self.verify == other.verify;
        runs_alike && self.copy == other.copy && self.grants == other.grants
    }
}
