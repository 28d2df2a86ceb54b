//! Submodules, whose files no commit of the outer repository can hold.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::entry::Entry;
use super::repo::{Keeping, Repo};
use super::snapshot;
use crate::engine::CommitId;
use crate::store::files;
use crate::text;

/// The paths that `.gitmodules` in the folder `top` lists.
pub fn registered(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    if !top.join(".gitmodules").is_file() {
        return vec![];
    }
    let git = repo
        .git()
        .args(["config", "-z", "--no-includes", "--file"])
        .arg(top.join(".gitmodules"));
    let listed = git
        .args(["--get-regexp", r"\.path$"])
        .line()
        .unwrap_or_default();
    let entries = listed
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'));
    entries.map(|(_, path)| path.into()).collect()
}

/// Those of them that are there, as paths below `top`.
pub fn checked_out(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    let is_there = |path: &PathBuf| {
        files::inside(top, path).is_ok_and(|dir| dir != top && dir.join(".git").exists())
    };
    registered(repo, top).into_iter().filter(is_there).collect()
}

/// The same, with the submodules of each.
pub fn at_any_depth(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    let mut all = vec![];
    for path in checked_out(repo, top) {
        let inner = at_any_depth(repo, &top.join(&path));
        all.push(path.clone());
        all.extend(inner.into_iter().map(|inner| path.join(inner)));
    }
    all
}

/// Where a copy keeps our index of the submodule at this path.
pub(super) fn index_of(copy: &Repo, path: &Path) -> PathBuf {
    let name = text::sha256(path.as_os_str().as_encoded_bytes());
    copy.side_file(&format!("{}.index", &name[..12]))
}

/// A line for each submodule of the copy whose files are not those of its commit. It changes when
/// they do.
pub fn edits(checkout: &Repo, copy: &Repo) -> Vec<String> {
    let mut lines = vec![];
    for path in checked_out(checkout, &copy.top) {
        match edits_in(checkout, copy, &path) {
            Ok(found) => lines.extend(found),
            Err(_) => lines.push(format!(
                "the submodule {}, whose commit your checkout lacks",
                path.display()
            )),
        }
    }
    lines
}

/// The files are read with the checkout's submodule, so that no setting in the copy's has a say.
fn edits_in(checkout: &Repo, copy: &Repo, path: &Path) -> Result<Vec<String>> {
    ensure!(checkout.top.join(path).join(".git").exists());
    let source = checkout.submodule(path)?.keeping(Keeping::default());
    let files = source.through(copy.top.join(path), index_of(copy, path));
    let listed = copy
        .git()
        .args(["--literal-pathspecs", "ls-files", "--stage", "--"]);
    let listed = listed.arg(path).line()?;
    let commit = CommitId(listed.split(' ').nth(1).unwrap_or_default().into());
    let (wanted, found) = (
        source.tree_of(&commit)?,
        snapshot::of_everything(&files)?.tree,
    );
    let mut lines = edits(&source, &files);
    if found != wanted {
        let mark = text::head(&found.0, 8);
        lines.push(format!(
            "uncommitted edits in the submodule {} ({mark})",
            path.display()
        ));
    }
    Ok(lines)
}

/// The folders of the checkout's submodules that hold their objects.
pub fn object_folders(checkout: &Repo) -> Vec<PathBuf> {
    let paths = at_any_depth(checkout, &checkout.top).into_iter();
    paths
        .filter_map(|path| Some(checkout.submodule(&path).ok()?.objects))
        .collect()
}

/// A line for each submodule that was moved to a commit which its upstream does not have. A diff
/// shows only its id.
pub fn own_commits(checkout: &Repo, changed: &[Entry]) -> Vec<String> {
    let is_published = |entry: &&Entry| {
        let git = checkout.plain(&checkout.top.join(&entry.path));
        let holders = git
            .args([
                "for-each-ref",
                "--count=1",
                "--contains",
                &entry.new,
                "refs/remotes",
            ])
            .line();
        holders.is_ok_and(|holders| !holders.is_empty())
    };
    let moved = changed.iter().filter(|entry| entry.mode == Entry::GITLINK);
    let unpublished = moved.filter(|entry| !is_published(entry));
    unpublished
        .map(|entry| {
            format!(
                "commits in the submodule {} that are on no remote",
                entry.name()
            )
        })
        .collect()
}
