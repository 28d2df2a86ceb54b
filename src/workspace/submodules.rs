//! Submodules, whose files no commit of the outer repository can hold.

use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::repo::Repo;
use crate::store::files;
use crate::text;

/// The paths that `.gitmodules` in the folder `top` lists.
pub fn registered(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    if !top.join(".gitmodules").is_file() {
        return vec![];
    }
    let git = repo
        .git()
        .args(["config", "-z", "--file"])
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

/// A line for each submodule with uncommitted edits. It changes when the edits do.
pub fn edits(repo: &Repo) -> Vec<String> {
    let describe = |path: PathBuf| {
        let git = || repo.plain(&repo.top.join(&path));
        let status = git()
            .args([
                "status",
                "--porcelain",
                "-unormal",
                "--ignore-submodules=dirty",
            ])
            .line()
            .ok()?;
        if status.is_empty() {
            return None;
        }
        let diff = git()
            .args(["diff-index", "-p", "--ignore-submodules=dirty", "HEAD"])
            .run()
            .unwrap_or_default();
        let mark = text::sha256([status.as_bytes(), &diff].concat());
        Some(format!(
            "uncommitted edits in the submodule {} ({})",
            path.display(),
            &mark[..8]
        ))
    };
    at_any_depth(repo, &repo.top)
        .into_iter()
        .filter_map(describe)
        .collect()
}

/// A line for each submodule that was moved to a commit which its upstream does not have. A diff
/// shows only its id.
pub fn own_commits(repo: &Repo, changed: &[Entry]) -> Vec<String> {
    let is_published = |entry: &&Entry| {
        let git = repo.plain(&repo.top.join(&entry.path));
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
