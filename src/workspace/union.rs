//! Resolves the conflicts in which both sides' lines are simply to be kept.

use std::collections::BTreeSet;

use anyhow::Result;

use super::entry::ChangedFile;
use super::git::checked;
use super::repo::Repo;
use crate::engine::{CommitId, TreeId};
use crate::text::pattern;

/// The three commits of a merge.
pub struct MergeSides {
    pub base: CommitId,
    pub ours: CommitId,
    pub theirs: CommitId,
}

/// Returns `merged` with both sides' lines in each changelog to which both only add, and in each
/// file that the base marks `merge=union`. Those files are taken out of `conflicts`.
pub fn resolve(
    repo: &Repo,
    sides: &MergeSides,
    merged: TreeId,
    conflicts: &mut Vec<String>,
) -> Result<TreeId> {
    if conflicts.is_empty() {
        return Ok(merged);
    }
    let marked = marked_as_union(repo, &sides.base, conflicts)?;
    let ours = repo.entries(&sides.base, &sides.ours)?;
    let theirs = repo.entries(&sides.base, &sides.theirs)?;
    let mut resolved = vec![];
    for path in conflicts.iter() {
        let is_it = |entry: &&ChangedFile| entry.name() == *path && entry.mode == "100644";
        let (Some(ours), Some(theirs)) = (ours.iter().find(is_it), theirs.iter().find(is_it))
        else {
            continue;
        };
        let is_marked = marked.contains(path);
        if is_marked || is_a_changelog(path) {
            resolved.extend(with_both_sides(repo, ours, theirs, is_marked)?);
        }
    }
    conflicts.retain(|path| resolved.iter().all(|it| it.name() != *path));
    let message = "Keep the lines of both sides";
    let merged = repo.commit(&merged, &[], message)?;
    repo.tree_of(&repo.overlay(&merged, &resolved, &[], message)?)
}

fn is_a_changelog(path: &str) -> bool {
    pattern!(r"(?i)(^|/)(change[-_]?log|changes|history|news|release[-_]?notes|releases)(\.(md|markdown|rst|txt|adoc))?$").is_match(path)
}

fn marked_as_union(repo: &Repo, base: &CommitId, paths: &[String]) -> Result<BTreeSet<String>> {
    let (repo, _index) = repo.afresh()?;
    repo.git().args(["read-tree", checked(base)?]).run()?;
    let git = repo
        .git()
        .args(["check-attr", "--cached", "-z", "--stdin", "merge"]);
    let records = git.records(paths)?.list()?;
    let marked = records
        .as_chunks()
        .0
        .iter()
        .filter(|[_, _, value]| value == b"union");
    Ok(marked
        .map(|[path, ..]| String::from_utf8_lossy(path).into_owned())
        .collect())
}

/// Returns the file with the lines of both sides. `None` if it is binary, or if a side has removed
/// or altered a line and may not.
fn with_both_sides(
    repo: &Repo,
    ours: &ChangedFile,
    theirs: &ChangedFile,
    may_alter_lines: bool,
) -> Result<Option<ChangedFile>> {
    let read = |id: &str| repo.start_of(id, usize::MAX);
    let (base, our_text, their_text) = (read(&ours.old)?, read(&ours.new)?, read(&theirs.new)?);
    let they_only_add = only_adds(&base, &their_text);
    // The change may be there already, as after a squash. Laying it on again must add nothing.
    if they_only_add && only_adds(&their_text, &our_text) {
        return Ok(Some(ours.clone()));
    }
    let both_only_add = they_only_add && only_adds(&base, &our_text);
    if !both_only_add && !may_alter_lines {
        return Ok(None);
    }
    let folder = repo.temporary_folder()?;
    for (name, text) in [("base", base), ("ours", our_text), ("theirs", their_text)] {
        std::fs::write(folder.path().join(name), text)?;
    }
    let git = repo
        .plain(folder.path())
        .args(["merge-file", "--union", "--stdout"]);
    let merged = git.args(["ours", "base", "theirs"]).output()?;
    if !merged.status.success() {
        return Ok(None);
    }
    repo.with_content(ours, merged.stdout).map(Some)
}

/// Returns whether every line of `before` is still in `after`, in the same order.
fn only_adds(before: &[u8], after: &[u8]) -> bool {
    let is_newline = |byte: &u8| *byte == b'\n';
    let mut later = after.split(is_newline);
    let mut lines = before
        .split(is_newline)
        .filter(|line| !line.trim_ascii().is_empty());
    lines.all(|line| later.any(|it| it == line))
}
