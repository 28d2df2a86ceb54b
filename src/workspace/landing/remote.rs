//! Fetches from and pushes to the remote that holds the branches of pull requests.

use anyhow::{Context, Result, bail};

use super::users_git::UsersGit;
use crate::engine::CommitId;
use crate::workspace::git::checked;

/// One of the user's git remotes.
pub struct Remote<'a> {
    git: &'a UsersGit,
    pub name: String,
}

impl<'a> Remote<'a> {
    /// Returns `origin`, or the only remote if there is just one.
    pub fn of(git: &'a UsersGit) -> Result<Self> {
        let listed = git.ask(&["remote"])?;
        let name = match listed.lines().collect::<Vec<_>>()[..] {
            [only] => only.into(),
            ref names if names.contains(&"origin") => "origin".into(),
            _ => bail!("there is no remote `origin` to push to; add it with `git remote add`"),
        };
        Ok(Self { git, name })
    }

    /// Fetches a branch and returns its tip. `None` if the remote has no such branch.
    pub fn fetch(&self, branch: &str) -> Result<Option<CommitId>> {
        self.fetch_ref(format!("refs/heads/{branch}"))
    }

    /// Returns the remote that pull requests go to. In a clone of a fork, that is `upstream`.
    pub fn of_pull_requests(git: &'a UsersGit) -> Result<Self> {
        let name = "upstream".to_owned();
        if git.ask(&["remote"])?.lines().any(|it| it == name) {
            return Ok(Self { git, name });
        }
        Self::of(git)
    }

    pub fn fetch_ref(&self, full: String) -> Result<Option<CommitId>> {
        let failed = || format!("cannot read {full} from {}", self.name);
        let listed = self.git.ask(&["ls-remote", "--", &self.name, &full]);
        let listed = listed.with_context(failed)?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let Some((tip, _)) = refs.find(|(_, name)| *name == full) else {
            return Ok(None);
        };
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        let fetched = self
            .git
            .ask(&[&fetch[..], &["--", &self.name, &full]].concat());
        fetched.with_context(failed)?;
        Ok(Some(CommitId(tip.into())))
    }

    /// Pushes this commit to `branch`, provided that the branch is still at `seen`. No other ref is
    /// pushed.
    pub fn push(&self, commit: &CommitId, branch: &str, seen: Option<&CommitId>) -> Result<()> {
        let seen = seen.map(checked).transpose()?.unwrap_or_default();
        let lease = format!("--force-with-lease=refs/heads/{branch}:{seen}");
        let what = format!("{}:refs/heads/{branch}", checked(commit)?);
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=check",
        ];
        let pushed = self
            .git
            .ask(&[&push[..], &[&lease, "--", &self.name, &what]].concat());
        pushed.with_context(|| format!("cannot push {branch} to {}", self.name))?;
        Ok(())
    }
}
