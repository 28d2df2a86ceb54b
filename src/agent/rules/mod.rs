//! The rules that the project and the user set for agents: instructions, review guidelines, skills
//! and deny rules. They are read as of the base, so that a change cannot rewrite the rules that it
//! is judged by.

pub mod codex_config;
mod denied;
pub mod denied_paths;
mod instructions;
mod skills;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::denied::Denied;
use self::instructions::Instructions;
pub use self::instructions::RuleFile;
pub use self::skills::Skill;
use crate::engine::{Agent, Guideline, ProjectSettings, Roster};
use crate::store::env::Env;
use crate::workspace::Patterns;
use crate::workspace::standing_files::StandingFiles;

const USUAL_GUIDELINES: &str = "REVIEW.md";

/// A project's instructions, review guidelines, skills and deny rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// The project's folder, from the top of the working tree.
    prefix: PathBuf,
    instructions: Instructions,
    /// The git ids of the instruction files, of their imports, and of their links' targets.
    loaded_blobs: BTreeSet<String>,
    guidelines: Vec<(Guideline, String)>,
    skills: Vec<Skill>,
    pub denied: Denied,
}

/// What the settings add to the files that are always looked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleSettings {
    /// The folder where the user ran paircode, relative to the project's.
    stood_in: PathBuf,
    deny: Vec<String>,
    guidelines: Option<Vec<Guideline>>,
    skills: Vec<String>,
}

impl RuleSettings {
    pub fn by(settings: &ProjectSettings, roster: &Roster, stood_in: &Path) -> Self {
        let skills = roster.all().flat_map(|it| &it.options.skills);
        Self {
            stood_in: stood_in.into(),
            deny: settings.deny.clone(),
            guidelines: settings.guidelines.clone(),
            skills: skills.cloned().collect(),
        }
    }
}

impl Rules {
    /// Reads the rules from the current files of the project at `root`.
    pub fn on_disk(root: &Path, settings: &RuleSettings, env: &Env) -> Self {
        Self::read(&StandingFiles::on_disk(root), root, settings, env)
    }

    /// Reads the rules from `files`. `root` is the project's folder in the user's checkout.
    pub fn read(files: &StandingFiles, root: &Path, settings: &RuleSettings, env: &Env) -> Self {
        let prefix = root.strip_prefix(&files.top).unwrap_or(Path::new(""));
        let stood_in = prefix.join(&settings.stood_in);
        let mut folders: Vec<_> = stood_in.ancestors().map(PathBuf::from).collect();
        folders.reverse();
        let denied = Denied::read(files, &folders, prefix, &settings.deny, env);
        let unreadable = denied.patterns(prefix);
        let instructions = Instructions::read(files, &folders, &unreadable, env);
        let loaded_blobs = files.take_blobs_read();
        let usual = vec![Guideline {
            file: USUAL_GUIDELINES.into(),
            paths: vec![],
        }];
        let with_text = |guideline: Guideline| {
            let path = prefix.join(&guideline.file);
            let text = files
                .read(&path)
                .filter(|_| !unreadable.match_file(&path))?;
            Some((guideline, text))
        };
        let guidelines = settings.guidelines.clone().unwrap_or(usual).into_iter();
        let skill = |name: &String| Skill::find(name, files, &folders, env);
        Self {
            prefix: prefix.into(),
            instructions,
            loaded_blobs,
            guidelines: guidelines.filter_map(with_text).collect(),
            skills: settings.skills.iter().filter_map(skill).collect(),
            denied,
        }
    }

    /// Returns whether some CLI that starts in the project would take instructions or settings from
    /// this file. `blob` is the file's id at the base.
    pub fn is_loaded_by_a_cli(&self, path: &Path, blob: &str) -> bool {
        instructions::is_a_clis_file(path) || self.loaded_blobs.contains(blob)
    }

    /// Returns the names of the instruction files that these agents always get, and of the
    /// guidelines.
    pub fn names<'a>(&self, agents: impl Iterator<Item = &'a Agent>) -> BTreeSet<&str> {
        let files = agents.flat_map(|agent| self.instructions_for(agent, &[]));
        let guidelines = self.guidelines.iter().map(|(it, _)| it.file.as_str());
        files.map(|it| it.name.as_str()).chain(guidelines).collect()
    }

    /// Fails if the settings name a file or a skill that does not exist.
    pub fn check(&self, settings: &RuleSettings) -> Result<()> {
        for guideline in settings.guidelines.iter().flatten() {
            let found = self.guidelines.iter().find(|(it, _)| it == guideline);
            found.with_context(|| {
                let file = &guideline.file;
                format!(
                    "config.yaml: guidelines: the project has no file {file} that agents may \
                     read; check the path"
                )
            })?;
        }
        for name in &settings.skills {
            let found = self.skills.iter().find(|skill| skill.name == *name);
            found.with_context(|| {
                format!(
                    "peers.yaml: skills: there is no {name}/SKILL.md in the project's or your own \
                     .claude/skills, .agents/skills, .codex/skills or .gemini/skills; check the name"
                )
            })?;
        }
        Ok(())
    }

    /// Returns the instruction files that an agent gets. `changed` lists the files of the change,
    /// relative to the top of the working tree.
    pub fn instructions_for(&self, agent: &Agent, changed: &[&str]) -> Vec<&RuleFile> {
        self.instructions.for_cli(&agent.cli, changed)
    }

    /// Returns the file name and the text of each review guideline that applies to this change.
    pub fn guidelines_for(&self, changed: &[&str]) -> Vec<(&str, &str)> {
        let mut found: Vec<(&str, &str)> = vec![];
        for (guideline, text) in &self.guidelines {
            let scope = Patterns::new(&self.prefix, &guideline.paths);
            let mut changed = changed.iter().map(Path::new);
            let holds = scope.is_empty() || changed.any(|path| scope.match_file(path));
            if holds && found.iter().all(|(file, _)| *file != guideline.file) {
                found.push((&guideline.file, text));
            }
        }
        found
    }

    pub fn skills_for(&self, agent: &Agent) -> impl Iterator<Item = &Skill> {
        let named = agent.options.skills.iter();
        named.filter_map(|name| self.skills.iter().find(|skill| skill.name == *name))
    }
}
