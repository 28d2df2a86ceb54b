//! Skills that an agent is given by name. Every vendor's agent gets them the same way, as a file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::env::Env;
use crate::store::yaml::Doc;
use crate::workspace::standing_files::{StandingFiles, read_start};

/// Each has a `skills` folder, in a project and in the user's home.
const HOLDERS: &[&str] = &[".agents", ".claude", ".codex", ".gemini"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    /// Where its other files are.
    pub folder: PathBuf,
    /// Its SKILL.md.
    pub text: String,
}

impl Skill {
    /// The project's goes ahead of the user's.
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

    /// When it is of use, by its own front matter.
    pub fn description(&self) -> Option<String> {
        let (front, _) = self.text.strip_prefix("---")?.split_once("\n---")?;
        let front = Doc::parse("SKILL.md", front, 0).ok()?;
        let mut entries = front.root().named_entries().into_iter();
        let (_, description) = entries.find(|(key, _)| *key == "description")?;
        description.string().ok()
    }
}
