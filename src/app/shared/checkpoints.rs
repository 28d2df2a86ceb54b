//! Finds a job's checkpoints, with an error that says why there is none.

use anyhow::{Context, Result};

use crate::daemon::ref_prefix;
use crate::engine::{Checkpoint, Focus, Stage, VersionId};

/// Returns the base of the job's change, and the last stage that built anything. The base is that
/// of the latest stage that rebuilt the whole change, or else of the first stage that built.
pub fn built(focus: &Focus) -> Result<(&Checkpoint, &Stage)> {
    let mut stages = focus.stages().iter().filter(|stage| stage.base().is_some());
    let rebuilt = stages.clone().rfind(|stage| stage.update().is_some());
    let first = rebuilt
        .or(stages.clone().next())
        .and_then(|stage| stage.base());
    first.zip(stages.next_back()).with_context(|| {
        format!(
            "{} has not come to `execute`, so it has no checkpoint",
            focus.brief().name
        )
    })
}

pub fn iteration(stage: &Stage, number: VersionId) -> Result<&Checkpoint> {
    stage.checkpoint(number).with_context(|| {
        format!(
            "there is no iteration {number}; the last is {}",
            stage.latest()
        )
    })
}

/// Returns a name for the ref that saves the files before they are changed, for an undo.
pub fn name_for_undo(focus: &Focus) -> String {
    let now = chrono::Utc::now().format("%Y%m%d-%H%M%S-%3f");
    format!("{}{now}", undo_prefix(focus))
}

/// Returns whether a ref's name came from [`name_for_undo`] for this job.
pub fn is_undo_of(focus: &Focus, name: &str) -> bool {
    name.starts_with(&undo_prefix(focus))
}

fn undo_prefix(focus: &Focus) -> String {
    format!("{}/before-restore-", ref_prefix(focus.brief()))
}
