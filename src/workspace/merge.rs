//! Applies a job's change to another commit, without touching any file or index.

use anyhow::{Context, Result, ensure};

use super::git::checked;
use super::repo::Repo;
use super::union;
use crate::engine::{CommitId, CommitRange, TreeId};
use crate::text;

const MESSAGE: &str = "Lay a change on another commit";

/// The result of applying a change to another commit.
pub struct Merged {
    /// The merged files, on top of the commit that the change was applied to. Conflicts are marked
    /// in the files.
    pub commit: CommitId,
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

/// Applies the spans to `onto`. They are first combined into one if possible, since a later span
/// may undo a part that would conflict.
pub fn lay_on(repo: &Repo, spans: &[CommitRange], onto: &CommitId) -> Result<Merged> {
    one_by_one(repo, &combined(repo, spans)?, onto)
}

/// Returns the spans as one, or as they are if they conflict with each other.
pub fn combined(repo: &Repo, spans: &[CommitRange]) -> Result<Vec<CommitRange>> {
    if let [first, _, ..] = spans {
        let whole = one_by_one(repo, spans, &first.from)?;
        if whole.conflicts.is_empty() {
            return Ok(vec![CommitRange {
                from: first.from.clone(),
                to: whole.commit,
            }]);
        }
    }
    Ok(spans.to_vec())
}

fn one_by_one(repo: &Repo, spans: &[CommitRange], onto: &CommitId) -> Result<Merged> {
    let mut tree = repo.tree_of(onto)?;
    let mut conflicts = vec![];
    for span in spans {
        tree = merge(repo, span, &tree, &mut conflicts)?;
    }
    conflicts.sort();
    conflicts.dedup();
    Ok(Merged {
        commit: repo.commit_on(Some(onto), &tree, MESSAGE)?,
        tree,
        conflicts,
    })
}

/// Returns whether `commit` already has the change, however it got there.
pub fn is_in(repo: &Repo, spans: &[CommitRange], commit: &CommitId) -> Result<bool> {
    let merged = lay_on(repo, spans, commit)?;
    Ok(merged.conflicts.is_empty() && merged.commit == *commit)
}

fn merge(
    repo: &Repo,
    span: &CommitRange,
    ours: &TreeId,
    conflicts: &mut Vec<String>,
) -> Result<TreeId> {
    let gone = "the job's checkpoints are gone; were the refs under refs/paircode/ deleted?";
    let theirs = repo.tree_of(&span.to).context(gone)?;
    let base = repo.tree_of(&span.from).context(gone)?;
    if base == *ours {
        return Ok(theirs);
    }
    // Both sides become children of one commit with no history, which makes that the merge base.
    // A shallow clone lacks the real history.
    let base = repo.commit(&base, &[], MESSAGE)?;
    let ours = repo.commit(ours, &[&base], MESSAGE)?;
    let theirs = repo.commit(&theirs, &[&base], MESSAGE)?;
    // Attributes are off, so that no merge driver runs that an agent could have named.
    let output = repo
        .without_attributes(&ours)?
        .args(["-c", "merge.default=text", "merge-tree", "--write-tree"])
        .args(["--name-only", "--no-messages", "-z"])
        .args([checked(&ours)?, checked(&theirs)?])
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut records = printed.split_terminator('\0');
    let tree = records.next().unwrap_or_default();
    ensure!(
        matches!(output.status.code(), Some(0 | 1)) && !tree.is_empty(),
        "git cannot merge the change: {}",
        text::line(&String::from_utf8_lossy(&output.stderr), 200)
    );
    let mut files: Vec<_> = records.map(String::from).collect();
    if files.is_empty() && !output.status.success() {
        files.push("a folder that was renamed".into());
    }
    let sides = union::MergeSides { base, ours, theirs };
    let tree = union::resolve(repo, &sides, TreeId(tree.into()), &mut files)?;
    conflicts.extend(files);
    Ok(tree)
}
