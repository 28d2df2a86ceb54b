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
        self.fetch_ref(&format!("refs/heads/{branch}"))
    }

    /// Returns the remote that pull requests go to: the one whose URL `is_theirs` accepts. Failing
    /// that it is `upstream`, as in a clone of a fork.
    pub fn of_pull_requests(git: &'a UsersGit, is_theirs: impl Fn(&str) -> bool) -> Result<Self> {
        let mut remotes = Self::all(git)?;
        let by_url = remotes
            .iter()
            .position(|it| it.url().is_ok_and(|url| is_theirs(&url)));
        match by_url.or(remotes.iter().position(|it| it.name == "upstream")) {
            Some(index) => Ok(remotes.swap_remove(index)),
            None => Self::of(git),
        }
    }

    /// Fetches a pull request from the remote that has it at this very commit, and returns that
    /// remote. Another repository may have a pull request of the same number.
    pub fn fetch_pull_request(
        git: &'a UsersGit,
        number: u64,
        head: &CommitId,
    ) -> Result<Option<Self>> {
        let (full, mut failure) = (format!("refs/pull/{number}/head"), None);
        for remote in Self::all(git)? {
            match remote.tip(&full) {
                Ok(Some(tip)) if tip == *head => {
                    return Ok(remote.fetch_ref(&full)?.and(Some(remote)));
                }
                Ok(_) => {}
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Returns every remote, and `origin` first.
    fn all(git: &'a UsersGit) -> Result<Vec<Self>> {
        let listed = git.ask(&["remote"])?;
        let mut remotes: Vec<_> = listed
            .lines()
            .map(|name| Self {
                git,
                name: name.into(),
            })
            .collect();
        remotes.sort_by_key(|it| it.name != "origin");
        Ok(remotes)
    }

    fn url(&self) -> Result<String> {
        self.git
            .ask(&["config", &format!("remote.{}.url", self.name)])
    }

    fn tip(&self, full: &str) -> Result<Option<CommitId>> {
        let listed = self.git.ask(&["ls-remote", "--", &self.name, full]);
        let listed = listed.with_context(|| format!("cannot read {full} from {}", self.name))?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs
            .find(|(_, name)| *name == full)
            .map(|(tip, _)| CommitId(tip.into())))
    }

    fn fetch_ref(&self, full: &str) -> Result<Option<CommitId>> {
        let Some(tip) = self.tip(full)? else {
            return Ok(None);
        };
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        let fetched = self
            .git
            .ask(&[&fetch[..], &["--", &self.name, full]].concat());
        fetched.with_context(|| format!("cannot fetch {full} from {}", self.name))?;
        Ok(Some(tip))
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
