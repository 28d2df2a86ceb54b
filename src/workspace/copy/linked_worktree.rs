//! Git's own linked worktrees, which share the user's refs, settings and hooks. No agent works in
//! one. `land` commits in one, and jobs in log formats 1 and 2 may still have one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::CommitId;
use crate::store::files;
use crate::workspace::git::checked;
use crate::workspace::repo::{Head, Repo};

/// Finds the repository's record of the worktree at `top`. The search starts from the repository,
/// since an agent may have rewritten the worktree's `.git`.
fn record_of(checkout: &Repo, top: &Path) -> Option<PathBuf> {
    let records = checkout.common_dir().join("worktrees");
    let link = top
        .parent()?
        .canonicalize()
        .ok()?
        .join(top.file_name()?)
        .join(".git");
    let leads_there = |record: &PathBuf| {
        let named = fs::read_to_string(record.join("gitdir"));
        let is_the_link =
            |named: PathBuf| named == link || named.canonicalize().is_ok_and(|it| it == link);
        // With `worktree.useRelativePaths`, the path is relative to the record's folder.
        named.is_ok_and(|named| is_the_link(record.join(named.trim_end())))
    };
    let names = files::names(&records).into_iter();
    names.map(|name| records.join(name)).find(leads_there)
}

pub(super) fn forget(checkout: &Repo, top: &Path) -> Result<()> {
    Ok(record_of(checkout, top).map_or(Ok(()), |record| files::remove(&record))?)
}

/// Converts a linked worktree into a plain copy, by moving the repository's record of it into side
/// files. Returns its HEAD, or `None` if the copy is not a linked worktree.
pub(super) fn take_over(checkout: &Repo, copy: &Repo) -> Result<Option<Head>> {
    if copy.side_file("head").exists() || !copy.top.is_dir() {
        return Ok(None);
    }
    let Some(record) = record_of(checkout, &copy.top) else {
        return Ok(None);
    };
    let named = fs::read_to_string(record.join("HEAD"))?;
    let branch = named.trim_end().strip_prefix("ref: ");
    let head = Head {
        commit: checkout.resolve(branch.unwrap_or(named.trim_end())),
        branch: branch.map(String::from),
    };
    files::duplicate(&record.join("index"), copy.index())?;
    for name in ["brought", "set-up"] {
        let kept = record.join(format!("paircode-{name}"));
        if kept.exists() {
            files::duplicate(&kept, &copy.side_file(name))?;
        }
    }
    copy.write_excludes(&fs::read(&checkout.excludes)?)?;
    copy.set_head_of_copy(&head)?;
    files::remove(&record)?;
    Ok(Some(head))
}

pub(super) fn link(checkout: &Repo, copy: &Repo, commit: &CommitId) -> Result<()> {
    // Git adds a worktree only in an empty folder.
    let empty = copy.side_file("link");
    let git = checkout.plain(&checkout.top);
    let git = git.args([
        "worktree",
        "add",
        "--quiet",
        "--force",
        "--no-checkout",
        "--detach",
    ]);
    git.arg(&empty).arg(checked(commit)?).run()?;
    files::remove(&copy.top.join(".git"))?;
    fs::rename(empty.join(".git"), copy.top.join(".git"))?;
    files::remove(&empty)?;
    let git = checkout.plain(&checkout.top).args(["worktree", "repair"]);
    git.arg(&copy.top).run()?;
    Ok(())
}
