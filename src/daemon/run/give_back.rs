//! Removes the copy of a ticket that has ended. Its result is in git.

use anyhow::Result;

use super::worker::Worker;
use crate::daemon::context::JobContext;
use crate::daemon::job_worktree::JobWorktree;
use crate::engine::{Focus, OpResult};
use crate::locked;

pub fn run(worker: &Worker, focus: &Focus) -> Result<OpResult> {
    let JobContext {
        home, dir, index, ..
    } = &*worker.context;
    let _index = locked(index);
    let Some(worktree) = JobWorktree::look(home, &dir.project, worker.checkout()?, focus)? else {
        return Ok(OpResult::WrappedUp(vec![]));
    };
    let note = match worktree.why_it_stays()? {
        Some(why) => Some(format!("its copy stays, since {why}")),
        None => worktree.remove_copy()?,
    };
    Ok(OpResult::WrappedUp(note.into_iter().collect()))
}
