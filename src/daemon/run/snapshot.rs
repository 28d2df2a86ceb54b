//! Takes a snapshot of the job's files, and keeps it if it could become a checkpoint.

use std::path::Path;

use anyhow::Result;

use super::worker::Worker;
use super::{ready, rules};
use crate::engine::{CommitRange, OpResult, SnapshotReason, SnapshotSpec};
use crate::locked;
use crate::workspace::change::Change;
use crate::workspace::checkpoint::{self, TreeInspection};
use crate::workspace::copy::worktree;
use crate::workspace::tools::readiness::folder_of;
use crate::workspace::tools::verify;
use crate::workspace::{JobCopy, Repo, blanking, parts};

const MOST_NAMED: usize = 8;

pub fn take(worker: &Worker, spec: &SnapshotSpec) -> Result<OpResult> {
    let (context, checkout) = (&worker.context, worker.checkout()?);
    // Work that an earlier release left in the checkout may be sealed before it is ever copied.
    let copy = if worker.awaits_copy {
        None
    } else {
        Some(worker.jobs_copy()?)
    };
    let repo = copy.as_ref().map_or(checkout, JobCopy::repo);
    let mut set_up_failure = None;
    if let Some(copy) = copy
        .as_ref()
        .filter(|_| spec.id.look == SnapshotReason::Base && !worker.runs_nothing)
    {
        set_up_failure =
            ready::jobs_copy(worker, copy, &worker.set_up)?.map(|failure| failure.what);
    }
    let in_force = rules::in_force(worker)?;
    let exclude = &rules::only_named(worker, &in_force);
    let _index = locked(&context.index);
    if let (Some(copy), Some(start), Some(_)) = (&copy, &worker.before_alpha, &spec.change) {
        blanking::blank_new_secrets(copy.repo(), start, &context.env.secrets())?;
    }
    let TreeInspection {
        mut report,
        whole_change,
    } = checkpoint::look(repo, checkout, spec, exclude)?;
    report.checkpoint.detected = verify::detect(&worker.package(&repo.root()), &context.env);
    report.set_up_failure = set_up_failure;
    if let Some(change) = &whole_change {
        report.checkpoint.beyond_verify = beyond_verify(worker, repo, change);
        let withheld = rules::withheld(
            worker,
            &in_force,
            change,
            &report.checkpoint.ignored_sources,
        )?;
        report.checkpoint.unseen.extend(withheld);
    }
    if let (Some(change), Some(division)) = (&spec.change, &spec.division) {
        let span = CommitRange {
            from: change.review_base.commit.clone(),
            to: report.checkpoint.commit.clone(),
        };
        let count = parts::divide(repo, &span, exclude, division)?.len();
        let is_plain = count == 1 && division.read_before.is_none();
        report.checkpoint.parts = (!is_plain).then_some(count as u32);
    }
    let commit = &report.checkpoint.commit;
    let name = spec.ref_for(&report.checkpoint);
    if let Some(name) = name {
        worker.keep(name, commit)?;
    }
    match (name.and(spec.worktree.as_ref()), &copy) {
        (Some(tree), _) => worktree::advance(checkout, tree, commit)?,
        (None, Some(copy)) => copy.renew_git(&copy.as_last_seen()?)?,
        (None, None) => {}
    }
    if let (Some(change), Some(whole)) = (&spec.change, whole_change) {
        context.change(
            &CommitRange {
                from: change.review_base.commit.clone(),
                to: commit.clone(),
            },
            exclude,
            || Ok(whole),
        )?;
    }
    // Redact it like the last checkpoint in the log, or the two could differ by redaction alone.
    let report = context
        .env
        .secrets()
        .redact_all(report.clone())
        .unwrap_or(report);
    Ok(OpResult::Seen(Box::new(report)))
}

fn beyond_verify(worker: &Worker, repo: &Repo, change: &Change) -> Vec<String> {
    let folders: Option<Vec<_>> = worker
        .verify
        .iter()
        .map(|it| folder_of(&it.command))
        .collect();
    let Some(folders) = folders.filter(|folders| !folders.is_empty()) else {
        return vec![];
    };
    let is_beyond = |path: &&String| {
        let mut folders = folders.iter().map(|folder| repo.prefix.join(folder));
        !folders.any(|folder| Path::new(path).starts_with(folder))
    };
    let paths = change.files.iter().map(|file| &file.path);
    paths.filter(is_beyond).take(MOST_NAMED).cloned().collect()
}
