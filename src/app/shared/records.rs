//! Hides the records of jobs from git, or shows them to it, as `commit_records` says.

use anyhow::Result;

use crate::store::Project;
use crate::store::env::Env;
use crate::store::records::{self, Records};
use crate::workspace::tracks;

/// Makes the records' `.gitignore` match `commit_records`. One that the user has edited or
/// committed is left alone.
pub fn arrange(project: &Project, commit_records: Option<bool>, env: &Env) -> Result<()> {
    let wanted = match commit_records {
        Some(true) => Records::Shown,
        _ => Records::Hidden,
    };
    let differs = records::read(project).is_some_and(|now| now != wanted);
    if differs && !tracks(env, &project.dir(), records::FILE) {
        records::write(project, wanted)?;
    }
    Ok(())
}
