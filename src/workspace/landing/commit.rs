//! Makes the user's commit in a copy, so that a hook that fails or edits leaves their files alone.

use std::path::Path;

use anyhow::{Context, Result};

use super::users_git::{UsersGit, run};
use crate::engine::CommitId;
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;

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
        reset("--soft", checked(parent)?)?;

        // A relative `core.hooksPath` may name a folder that git ignores, which the copy lacks.
        let hooks = self.ask(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let hooks = format!("core.hooksPath={hooks}");
        let mut git = self.git_in(copy, &["-c", &hooks, "commit", "--quiet"]);
        run(git.args(["--cleanup=whitespace", "--message", message]))
            .context("nothing was landed, since a hook or the signing of the commit failed")?;

        let commit = repo.plain(copy).args(["rev-parse", "HEAD"]).line()?;
        reset("--hard", &commit)?;
        Ok(CommitId(commit))
    }
}
