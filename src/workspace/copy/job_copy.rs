//! The copy in which alpha builds a job's change, and in which that change is tested.
//!
//! The copy has its own `.git`, which only agents use. paircode reads the files through the user's
//! repository, with an index and a HEAD that are kept beside the copy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sandbox::Sandbox;
use super::{history, linked_worktree};
use crate::engine::CommitId;
use crate::store::files;
use crate::workspace::git::checked;
use crate::workspace::repo::{Head, Repo};

/// The branch that agents see checked out, unless the job has its own branch name.
const BRANCH: &str = "work";

/// The copy of the project in which a job's change is built.
pub struct JobCopy(Sandbox);

impl JobCopy {
    /// Opens the copy at `top`, which need not exist yet. A git worktree that an earlier release
    /// left there is converted into a copy.
    pub fn at(checkout: &Repo, top: PathBuf) -> Result<Self> {
        let mut sandbox = Sandbox::new(checkout, top);
        sandbox.has_profile = false;
        let copy = Self(sandbox);
        if let Some(head) = linked_worktree::take_over(checkout, copy.repo())? {
            copy.set_head(&head)?;
        }
        Ok(copy)
    }

    pub fn repo(&self) -> &Repo {
        self.0.repo()
    }

    /// Returns whether the copy exists and was filled completely.
    pub fn exists(&self) -> bool {
        self.0.top().is_dir() && self.repo().side_file("head").exists()
    }

    /// Returns a commit of the files as they were at the last fill or snapshot.
    pub fn as_last_seen(&self) -> Result<CommitId> {
        let repo = self.repo();
        repo.commit_on(
            repo.head().commit.as_ref(),
            &repo.write_tree()?,
            "Keep the tree as it was",
        )
    }

    /// Makes the files match `commit`, apart from ignored ones. Later checkpoints build on `head`.
    pub fn fill(&self, commit: &CommitId, head: &Head) -> Result<()> {
        if !self.exists() {
            remove(self.0.top())?;
        }
        self.0.refresh(commit, &[])?;
        self.repo().set_head_of_copy(head)?;
        self.renew_git(commit)
    }

    /// Sets the copy's HEAD, and leaves its files as they are.
    pub fn set_head(&self, head: &Head) -> Result<()> {
        self.repo().set_head_of_copy(head)?;
        head.commit
            .iter()
            .try_for_each(|commit| self.renew_git(commit))
    }

    /// Replaces the copy's `.git` with a fresh one at `commit`, dropping whatever an agent did to
    /// it. Only the stash is kept, since it may hold work.
    pub fn renew_git(&self, commit: &CommitId) -> Result<()> {
        let git = self.0.top().join(".git");
        let earlier = self.repo().side_file("git");
        if history::has_a_stash(&git) {
            files::remove(&earlier)?;
            std::fs::rename(&git, &earlier)?;
        }
        self.0.renew_git(commit, &[])?;
        if history::has_a_stash(&earlier) {
            history::move_stash(&earlier, &git)?;
        }
        files::remove(&earlier)?;
        let named = self.repo().head().branch;
        let branch = named.unwrap_or(format!("refs/heads/{BRANCH}"));
        files::write(
            &files::inside(&git, &branch)?,
            format!("{}\n", checked(commit)?),
        )?;
        Ok(files::write(&git.join("HEAD"), format!("ref: {branch}\n"))?)
    }

    /// Turns the copy into a detached worktree of the user's repository, so that the user can
    /// commit in it. Nothing that an agent wrote may run in it after this.
    pub fn hand_to_the_user(&self, checkout: &Repo, commit: &CommitId) -> Result<()> {
        linked_worktree::link(checkout, self.repo(), commit)
    }
}

/// Removes a copy's folder, and the files kept beside it.
pub fn remove(top: &Path) -> Result<()> {
    let (Some(folder), Some(name)) = (top.parent(), top.file_name()) else {
        return Ok(());
    };
    let prefix = format!("{}.", name.to_string_lossy());
    // Rename it first, since a half-removed copy would look like edits.
    let going = folder.join(format!("{prefix}removed"));
    files::remove(&going)?;
    if top.exists() {
        std::fs::rename(top, &going)?;
    }
    for name in files::names(folder)
        .iter()
        .filter(|it| it.starts_with(&prefix))
    {
        files::remove(&folder.join(name))?;
    }
    Ok(())
}
