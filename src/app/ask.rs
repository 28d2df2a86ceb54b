//! `ask`: has each agent answer a question, with no review.

use anyhow::Result;

use super::session::Session;
use super::shared::submit::{self, JobKind, JobOptions, Submitted};
use crate::engine::StageKind;

pub fn run(session: &Session, question: String, mut options: JobOptions) -> Result<Submitted> {
    options.choices.flow = Some(vec![StageKind::Ask]);
    let submission = options.submission(session, JobKind::Question, question)?;
    submit::submit(session, submission)
}
