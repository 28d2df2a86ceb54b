//! Skills that an agent is given by name. Every vendor's agent gets them the same way, as a file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::env::Env;
use crate::store::yaml::Doc;
use crate::workspace::standing_files::{StandingFiles, read_start};

/// The folders that may hold a `skills` folder, in a project and in the user's home.
const HOLDERS: &[&str] = &[".agents", ".claude", ".codex", ".gemini"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    /// The folder that holds the skill's other files.
    pub folder: PathBuf,
    /// The text of its SKILL.md.
    pub text: String,
}

impl Skill {
    /// Finds a skill by name, first in the project and then in the user's home.
    pub(super) fn find(
        name: &str,
        files: &StandingFiles,
        folders: &[PathBuf],
        env: &Env,
    ) -> Option<Self> {
        let places = |base: &Path| -> Vec<PathBuf> {
            let holders = HOLDERS.iter().map(|holder| base.join(holder));
            holders.map(|it| it.join("skills").join(name)).collect()
        };
        let skill = |folder: PathBuf, text: String| Self {
            name: name.into(),
            folder,
            text,
        };
        let projects = |place: PathBuf| {
            let text = files.read(&place.join("SKILL.md"))?;
            Some(skill(files.top.join(place), text))
        };
        let users = |place: PathBuf| {
            let text = read_start(&place.join("SKILL.md"))?;
            Some(skill(place, text))
        };
        let mut in_project = folders.iter().rev().flat_map(|folder| places(folder));
        let found = in_project.find_map(projects);
        found.or_else(|| places(&env.home("")).into_iter().find_map(users))
    }

    /// Returns the `description` in the skill's front matter, which says when to use it.
    pub fn description(&self) -> Option<String> {
        let (front, _) = self.text.strip_prefix("---")?.split_once("\n---")?;
        let front = Doc::parse("SKILL.md", front, 0).ok()?;
        let mut entries = front.root().named_entries().into_iter();
        let (_, description) = entries.find(|(key, _)| *key == "description")?;
        description.string().ok()
    }
}
