//! Makes the user's commit in a copy, so that a hook that fails or edits leaves their files alone.

use std::path::Path;

use anyhow::Result;

use super::users_git::{UsersGit, run};
use crate::engine::CommitId;
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;

/// What git printed when a hook or the signing failed.
#[derive(Debug)]
pub struct Rejected(pub String);

impl std::fmt::Display for Rejected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Rejected {}

impl UsersGit {
    /// A commit on `parent` with the files of `content`, or what the hooks make of those. `copy` is
    /// a worktree that is on no branch, and it is left at that commit.
    pub fn commit(
        &self,
        repo: &Repo,
        copy: &Path,
        parent: &CommitId,
        content: &CommitId,
        message: &str,
    ) -> Result<CommitId> {
        let reset = |how, to| {
            repo.plain(copy)
                .args(["reset", "--quiet", how, to, "--"])
                .run()
        };
        reset("--hard", checked(content)?)?;
        // A hook may stage whatever the tests have left.
        repo.plain(copy)
            .args(["clean", "--quiet", "-d", "--force"])
            .run()?;
        reset("--soft", checked(parent)?)?;

        // A relative `core.hooksPath` may name a folder that git ignores, which the copy lacks.
        let hooks = self.ask(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let hooks = format!("core.hooksPath={hooks}");
        let commit = || {
            let mut git = self.git_in(copy, &["-c", &hooks, "commit", "--quiet"]);
            run(git.args(["--cleanup=whitespace", "--message", message]))
        };
        let mut made = commit();
        // A formatter edits files and fails, and its user then adds them and commits again.
        let edited = || {
            repo.plain(copy)
                .args(["diff", "--no-ext-diff", "--name-only"])
                .line()
        };
        if made.is_err() && !edited()?.is_empty() {
            repo.plain(copy).args(["add", "--update"]).run()?;
            made = commit();
        }
        made.map_err(|printed| Rejected(printed.to_string()))?;

        let commit = repo.plain(copy).args(["rev-parse", "HEAD"]).line()?;
        reset("--hard", &commit)?;
        Ok(CommitId(commit))
    }
}
