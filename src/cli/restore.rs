//! `restore` and `merge-back`, which change the user's files and say how to undo that.

use anyhow::Result;

use super::exit::ExitStatus;
use crate::app::restore::RestoredIn;
use crate::app::{self, Session};
use crate::engine::CommitId;
use crate::store::FocusDir;
use crate::text;

pub fn restore(session: &Session, dir: &FocusDir, checkpoint: &str) -> Result<()> {
    let restored = app::restore::run(session, dir, checkpoint)?;
    let place = match restored.place {
        RestoredIn::Checkout => "your checkout",
        RestoredIn::Worktree => "the worktree",
        RestoredIn::JobsCopy => "the job's copy",
    };
    let undo = undo_command(dir, &restored.before);
    say!("{place} is at {checkpoint}; `{undo}` undoes this");
    if !restored.replaced.is_empty() {
        let files = text::line(&restored.replaced.join(", "), 600);
        note!("your edits in {files} were replaced; the undo brings them back");
    }
    Ok(())
}

pub fn merge_back(session: &Session, dir: &FocusDir) -> Result<ExitStatus> {
    let merged = app::merge_back::run(session, dir)?;
    let undo = undo_command(dir, &merged.before);
    say!("the change is in your files; `{undo}` undoes this");
    if merged.conflicts.is_empty() {
        return Ok(ExitStatus::Success);
    }
    let files = text::line(&merged.conflicts.join(", "), 600);
    note!("resolve the conflicts in {files}; the first side of each is yours");
    Ok(ExitStatus::Error)
}

fn undo_command(dir: &FocusDir, before: &CommitId) -> String {
    format!(
        "paircode restore {} --focus {}",
        before.short(),
        dir.number()
    )
}
