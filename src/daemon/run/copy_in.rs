//! Gives a job with no branch its copy of the checkout.

use anyhow::Result;

use super::worker::Worker;
use crate::engine::{CopiedCheckout, CopyInSpec, OpResult};
use crate::locked;
use crate::workspace::merge_back::loose_files;
use crate::workspace::{Head, JobCopy, checkpoint};

pub fn run(worker: &Worker, spec: &CopyInSpec) -> Result<OpResult> {
    let context = &worker.context;
    let (copy, from, loose_are_in) = match &spec.unmerged {
        Some((commit, from)) => {
            let copy = worker.place_of_copy()?;
            let _index = locked(&context.index);
            copy.fill(commit, &head_of(from))?;
            let left = context
                .home
                .left_by(context.dir.project.root(), &context.refs);
            (copy, from.clone(), left)
        }
        None => {
            let (copy, from) = from_the_checkout(worker)?;
            worker.keep(&spec.keep_as, &from.commit)?;
            (copy, from, worker.checkout()?.top.clone())
        }
    };
    loose_files::copy_missing(&loose_are_in, &copy.repo().top, &spec.loose_files)?;
    Ok(OpResult::Copied(from))
}

/// Fills the job's copy from the checkout. What an earlier copy built and installed is kept.
pub(super) fn from_the_checkout(worker: &Worker) -> Result<(JobCopy, CopiedCheckout)> {
    let (checkout, _index) = worker.users_files()?;
    let now = checkpoint::take(&checkout, None, "Keep the tree as it was")?;
    let from = CopiedCheckout {
        commit: now.commit,
        head: now.head,
        branch: now.branch,
        kept_out: now.kept_out,
    };
    let copy = worker.place_of_copy()?;
    let _index = locked(&worker.context.index);
    copy.fill(&from.commit, &head_of(&from))?;
    Ok((copy, from))
}

fn head_of(checkout: &CopiedCheckout) -> Head {
    Head {
        commit: checkout.head.clone(),
        branch: checkout.branch.clone(),
    }
}
