//! `restore` and `merge-back`, which change the user's files and say how to undo that.

use anyhow::Result;

use super::exit::ExitStatus;
use crate::app::{self, Session};
use crate::store::FocusDir;
use crate::text;

pub fn restore(session: &Session, dir: &FocusDir, checkpoint: &str) -> Result<()> {
    let restored = app::restore::run(session, dir, checkpoint)?;
    let tree = if restored.is_in_jobs_copy {
        "the job's copy"
    } else {
        "the tree"
    };
    let before = restored.before.short();
    say!("{tree} is at {checkpoint}; `paircode restore {before}` undoes this");
    if !restored.replaced.is_empty() {
        let files = text::line(&restored.replaced.join(", "), 600);
        note!(
            "your edits in {files} conflicted with that, and were replaced; the undo brings them \
             back"
        );
    }
    Ok(())
}

pub fn merge_back(session: &Session, dir: &FocusDir) -> Result<ExitStatus> {
    let merged = app::merge_back::run(session, dir)?;
    let undo = format!("restore {} --focus {}", merged.before.short(), dir.number());
    say!("the change is in your files; `paircode {undo}` undoes this");
    if merged.conflicts.is_empty() {
        return Ok(ExitStatus::Success);
    }
    let files = text::line(&merged.conflicts.join(", "), 600);
    note!("resolve the conflicts in {files}; the first side of each is yours");
    Ok(ExitStatus::Error)
}
