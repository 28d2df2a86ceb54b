//! The copy in which alpha builds a job's change, and in which that is tested.
//!
//! Its `.git` is its own, and is there for the agents alone. We see the files through the user's
//! repository, with an index and a HEAD that are kept beside the copy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sandbox::Sandbox;
use super::{history, linked_worktree};
use crate::engine::CommitId;
use crate::store::files;
use crate::workspace::git::checked;
use crate::workspace::repo::{Head, Repo};

/// The branch that agents find themselves on, unless the job knows a better name.
const BRANCH: &str = "work";

pub struct JobCopy(Sandbox);

impl JobCopy {
    /// It need not be there yet. A git worktree of an earlier release's becomes a copy.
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

    /// It has been filled to the end.
    pub fn exists(&self) -> bool {
        self.0.top().is_dir() && self.repo().side_file("head").exists()
    }

    /// Its files as they were when it was filled, or when they were last looked at.
    pub fn as_last_seen(&self) -> Result<CommitId> {
        let repo = self.repo();
        repo.commit_on(
            repo.head().commit.as_ref(),
            &repo.write_tree()?,
            "Keep the tree as it was",
        )
    }

    /// Makes its files those of `commit`, but for ignored ones. Its checkpoints are on top of `head`.
    pub fn fill(&self, commit: &CommitId, head: &Head) -> Result<()> {
        if !self.exists() {
            remove(self.0.top())?;
        }
        self.0.refresh(commit, &[])?;
        self.repo().set_head_of_copy(head)?;
        self.renew_git(commit)
    }

    /// Takes `head` for what its files hold, and leaves them as they are.
    pub fn set_head(&self, head: &Head) -> Result<()> {
        self.repo().set_head_of_copy(head)?;
        head.commit
            .iter()
            .try_for_each(|commit| self.renew_git(commit))
    }

    /// Drops whatever an agent has done to its `.git`, which then has `commit` checked out. Only
    /// the stash stays, since it may hold work.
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

    /// Makes it a worktree of the user's repository, on no branch, so that they can commit in it.
    /// Nothing that an agent wrote may run in it after this.
    pub fn hand_to_the_user(&self, checkout: &Repo, commit: &CommitId) -> Result<()> {
        linked_worktree::link(checkout, self.repo(), commit)
    }
}

/// The folder of a copy, and all that is kept beside it.
pub fn remove(top: &Path) -> Result<()> {
    let (Some(folder), Some(name)) = (top.parent(), top.file_name()) else {
        return Ok(());
    };
    let prefix = format!("{}.", name.to_string_lossy());
    // It leaves its place in one step, since half of it would look like edits.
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
