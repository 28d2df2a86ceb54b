//! Takes a snapshot of the job's files, and keeps it if it could become a checkpoint.

use anyhow::Result;

use super::worker::Worker;
use super::{ready, rules};
use crate::engine::{
    ChangeFacts, ChangeSpec, Checkpoint, CommitRange, NamedCommand, OpResult, SnapshotReason,
    SnapshotSpec,
};
use crate::locked;
use crate::workspace::change::Change;
use crate::workspace::checkpoint::{self, TreeInspection};
use crate::workspace::copy::worktree;
use crate::workspace::facts::InspectedChange;
use crate::workspace::tools::touched::{self, OwnCommands};
use crate::workspace::tools::{linters, verify};
use crate::workspace::{JobCopy, Repo, blanking, parts, test_files};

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
        let withheld = rules::withheld(
            worker,
            &in_force,
            change,
            &report.checkpoint.ignored_sources,
        )?;
        report.checkpoint.unseen.extend(withheld);
    }
    if let (Some(change), Some(reviewed)) = (&spec.change, &whole_change) {
        add_facts(
            worker,
            repo,
            change,
            reviewed,
            exclude,
            &mut report.checkpoint,
        )?;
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

/// Adds the facts about all of the work that has not landed. `reviewed` is the part of it that
/// reviewers read.
fn add_facts(
    worker: &Worker,
    repo: &Repo,
    spec: &ChangeSpec,
    reviewed: &Change,
    exclude: &[String],
    checkpoint: &mut Checkpoint,
) -> Result<()> {
    let span = CommitRange {
        from: spec.proof_base.commit.clone(),
        to: checkpoint.commit.clone(),
    };
    let change = if span.from == spec.review_base.commit {
        reviewed
    } else {
        &Change::for_readers(repo, &span, &span.from, exclude)?
    };
    let inspected = InspectedChange {
        repo,
        span: &span,
        change,
        entries: repo.entries(&span.from, &span.to)?,
    };
    let env = &worker.context.env;
    let users_root = worker.checkout()?.root();
    // With no command so far, the job takes the one that this checkpoint has.
    let commands = match (&worker.verify[..], &checkpoint.detected) {
        ([], Some(detected)) => NamedCommand::only(detected),
        (own, _) => own.to_vec(),
    };
    let paths = inspected
        .entries
        .iter()
        .filter_map(|it| it.path.strip_prefix(&repo.prefix).ok());
    let own = OwnCommands {
        commands: &commands,
        are_the_users: worker.has_users_verify,
    };
    let packages = touched::packages(
        &paths.collect::<Vec<_>>(),
        &[users_root.clone(), repo.root()],
        &own,
        env,
    );

    let command = NamedCommand::joined(&[commands, packages.clone()].concat());
    let facts = ChangeFacts {
        packages,
        linters: linters::detect(&worker.package(&users_root), env),
        ..inspected.facts(spec, checkpoint, &command)?
    };
    checkpoint.has_tests = change.files.iter().any(test_files::has_tests);
    checkpoint.facts = Some(Box::new(facts));
    Ok(())
}
