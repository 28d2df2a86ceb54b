//! Hands a job to the daemon, once everything that could be known to fail has been checked.

mod access_lines;
mod carry_on;
mod documents;
mod first_events;
mod new_job;
mod news;
mod opening;
mod preflight;
mod submission;
mod users_files;

use anyhow::Result;

pub use self::documents::{Document, Source};
pub use self::first_events::new_uid;
pub use self::new_job::NewJob;
pub use self::opening::Opening;
pub use self::submission::*;

pub fn submit(mut submission: Submission) -> Result<Submitted> {
    let submitter = Submitter::admit(&mut submission)?;
    match &submission.kind {
        Kind::Continue { dir, .. } | Kind::Again(dir) => {
            carry_on::carry_on(&submission, dir, &submitter)
        }
        _ => {
            let job = NewJob::of(&submission, &submitter)?;
            let mut opening = Opening::check(submission, submitter)?;
            let dir = opening.open(job)?;
            opening.wake(&dir)?;
            opening.into_submitted(dir)
        }
    }
}
