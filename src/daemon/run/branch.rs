//! Makes a job's worktree when its turn has come, or moves it to a later base.

use anyhow::Result;

use super::worker::Worker;
use crate::engine::{BranchSpec, OpResult};
use crate::locked;
use crate::store::files;
use crate::workspace::copy::worktree;
use crate::workspace::merge;
use crate::workspace::restore::restore;

/// Creates or moves the job's worktree. Running it again gives the same result.
pub fn run(worker: &Worker, spec: &BranchSpec) -> Result<OpResult> {
    if spec.is_new {
        worktree::create(worker.checkout()?, &spec.worktree, &spec.at)?;
        return Ok(OpResult::Branched(vec![]));
    }
    let (context, repo) = (&worker.context, worker.checkout()?);
    let copy = worker.jobs_copy()?;
    let _index = locked(&context.index);
    let merged = merge::lay_on(repo, spec.lay_on.as_slice(), &spec.at)?;
    restore(
        copy.repo(),
        &merged.commit,
        &format!("{}/before-update", context.refs),
    )?;
    if spec.lay_on.is_none() {
        worktree::advance(repo, &spec.worktree, &spec.at)?;
        // Remove the saved rules, so that they are read again from the new base.
        files::remove(&context.job.rules())?;
    }
    Ok(OpResult::Branched(merged.conflicts))
}
