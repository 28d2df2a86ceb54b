//! What `config.yaml` says about the project's files and commands.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::checks::grants::{Grants, Need};
use crate::engine::words::is_default;

/// The project's `config.yaml`, laid over the user's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectSettings {
    /// The command that makes a fresh copy ready to test. Empty means none, and no detection.
    pub setup: Option<String>,
    /// The test commands. Empty means none, and no detection.
    pub verify: Option<Vec<NamedCommand>>,
    /// The linters and type checkers. Empty means none, and no detection.
    #[serde(skip_serializing_if = "is_default")]
    pub lint: Option<Vec<NamedCommand>>,
    /// Files outside the checkpoints that every copy needs. This and the next two are patterns as
    /// in `.gitignore`.
    pub copy: Vec<String>,
    /// Files that reviewers get only the names of.
    pub exclude: Vec<String>,
    /// Untracked files that go into checkpoints although they are large or look like credentials.
    pub include: Vec<String>,
    /// Files that a new job is given as background.
    pub context: Vec<String>,
    /// Files that no agent is to read.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// The files of review guidelines. If `None`, REVIEW.md is used.
    #[serde(skip_serializing_if = "is_default")]
    pub guidelines: Option<Vec<Guideline>>,
    /// The reserve for agents that have none of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub reserve: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Grants,
}

/// A file that tells reviewers what the project looks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guideline {
    pub file: String,
    /// Patterns for the files whose changes it applies to. Empty means all work.
    pub paths: Vec<String>,
}

/// One of the commands that test the project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedCommand {
    /// The command's name. Empty if it is the only one.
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
    /// Returns these settings with `needs` granted.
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

    /// Returns what these settings would run or take out of the project, one line each, as the user
    /// is asked to trust it.
    pub fn to_trust(&self) -> BTreeSet<String> {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self {
            setup,
            verify,
            lint,
            copy,
            include,
            context,
            grants,
            exclude: _,
            deny: _,
            guidelines: _,
            reserve: _,
        } = self;
        let mut lines = grants.to_trust();
        for named in verify.iter().flatten() {
            lines.insert(format!("verify: {:?}", named.command));
        }
        for named in lint.iter().flatten() {
            lines.insert(format!("lint: {:?}", named.command));
        }
        if let Some(setup) = setup.as_ref().filter(|setup| !setup.is_empty()) {
            lines.insert(format!("setup: {setup:?}"));
        }
        let lists = [("copy", copy), ("include", include), ("context", context)];
        for (key, patterns) in lists {
            lines.extend(patterns.iter().map(|pattern| format!("{key}: {pattern:?}")));
        }
        lines
    }

    /// Returns whether a test run under these settings also holds under `other`.
    pub(in crate::engine) fn tests_alike(&self, other: &Self) -> bool {
        let Self {
            setup,
            verify,
            lint,
            copy,
            grants,
            include: _,
            context: _,
            exclude: _,
            deny: _,
            guidelines: _,
            reserve: _,
        } = self;
        let runs_alike = *setup == other.setup && *verify == other.verify && *lint == other.lint;
        runs_alike && *copy == other.copy && *grants == other.grants
    }

    /// Every command that these settings name.
    pub fn commands_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self {
            setup,
            verify,
            lint,
            copy: _,
            grants: _,
            include: _,
            context: _,
            exclude: _,
            deny: _,
            guidelines: _,
            reserve: _,
        } = self;
        let tests = verify.iter_mut().chain(lint).flatten();
        tests.map(|named| &mut named.command).chain(setup)
    }
}
