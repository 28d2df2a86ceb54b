//! Puts the working tree back to a checkpoint. It saves every file before overwriting it, and
//! undoing a restore loses nothing either.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entry::ChangedFile;
use super::git::checked;
use super::repo::Repo;
use super::{checkpoint, snapshot};
use crate::engine::CommitId;
use crate::store::files;

const MESSAGE: &str = "Keep the tree as it was before a restore";

/// Restores the files of `target`. The earlier files are saved as a commit under the ref `keep_as`,
/// and that commit is returned.
pub fn restore(repo: &Repo, target: &CommitId, keep_as: &str) -> Result<CommitId> {
    let seen = checkpoint::take(repo, None, MESSAGE)?.commit;
    let in_the_way = in_the_way(repo, &repo.entries(&seen, target)?);
    snapshot::add(repo, &in_the_way)?;
    let before = repo.commit_on(Some(&seen), &repo.write_tree()?, MESSAGE)?;
    repo.keep(keep_as, &before)?;

    // Build the target from the entries, since they leave out `.paircode/`.
    let steps = repo.entries(&before, target)?;
    let wanted = repo.overlay(&before, &steps, &[], MESSAGE)?;
    switch(repo, &before, &wanted)?;
    put_back_what_is_ignored(repo, &before, &steps)?;

    // The target's `.gitignore` may reveal files that were ignored. An undo must not remove them.
    let after = checkpoint::take(repo, None, MESSAGE)?.commit;
    let mut come_to_light = repo.entries(&wanted, &after)?;
    come_to_light.retain(ChangedFile::added);
    if come_to_light.is_empty() {
        return Ok(before);
    }
    let before = repo.overlay(&before, &come_to_light, &[&before], MESSAGE)?;
    repo.keep(keep_as, &before)?;
    Ok(before)
}

fn switch(repo: &Repo, from: &CommitId, to: &CommitId) -> Result<()> {
    let git = repo.git().args(["read-tree", "-m", "-u"]);
    git.args([checked(from)?, checked(to)?]).run()?;
    Ok(())
}

/// Returns the files that no snapshot holds, and that stand where the target has a file or folder.
pub(super) fn in_the_way(repo: &Repo, steps: &[ChangedFile]) -> Vec<PathBuf> {
    let mut found = vec![];
    for step in steps.iter().filter(|step| step.added()) {
        let is_file = |path: &&Path| {
            let meta = repo.top.join(path).symlink_metadata();
            meta.is_ok_and(|meta| !meta.is_dir())
        };
        match step.path.ancestors().filter(is_file).last() {
            Some(file) => found.push(file.to_owned()),
            None if step.mode == ChangedFile::GITLINK => {}
            None => found.extend(files::below(&repo.top, &step.path)),
        }
    }
    found
}

/// Puts back the removed files that the target ignores. The target says nothing about such a file,
/// so its absence there is no reason to remove it.
fn put_back_what_is_ignored(repo: &Repo, before: &CommitId, steps: &[ChangedFile]) -> Result<()> {
    let removed = steps.iter().filter(|step| step.deleted());
    let is_free = |path: &Path| {
        let mut on_disk = path
            .ancestors()
            .filter_map(|it| repo.top.join(it).symlink_metadata().ok());
        on_disk.all(|meta| meta.is_dir()) && !repo.top.join(path).exists()
    };
    let removed = removed.filter(|step| is_free(&step.path));
    let git = repo
        .git()
        .args(["check-ignore", "--no-index", "-z", "--stdin"]);
    let paths = removed.map(|step| step.path.as_os_str().as_bytes());
    // `git check-ignore` fails when none is ignored.
    let ignored = git.records(paths)?.output()?.stdout;
    if ignored.is_empty() {
        return Ok(());
    }
    let folder = repo.temporary_folder()?;
    let earlier = repo.through(repo.top.clone(), folder.path().join("index"));
    earlier.git().args(["read-tree", checked(before)?]).run()?;
    let git = earlier.git().args(["checkout-index", "-z", "--stdin"]);
    git.input(&ignored)?.run()?;
    Ok(())
}
