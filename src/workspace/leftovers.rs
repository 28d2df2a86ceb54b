//! Finds what a job's copy holds that is in no commit, and that no tool would make again.

use std::collections::BTreeSet;

use anyhow::Result;

use super::repo::Repo;
use super::{ignored, submodule_edits};
use crate::engine::{KeptOut, KeptOutFor};

/// What would be lost if a job's copy were removed.
#[derive(Default)]
pub struct Leftovers {
    /// Files and folders, from the top of the working tree.
    pub paths: BTreeSet<String>,
    pub has_edited_submodules: bool,
}

impl Leftovers {
    /// Finds the leftovers in `repo`. `kept_out` must come from a checkpoint of its current files.
    pub fn of(checkout: &Repo, repo: &Repo, kept_out: &[KeptOut]) -> Result<Self> {
        let mut paths = ignored::users_entries(repo)?;
        let made = ignored::made_by_a_tool(repo, &paths)?;
        paths.retain(|path| !made.contains(path));
        let kept_out = kept_out.iter().filter(|it| it.why != KeptOutFor::Generated);
        paths.extend(kept_out.map(|it| it.path.clone()));
        paths.retain(|path| !ignored::is_rebuilt(&repo.top, path));
        let paths = paths.iter().map(|path| path.trim_end_matches('/').into());
        Ok(Self {
            paths: paths.collect(),
            has_edited_submodules: !submodule_edits::list(checkout, repo).is_empty(),
        })
    }
}
