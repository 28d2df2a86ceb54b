//! Submodules, whose files no commit of the outer repository can hold.

use std::path::{Path, PathBuf};

use super::entry::ChangedFile;
use super::repo::Repo;
use crate::store::files;
use crate::text;

/// Returns the paths that `.gitmodules` in the folder `top` lists.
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

/// Returns the registered submodules that are checked out, as paths below `top`.
pub fn checked_out(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    let is_there = |path: &PathBuf| {
        files::inside(top, path).is_ok_and(|dir| dir != top && dir.join(".git").exists())
    };
    registered(repo, top).into_iter().filter(is_there).collect()
}

/// Like [`checked_out`], including nested submodules.
pub fn at_any_depth(repo: &Repo, top: &Path) -> Vec<PathBuf> {
    let mut all = vec![];
    for path in checked_out(repo, top) {
        let inner = at_any_depth(repo, &top.join(&path));
        all.push(path.clone());
        all.extend(inner.into_iter().map(|inner| path.join(inner)));
    }
    all
}

/// Returns the path of our index for this submodule of a copy.
pub(super) fn index_of(copy: &Repo, path: &Path) -> PathBuf {
    let name = text::sha256(path.as_os_str().as_encoded_bytes());
    copy.side_file(&format!("{}.index", &name[..12]))
}

/// Returns the object folders of the checkout's submodules.
pub fn object_folders(checkout: &Repo) -> Vec<PathBuf> {
    let paths = at_any_depth(checkout, &checkout.top).into_iter();
    paths
        .filter_map(|path| Some(checkout.submodule(&path).ok()?.objects))
        .collect()
}

/// Returns a line for each submodule that was moved to a commit which no remote has. A diff shows
/// only the id of such a commit.
pub fn own_commits(checkout: &Repo, changed: &[ChangedFile]) -> Vec<String> {
    let is_published = |entry: &&ChangedFile| {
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
    let moved = changed
        .iter()
        .filter(|entry| entry.mode == ChangedFile::GITLINK);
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
