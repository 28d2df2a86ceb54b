//! `drive --continue`: continues a job that has finished or stopped.

use anyhow::Result;

use super::session::Session;
use super::shared::submit::{self, Document, JobKind, JobOptions, Submitted};
use crate::store::FocusDir;

#[derive(Default)]
pub struct ContinueJobRequest {
    /// The user's new instructions. May be empty.
    pub instructions: String,
    pub options: JobOptions,
    /// A git revision to bring the change up to date with.
    pub base: Option<String>,
    /// The host's summary of its conversation, for a request from `/paircode`.
    pub brief: Option<String>,
}

pub fn run(session: &Session, dir: FocusDir, request: ContinueJobRequest) -> Result<Submitted> {
    let kind = JobKind::Continue {
        dir,
        base: request.base,
        is_an_answer: false,
    };
    let mut submission = request
        .options
        .submission(session, kind, request.instructions)?;
    submission
        .documents
        .extend(request.brief.map(Document::from_host));
    submit::submit(session, submission)
}
