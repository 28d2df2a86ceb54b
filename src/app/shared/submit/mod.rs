//! Submits a job to the daemon or to this process, after every check that can be made in advance.

mod access_lines;
mod carry_on;
mod documents;
mod first_events;
mod new_job;
mod news;
mod opening;
mod options;
mod preflight;
mod submission;
mod users_files;

use anyhow::Result;

use crate::app::session::Session;

pub use self::documents::{Document, DocumentSource};
pub use self::first_events::random_id;
pub use self::new_job::NewJob;
pub use self::opening::JobOpener;
pub use self::options::{JobOptions, StartRequest};
pub use self::submission::{
    JobKind, StartOptions, Submission, SubmitContext, Submitted, TOPIC_LIMIT,
};

pub fn submit(session: &Session, mut submission: Submission) -> Result<Submitted> {
    let context = SubmitContext::admit(session, &mut submission)?;
    match &submission.kind {
        JobKind::Continue { dir, .. } | JobKind::Again(dir) => {
            carry_on::carry_on(&submission, dir, &context)
        }
        _ => {
            let job = NewJob::of(&submission, &context)?;
            let mut opener = JobOpener::check(submission, context)?;
            let dir = opener.open(job)?;
            opener.wake(&dir)?;
            opener.into_submitted(dir)
        }
    }
}
