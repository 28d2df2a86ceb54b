//! Makes the user's commit in a copy, so that a hook that fails or edits leaves their files alone.

use anyhow::Result;

use super::users_git::{UsersGit, run};
use crate::engine::CommitId;
use crate::store::files;
use crate::workspace::entry::ChangedFile;
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;
use crate::workspace::run_by_git::RunByGit;

/// The error when a hook or the signing rejects a commit. It holds what git printed.
#[derive(Debug)]
pub struct CommitRejected(pub String);

impl std::fmt::Display for CommitRejected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CommitRejected {}

impl UsersGit {
    /// Commits the files of `content` on `parent`, with any edits that the hooks make. `repo` is a
    /// copy that has been handed to the user, and it is left at the new commit.
    pub fn commit(
        &self,
        run_by_git: &RunByGit,
        repo: &Repo,
        parent: &CommitId,
        content: &CommitId,
        message: &str,
    ) -> Result<CommitId> {
        let copy = &repo.top;
        let reset = |how, to| {
            repo.plain(copy)
                .args(["reset", "--quiet", how, to, "--"])
                .run()
        };
        reset("--hard", checked(content)?)?;
        // Clean first, since a hook may stage whatever the tests left behind.
        repo.plain(copy)
            .args(["clean", "--quiet", "-d", "--force"])
            .run()?;
        reset("--soft", checked(parent)?)?;
        let mut programs = repo.entries(content, parent)?;
        programs.retain(|entry| run_by_git.covers(&entry.path) && !entry.added());
        show_as_in(repo, parent, &programs)?;

        // A relative `core.hooksPath` may name a folder that git ignores, which the copy lacks.
        let hooks = self.ask(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let hooks = format!("core.hooksPath={hooks}");
        let commit = || {
            let mut git = self.git_in(copy, &["-c", &hooks, "commit", "--quiet"]);
            run(git.args(["--cleanup=whitespace", "--message", message]))
        };
        let mut made = commit();
        // A formatting hook edits files and then fails. As a user would, add them and commit again.
        let edited = || {
            repo.plain(copy)
                .args(["diff", "--no-ext-diff", "--name-only"])
                .line()
        };
        if made.is_err() && !edited()?.is_empty() {
            repo.plain(copy).args(["add", "--update"]).run()?;
            made = commit();
        }
        made.map_err(|printed| CommitRejected(printed.to_string()))?;

        let commit = repo.plain(copy).args(["rev-parse", "HEAD"]).line()?;
        mark(repo, "--no-skip-worktree", &programs)?;
        reset("--hard", &commit)?;
        Ok(CommitId(commit))
    }
}

/// Puts these files on disk as `commit` has them, and leaves the index as it is. A hook that starts
/// a project script then runs HEAD's version, while the new version is committed.
fn show_as_in(copy: &Repo, commit: &CommitId, entries: &[ChangedFile]) -> Result<()> {
    for entry in entries {
        if entry.deleted() {
            files::remove(&files::beside_inside(&copy.top, &entry.path)?)?;
        } else {
            let git = copy
                .plain(&copy.top)
                .args(["--literal-pathspecs", "restore", "--worktree"]);
            git.args(["--source", checked(commit)?, "--"])
                .arg(&entry.path)
                .run()?;
        }
    }
    mark(copy, "--skip-worktree", entries)
}

fn mark(copy: &Repo, flag: &str, entries: &[ChangedFile]) -> Result<()> {
    if !entries.is_empty() {
        let git = copy.plain(&copy.top).args(["update-index", flag, "--"]);
        git.args(entries.iter().map(|entry| &entry.path)).run()?;
    }
    Ok(())
}
