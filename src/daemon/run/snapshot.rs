//! Looks at the tree, and keeps what could become a checkpoint.

use anyhow::Result;

use super::worker::Worker;
use crate::engine::{OpResult, SnapshotSpec, Span};
use crate::locked;
use crate::workspace::checkpoint::{self, Looked};
use crate::workspace::{detect, worktree};

pub fn take(worker: &Worker, spec: &SnapshotSpec) -> Result<OpResult> {
    let (context, repo) = (&worker.context, worker.repo()?);
    let _index = locked(&context.index);
    let Looked {
        mut report,
        whole_change,
    } = checkpoint::look(repo, spec)?;
    report.checkpoint.detected = detect::verify_command(&context.workdir, &context.env);
    let commit = &report.checkpoint.commit;
    if let Some(name) = spec.ref_for(&report.checkpoint) {
        worker.keep(name, commit)?;
        if let Some(tree) = &spec.worktree {
            worktree::advance(repo, tree, commit)?;
        }
    }
    if let (Some(change), Some(whole)) = (&spec.change, whole_change) {
        context.change(
            &Span {
                from: change.review_base.commit.clone(),
                to: commit.clone(),
            },
            || Ok(whole),
        )?;
    }
    // Blanked as the last checkpoint was in the log, or the two could differ in that alone.
    let report = context
        .env
        .secrets()
        .redact_all(report.clone())
        .unwrap_or(report);
    Ok(OpResult::Seen(Box::new(report)))
}
