//! What is in the worktree of a job that has ended, and its removal.

use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::diff;
use crate::daemon::ref_prefix;
use crate::engine::{Checkpoint, Focus, KeptOutFor, Worktree};
use crate::store::{FocusDir, files};
use crate::text;
use crate::workspace::checkpoint;
use crate::workspace::copy::worktree;

pub struct JobWorktree<'a> {
    checkout: &'a Checkout,
    focus: &'a Focus,
    pub worktree: &'a Worktree,
    /// What it holds at this moment. `None` if its folder is gone.
    pub now: Option<Checkpoint>,
}

impl<'a> JobWorktree<'a> {
    /// `None` for a job that ran in place.
    pub fn look(checkout: &'a Checkout, dir: &FocusDir, focus: &'a Focus) -> Result<Option<Self>> {
        let is_ours = |it: &&Worktree| {
            let top = worktree::top(&checkout.repo, it);
            checkout.home.holds_worktree(&top) && checkout.home.holds_worktree(&it.path)
        };
        let Some(worktree) = focus.brief.worktree.as_ref().filter(is_ours) else {
            return Ok(None);
        };
        let mut now = None;
        if worktree.path.is_dir() && !focus.awaits_worktree() {
            let (repo, _scratch) = diff::repo(dir, focus)?;
            now = Some(checkpoint::take(
                &repo,
                focus.tip(),
                "Keep the worktree as it is",
            )?);
        }
        Ok(Some(Self {
            checkout,
            focus,
            worktree,
            now,
        }))
    }

    /// The files that have been edited there since the job's last checkpoint.
    pub fn edits(&self) -> Result<Vec<String>> {
        let (Some(now), Some(tip)) = (&self.now, self.focus.tip()) else {
            return Ok(vec![]);
        };
        let entries = self.checkout.repo.entries(&tip.commit, &now.commit)?;
        Ok(entries.iter().map(|entry| entry.name()).collect())
    }

    /// With its branch. Returns a line about any files that were saved from it.
    pub fn remove(&self) -> Result<Option<String>> {
        let Checkout {
            home,
            project,
            repo,
            ..
        } = self.checkout;
        let top = worktree::top(repo, self.worktree);
        let state = home.project(project.root());
        let aside = state.join("left").join(ref_prefix(&self.focus.brief));
        let mut saved = vec![];
        for path in self.in_no_commit() {
            let (from, to) = (files::inside(&top, path), files::inside(&aside, path));
            let (Ok(from), Ok(to)) = (from, to) else {
                continue;
            };
            if from.exists() && !is_a_copy(&from, &repo.top.join(path)) {
                std::fs::create_dir_all(to.parent().unwrap_or(&aside))?;
                std::fs::rename(from, to)?;
                saved.push(path);
            }
        }
        worktree::remove_folder(repo, &top)?;
        worktree::remove_branch(repo, self.worktree)?;
        let names = text::line(&saved.join(", "), 300);
        let line = format!("in no commit, and so moved to {}: {names}", aside.display());
        Ok((!saved.is_empty()).then_some(line))
    }

    /// Source that git ignores, and files that are too private or too large for a checkpoint.
    fn in_no_commit(&self) -> Vec<&str> {
        let kept_out = self.now.iter().flat_map(|now| &now.kept_out);
        let valued =
            kept_out.filter(|it| matches!(it.why, KeptOutFor::Credentials | KeptOutFor::Size));
        let builds = self
            .focus
            .stages
            .iter()
            .filter_map(|it| it.last_checkpoint());
        let ignored = builds.flat_map(|checkpoint| &checkpoint.ignored_sources);
        let paths = valued.map(|it| it.path.trim_end_matches('/'));
        paths.chain(ignored.map(|it| it.path.as_str())).collect()
    }
}

fn is_a_copy(file: &Path, original: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|meta| meta.len()).ok();
    let read = |path| std::fs::read(path).ok();
    file.is_file() && size(file) == size(original) && read(file) == read(original)
}
