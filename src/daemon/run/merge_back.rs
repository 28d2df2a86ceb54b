//! Brings the change of a job with no branch into the checkout.

use anyhow::Result;

use super::worker::Worker;
use crate::engine::{
    Checkpoint, CommitId, MergeBackReport, MergeBackSpec, Obstacle, OpResult, Unmerged,
};
use crate::workspace::merge_back::loose_files::LooseFiles;
use crate::workspace::merge_back::swap::Swap;
use crate::workspace::merge_back::{self, MergeAttempt, agents_files};
use crate::workspace::{JobCopy, blanking, checkpoint, ignored};
use crate::{locked, text};

/// The folder in `.paircode/` that holds the new files until all of them are ready.
const STAGING: &str = ".merging";
const MOST_NAMED: usize = 8;

pub fn run(worker: &Worker, spec: &MergeBackSpec) -> Result<OpResult> {
    let context = &worker.context;
    let copy = worker.jobs_copy()?;
    let mut wanted = spec.loose_files.clone();
    let mut last = spec.last.clone();
    if spec.has_later_edits {
        last = with_later_edits(worker, &copy, spec)?;
        wanted.extend(last.kept_out.iter().map(|it| it.path.clone()));
        wanted.extend(last.ignored_sources.iter().map(|it| it.path.clone()));
    }
    let commit = last.commit.clone();
    worker.keep(&spec.keep_as, &commit)?;
    let (obstacle, mut edited_meanwhile) = match merge(worker, spec, &commit) {
        Ok(MergeAttempt::Written(edited_meanwhile)) => (None, edited_meanwhile),
        Ok(MergeAttempt::Blocked(obstacle)) => (Some(obstacle), vec![]),
        Err(error) if worker.interrupt.is_raised() => return Err(error),
        Err(error) => (Some(Obstacle::Failure(format!("{error:#}"))), vec![]),
    };
    edited_meanwhile.truncate(MOST_NAMED);
    let left = context
        .home
        .left_by(context.dir.project.root(), &context.refs);
    let loose = LooseFiles {
        checkout: worker.checkout()?,
        copy: copy.repo(),
        last: &last,
        wanted: &wanted,
        state: &context.state(),
    };
    let set_aside = loose.save(obstacle.is_none(), &left)?;
    let names = text::line(&set_aside.join(", "), 300);
    let note = format!("in no commit, and so saved in {}: {names}", left.display());
    let notes = if set_aside.is_empty() {
        vec![]
    } else {
        vec![note]
    };
    Ok(OpResult::MergedBack(MergeBackReport {
        unmerged: obstacle.map(|obstacle| Unmerged { commit, obstacle }),
        edited_meanwhile,
        notes,
    }))
}

fn with_later_edits(worker: &Worker, copy: &JobCopy, spec: &MergeBackSpec) -> Result<Checkpoint> {
    let _index = locked(&worker.context.index);
    let secrets = worker.context.env.secrets();
    blanking::blank_new_secrets(copy.repo(), &spec.from.commit, &secrets)?;
    let mut now = checkpoint::take(copy.repo(), Some(&spec.last), "Keep alpha's last edits")?;
    let since = spec.last.taken.unwrap_or_default();
    let written = ignored::written_since(copy.repo(), since, &now.kept_out)?;
    now.ignored_sources = written.sources;
    now.ignored_others = [written.others, spec.last.ignored_others.clone()].concat();
    now.unseen = spec.last.unseen.clone();
    now.unseen.extend(written.unseen);
    Ok(now)
}

fn merge(worker: &Worker, spec: &MergeBackSpec, commit: &CommitId) -> Result<MergeAttempt> {
    let context = &worker.context;
    let (checkout, _index) = worker.users_files()?;
    let swap = Swap::lock(
        &checkout.top,
        context.dir.project.inside(STAGING)?,
        &context.state(),
        context.supervisors.program(),
    )?;
    agents_files::add(&checkout, &context.state(), &spec.from.commit, commit)?;
    merge_back::merge(&checkout, &spec.from, commit, &swap)
}
