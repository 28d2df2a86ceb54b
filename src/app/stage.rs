//! `stage`: runs one stage of a job, even if that stage has run before.

use anyhow::Result;

use super::session::Session;
use super::shared::submit::{self, JobKind, JobOptions, Submitted};
use crate::engine::StageKind;
use crate::store::FocusDir;

pub struct StageRequest {
    pub stage: StageKind,
    /// Text to add to every later prompt. May be empty.
    pub steering: String,
    pub options: JobOptions,
}

pub fn run(session: &Session, dir: FocusDir, request: StageRequest) -> Result<Submitted> {
    let mut options = request.options;
    options.choices.flow = Some(vec![request.stage]);
    let submission = options.submission(session, JobKind::Again(dir), request.steering)?;
    submit::submit(session, submission)
}
