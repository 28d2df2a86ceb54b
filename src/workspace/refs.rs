//! Answers questions about history, and manages the refs under `refs/paircode/`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::git::checked;
use super::repo::Repo;
use crate::engine::{CommitId, CommitRange};
use crate::text;

const SUBJECTS: &str = "--max-count=8";

impl Repo {
    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool> {
        let git = self.git().args(["merge-base", "--is-ancestor"]);
        let asked = git.args([checked(older)?, checked(newer)?]);
        Ok(asked.output()?.status.success())
    }

    /// Returns whether `tip` has the commit, or a rebased one with the same date and subject.
    pub fn has_like(&self, commit: &CommitId, tip: &CommitId) -> Result<bool> {
        if self.is_ancestor(commit, tip)? {
            return Ok(true);
        }
        let list = || {
            self.git()
                .args(["rev-list", "--no-commit-header", "--format=%at %s"])
        };
        let Ok(wanted) = list().args(["--max-count=1", checked(commit)?]).line() else {
            return Ok(false);
        };
        let since = list()
            .args([checked(tip)?, "--not", checked(commit)?])
            .line()?;
        Ok(since.lines().any(|line| line == wanted))
    }

    /// Returns the commit at which two histories part, if they share any.
    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        let git = self
            .git()
            .args(["merge-base", checked(one)?, checked(other)?]);
        Ok(git.line().ok().map(CommitId))
    }

    /// Returns the branch that a local one tracks, as in `origin/main`.
    pub fn upstream_of(&self, branch: &str) -> Result<Option<String>> {
        let git = self
            .git()
            .args(["for-each-ref", "--format=%(upstream:short)"]);
        let name = git.arg(format!("refs/heads/{branch}")).line()?;
        Ok(Some(name).filter(|it| !it.is_empty()))
    }

    /// Returns a branch's tip, or that of the branch that it tracks if a pull would only move it
    /// there.
    pub fn newest_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        let theirs = self
            .upstream_of(branch)?
            .and_then(|name| self.resolve(&name));
        Ok(match (self.branch_tip(branch), theirs) {
            (Some(own), Some(theirs)) if self.is_ancestor(&own, &theirs)? => Some(theirs),
            (own, _) => own,
        })
    }

    /// Returns the subjects of the latest commits, one on each line. Empty if there is no commit.
    pub fn latest_subjects(&self) -> String {
        let git = self
            .git()
            .args(["rev-list", "--no-merges", "--no-commit-header"]);
        let listed = git.args([SUBJECTS, "--format=%s", "HEAD", "--"]).line();
        let listed = listed.unwrap_or_default();
        text::list(listed.lines().map(|line| text::line(line, 120)), "\n")
    }

    /// Points the ref `refs/paircode/<name>` at the commit.
    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        let name = format!("refs/paircode/{name}");
        self.git()
            .args(["update-ref", &name, checked(commit)?])
            .run()?;
        Ok(())
    }

    /// Returns the full names of the refs in a folder of `refs/paircode/`.
    pub fn kept_in(&self, folder: &str) -> Result<Vec<String>> {
        let git = self.git().args(["for-each-ref", "--format=%(refname)"]);
        let listed = git.arg(format!("refs/paircode/{folder}/")).line()?;
        Ok(listed.lines().map(String::from).collect())
    }

    /// Returns every name that was given to [`Self::keep`], with its commit.
    pub fn all_kept(&self) -> Result<BTreeMap<String, CommitId>> {
        self.refs_in("refs/paircode/")
    }

    /// Returns every local branch, with its tip.
    pub fn branch_tips(&self) -> Result<BTreeMap<String, CommitId>> {
        self.refs_in("refs/heads/")
    }

    fn refs_in(&self, folder: &str) -> Result<BTreeMap<String, CommitId>> {
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let listed = self.git().args(["for-each-ref", format, folder]).line()?;
        let refs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(refs
            .map(|(name, id)| (name.into(), CommitId(id.into())))
            .collect())
    }

    /// Returns the user's uncommitted work, if this commit is one that paircode made to hold that.
    pub fn uncommitted_work_in(&self, commit: &CommitId) -> Option<CommitRange> {
        let git = self.git().args([
            "rev-list",
            "--no-commit-header",
            "--max-count=1",
            "--format=%ce %P",
        ]);
        let listed = git.arg(checked(commit).ok()?).line().ok()?;
        let parent = listed.strip_prefix(Self::EMAIL)?.strip_prefix(' ')?;
        Some(CommitRange {
            from: CommitId(parent.into()),
            to: commit.clone(),
        })
    }

    pub fn branch_tip(&self, name: &str) -> Option<CommitId> {
        self.resolve(&format!("refs/heads/{name}"))
    }

    /// Returns the local branch that a revision stands for: `main` for `main` and for
    /// `origin/main`.
    pub fn branch_named_by(&self, revision: &str) -> Option<String> {
        let git = self.git().args([
            "rev-parse",
            "--verify",
            "--symbolic-full-name",
            "--end-of-options",
        ]);
        let full = git.arg(revision).line().ok()?;
        let of_a_remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        full.strip_prefix("refs/heads/")
            .or_else(of_a_remote)
            .map(String::from)
    }

    /// Returns the names that were given to [`Self::keep`] for this commit.
    pub fn kept_at(&self, commit: &CommitId) -> Result<Vec<String>> {
        let git = self
            .git()
            .args(["for-each-ref", "--format=%(refname:lstrip=2)"]);
        let listed = git
            .args(["--points-at", checked(commit)?, "refs/paircode/"])
            .line()?;
        Ok(listed.lines().map(String::from).collect())
    }

    pub fn forget(&self, folder: &str) -> Result<()> {
        let refs = self.kept_in(folder)?;
        let orders: String = refs.iter().map(|name| format!("delete {name}\n")).collect();
        let git = self.git().args(["update-ref", "--stdin"]);
        git.input(orders.as_bytes())?.run()?;
        Ok(())
    }
}
