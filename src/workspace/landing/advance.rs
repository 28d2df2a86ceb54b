//! Moves the user's branch to a commit that is ready.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;

use anyhow::{Result, ensure};

use super::backup::FileBackup;
use super::users_git::UsersGit;
use super::users_git::read_back;
use crate::engine::CommitId;
use crate::text;
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;
use crate::workspace::{restore, snapshot};

/// The exit status with which `advance.sh` says that only some files were written.
const HALF_WRITTEN: i32 = 3;

/// What happens to the checkout's files when the branch moves.
#[derive(Clone, Copy, PartialEq)]
pub enum WorkingFiles {
    Follow,
    /// The files are left alone. They already have the change, and perhaps the user's work too.
    Stay,
}

/// Returns the files that `new` changes and that differ on disk from HEAD. That includes an
/// untracked or ignored file at a path that `new` adds.
pub fn touched_files(repo: &Repo, head: &CommitId, new: &CommitId) -> Result<Vec<String>> {
    let steps = repo.entries(head, new)?;
    let changing: BTreeSet<_> = steps.iter().map(|step| &step.path).collect();
    let on_disk = repo.commit(
        &snapshot::of_tracked_files(repo)?,
        &[],
        "Compare the project",
    )?;
    let edited = repo.entries(head, &on_disk)?.into_iter().map(|it| it.path);
    let mut touched: BTreeSet<_> = edited.filter(|path| changing.contains(path)).collect();

    let deleted = steps.iter().filter(|step| step.deleted());
    let deleted: BTreeSet<_> = deleted.map(|step| &step.path).collect();
    let in_the_way = restore::in_the_way(repo, &steps).into_iter();
    touched.extend(in_the_way.filter(|path| !deleted.contains(path)));
    Ok(touched.iter().map(|it| it.display().to_string()).collect())
}

impl UsersGit {
    /// Returns the files that `new` changes and whose staged version matches neither HEAD nor
    /// `new`.
    pub fn staged_in_the_way(
        &self,
        repo: &Repo,
        head: &CommitId,
        new: &CommitId,
    ) -> Result<Vec<String>> {
        let (staged, unlike_new) = (self.unlike_the_index(head)?, self.unlike_the_index(new)?);
        let changing = repo.entries(head, new)?.into_iter().map(|it| it.name());
        Ok(changing
            .filter(|it| staged.contains(it) && unlike_new.contains(it))
            .collect())
    }

    /// Returns whether the index has moved to `new` but the branch has not, as after a power cut.
    pub fn has_half_advanced(&self, repo: &Repo, head: &CommitId, new: &CommitId) -> Result<bool> {
        if !repo.is_ancestor(head, new)? {
            return Ok(false);
        }
        let unlike_new = self.unlike_the_index(new)?;
        let steps = repo.entries(head, new)?;
        Ok(steps.iter().all(|step| !unlike_new.contains(&step.name())))
    }

    /// Returns the files whose staged version is not that of this commit.
    pub fn unlike_the_index(&self, commit: &CommitId) -> Result<BTreeSet<String>> {
        let listed = self.ask(&[
            "diff-index",
            "--cached",
            "--name-only",
            "-z",
            checked(commit)?,
            "--",
        ])?;
        Ok(listed.split_terminator('\0').map(String::from).collect())
    }

    /// Moves the index, the branch and (if asked) the files from `old` to `new`.
    ///
    /// The steps run in their own process group and print to a file, so they finish even if this
    /// process is killed. They hold the lock until then.
    pub fn advance(
        &self,
        repo: &Repo,
        branch: &str,
        old: &CommitId,
        new: &CommitId,
        files: WorkingFiles,
    ) -> Result<()> {
        let backup = match files {
            WorkingFiles::Follow => Some(FileBackup::of(repo, &repo.entries(old, new)?)?),
            WorkingFiles::Stay => None,
        };
        let output = tempfile::tempfile()?;
        let flag = match files {
            WorkingFiles::Follow => "-u",
            WorkingFiles::Stay => "-i",
        };
        let mut shell = self.env.command("/bin/sh");
        shell.args(["-c", include_str!("advance.sh"), "advance"]);
        shell.args([branch, checked(old)?, checked(new)?, flag, "paircode land"]);
        shell.current_dir(&self.top).process_group(0);
        shell.stdin(self.lock.share()?);
        shell
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let status = shell.status()?;

        if let Some(backup) = backup.filter(|_| status.code() == Some(HALF_WRITTEN)) {
            backup.put_back()?;
        }
        ensure!(
            status.code().is_some(),
            "landing was cut off ({status}); run it again to finish"
        );
        ensure!(
            status.success(),
            "nothing was landed: {}",
            text::line(&read_back(output)?, 600)
        );
        Ok(())
    }
}
