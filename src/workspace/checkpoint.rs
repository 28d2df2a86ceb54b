//! Takes checkpoints, and reports how the tree differs from the last one.

use std::collections::HashSet;

use anyhow::Result;
use chrono::Utc;

use super::change::Change;
use super::entry::ChangedFile;
use super::file_change::FileChange;
use super::repo::{Head, Repo};
use super::snapshot::{self, Snapshot};
use super::source_files::is_source;
use super::{blanking, ignored, submodule_edits, submodules};
use crate::engine::{
    ChangeSpec, Checkpoint, CommitId, CommitRange, FileKind, MovedFile, SnapshotSource,
    SnapshotSpec, TreeReport,
};

/// The result of [`look`]: a report on the tree, and the change to show to reviewers.
pub struct TreeInspection {
    pub report: TreeReport,
    /// The change since the review base. `None` when the checkpoint is itself a base.
    pub whole_change: Option<Change>,
}

/// Takes the checkpoint that `spec` asks for, and compares it with the earlier ones. Files that
/// match `exclude` are only named to reviewers.
pub fn look(
    repo: &Repo,
    checkout: &Repo,
    spec: &SnapshotSpec,
    exclude: &[String],
) -> Result<TreeInspection> {
    let mut checkpoint = match &spec.source {
        SnapshotSource::DiskOnHead => take(repo, None, &spec.message)?,
        SnapshotSource::DiskOnLast => take(repo, spec.last.as_ref(), &spec.message)?,
        SnapshotSource::Commit(commit) => at(repo, commit.clone())?,
    };
    checkpoint.unseen = submodule_edits::list(checkout, repo);
    let mut whole_change = None;
    if let Some(change) = &spec.change {
        whole_change = Some(describe(repo, checkout, &mut checkpoint, change, exclude)?);
    } else {
        checkpoint.users_ignored = ignored::to_hold_back(repo)?;
    }
    let mut report = TreeReport {
        checkpoint,
        ..TreeReport::default()
    };
    if let Some(last) = &spec.last {
        compare(repo, last, &mut report)?;
    }
    Ok(TreeInspection {
        report,
        whole_change,
    })
}

/// Stores the working tree as a commit on top of `after`, or else of HEAD. An unchanged tree makes
/// no new commit.
pub fn take(repo: &Repo, after: Option<&Checkpoint>, message: &str) -> Result<Checkpoint> {
    let taken = Some(Utc::now());
    let (
        snapshot,
        Head {
            commit: head,
            branch,
        },
    ) = side_by_side(|| snapshot::of_everything(repo), || repo.head());
    let Snapshot { tree, kept_out } = snapshot?;
    let commit = match after {
        Some(after) if after.tree == tree => after.commit.clone(),
        Some(after) => repo.commit(&tree, &[&after.commit], message)?,
        None => repo.commit_on(head.as_ref(), &tree, message)?,
    };
    Ok(Checkpoint {
        commit,
        tree,
        head,
        branch,
        taken,
        kept_out,
        ..Checkpoint::default()
    })
}

/// Runs two closures in parallel. This saves time, since the next call waits for the checkpoint.
fn side_by_side<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (
            first(),
            second
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}

/// Returns a checkpoint of an existing commit, or of an empty commit for `None`.
fn at(repo: &Repo, commit: Option<CommitId>) -> Result<Checkpoint> {
    let commit = match commit {
        Some(commit) => commit,
        None => repo.empty_commit()?,
    };
    let Head {
        commit: head,
        branch,
    } = repo.head();
    let taken = Some(Utc::now());
    Ok(Checkpoint {
        tree: repo.tree_of(&commit)?,
        commit,
        head,
        branch,
        taken,
        ..Checkpoint::default()
    })
}

/// Fills in the checkpoint's diff statistics and what its diff does not show. Returns the change to
/// show to reviewers.
fn describe(
    repo: &Repo,
    checkout: &Repo,
    checkpoint: &mut Checkpoint,
    spec: &ChangeSpec,
    exclude: &[String],
) -> Result<Change> {
    let commit = checkpoint.commit.clone();
    let from = &spec.review_base.commit;
    let span = CommitRange {
        from: from.clone(),
        to: commit.clone(),
    };
    let (whole, written) = side_by_side(
        || Change::for_readers(repo, &span, from, exclude),
        || ignored::written_since(repo, spec.since, &checkpoint.kept_out),
    );
    let (whole, written) = (whole?, written?);
    let stat_since = |earlier: &CommitId| -> Result<_> {
        Ok(if earlier == from {
            whole.stat()
        } else {
            Change::between(repo, earlier, &commit)?.stat()
        })
    };
    checkpoint.total = stat_since(&spec.base)?;
    checkpoint.latest = stat_since(&spec.previous)?;
    checkpoint.ignored_sources = written.sources;
    checkpoint.ignored_others = written.others;
    checkpoint.edited_brought_files = written.brought_files;
    checkpoint.blanked = blanking::marked_in(repo, &whole);
    checkpoint.only_named = whole.only_named();

    checkpoint
        .unseen
        .retain(|edit| !spec.review_base.unseen.contains(edit));
    checkpoint.unseen.extend(written.unseen);
    let is_unreadable_code = |file: &&FileChange| {
        file.binary && !file.is_excluded && !file.deleted() && is_source(&file.path)
    };
    let unreadable = whole.files.iter().filter(is_unreadable_code);
    checkpoint
        .unseen
        .extend(unreadable.map(|file| format!("{}, which is code but not plain text", file.path)));
    if repo.top.join(".gitmodules").exists() {
        checkpoint.unseen.extend(submodules::own_commits(
            checkout,
            &repo.entries(from, &commit)?,
        ));
    }
    Ok(whole)
}

/// Fills in the files that have changed since `last`.
fn compare(repo: &Repo, last: &Checkpoint, report: &mut TreeReport) -> Result<()> {
    let now = &report.checkpoint;
    let step = repo.entries(&last.commit, &now.commit)?;
    report.moved = moved_files(repo, last, now, &step)?;
    Ok(())
}

fn moved_files(
    repo: &Repo,
    last: &Checkpoint,
    now: &Checkpoint,
    step: &[ChangedFile],
) -> Result<Vec<MovedFile>> {
    let against_head = match &now.head {
        Some(head) if !step.is_empty() => [
            repo.entries(head, &now.commit)?,
            repo.entries(head, &last.commit)?,
        ]
        .concat(),
        _ => vec![],
    };
    let not_in_head: HashSet<_> = against_head
        .iter()
        .filter(|entry| entry.added())
        .map(|entry| &entry.path)
        .collect();
    let classify = |entry: &ChangedFile| {
        let path = entry.name();
        let kind = if now.head.is_some() && !not_in_head.contains(&entry.path) {
            FileKind::Committed
        } else if is_source(&path) {
            FileKind::NewSource
        } else {
            FileKind::NewOther
        };
        MovedFile { path, kind }
    };
    let mut moved: Vec<_> = step.iter().map(classify).collect();
    let written = now
        .ignored_sources
        .iter()
        .filter(|source| !last.ignored_sources.contains(source));
    let is_gone = |path: &String| {
        now.ignored_sources
            .iter()
            .all(|source| source.path != *path)
    };
    let gone = last
        .ignored_sources
        .iter()
        .filter(|source| is_gone(&source.path));
    moved.extend(written.chain(gone).map(|source| MovedFile {
        path: source.path.clone(),
        kind: FileKind::Ignored,
    }));
    Ok(moved)
}
