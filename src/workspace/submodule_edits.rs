//! Finds edits inside a copy's submodules, which no checkpoint holds.

use std::path::Path;

use anyhow::{Result, ensure};

use super::repo::{CheckpointPolicy, Repo};
use super::snapshot;
use super::submodules::{checked_out, index_of};
use crate::engine::CommitId;
use crate::text;

/// Returns a line for each submodule of the copy whose files differ from its commit. The line
/// changes when the files do.
pub fn list(checkout: &Repo, copy: &Repo) -> Vec<String> {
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

/// Lists the edits in one submodule. Its files are read through the checkout's submodule, so that
/// no git setting in the copy takes effect.
fn edits_in(checkout: &Repo, copy: &Repo, path: &Path) -> Result<Vec<String>> {
    ensure!(checkout.top.join(path).join(".git").exists());
    let source = checkout
        .submodule(path)?
        .keeping(CheckpointPolicy::default());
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
    let mut lines = list(&source, &files);
    if found != wanted {
        let mark = text::head(&found.0, 8);
        lines.push(format!(
            "uncommitted edits in the submodule {} ({mark})",
            path.display()
        ));
    }
    Ok(lines)
}
