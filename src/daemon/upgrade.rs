//! Saves the backups that an earlier release left in a job's folder, which is removed with the job.

use std::{fs, io};

use super::context::JobContext;
use crate::store::files;

/// Moves an earlier release's backups to a lasting place, and returns a line that says where.
/// Formats 1 and 2 backed up the user's ignored files and `.paircode/`, since alpha worked in the
/// checkout.
pub fn keep_backups(context: &JobContext) -> io::Result<Option<String>> {
    let state = context.home.project(context.dir.project.root());
    let kept = state.join("backups").join(&context.refs);
    let mut has_any = false;
    for (old, new) in [("saved/files", "files"), ("backup", "records")] {
        let old = context.job.path().join(old);
        if !files::names(&old).is_empty() && !kept.join(new).exists() {
            fs::create_dir_all(&kept)?;
            fs::rename(old, kept.join(new))?;
            has_any = true;
        }
    }
    Ok(has_any.then(|| {
        format!(
            "what an earlier release backed up for this job is in {}",
            kept.display()
        )
    }))
}
