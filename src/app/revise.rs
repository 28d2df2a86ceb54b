//! `revise`: a follow-up to a job's change.

use anyhow::{Result, bail};
use serde::Deserialize;

use super::continue_job::{self, ContinueJobRequest};
use super::session::Session;
use super::shared::submit::{JobOptions, Submitted};
use super::steer;
use super::usage_error::UsageError;
use crate::engine::TurnMark;
use crate::store::{FocusDir, log};
use crate::text;

#[derive(Default)]
pub struct ReviseRequest {
    pub words: String,
    pub comments: Vec<LineComment>,
    /// A git revision to bring the change up to date with.
    pub base: Option<String>,
    pub options: JobOptions,
    /// The job's turn as the user was shown it. The request is refused if that has passed.
    pub shown: Option<TurnMark>,
}

/// The user's comment on one line of the diff.
#[derive(Deserialize)]
pub struct LineComment {
    pub path: String,
    pub line: usize,
    /// The line as a patch has it.
    pub code: String,
    pub text: String,
}

/// Has alpha revise the change. A job that is still at work takes the words as steering.
pub fn run(session: &Session, dir: FocusDir, request: ReviseRequest) -> Result<Submitted> {
    let focus = log::load_job(&dir)?;
    if let Some(shown) = &request.shown {
        focus.require_turn(shown)?;
    }
    let instructions = instructions(&request);
    let ReviseRequest { base, options, .. } = request;
    let is_only_words =
        base.is_none() && options.choices.budget.is_none() && options.context.is_empty();
    if is_only_words && instructions.is_empty() {
        bail!(UsageError(format!(
            "say what to change, as in `paircode revise {} \"also log each retry\"`",
            dir.name.short()
        )));
    }
    if is_only_words && !focus.is_idle_until_told() {
        let lines = steer::run(session, &dir, &instructions)?;
        return Submitted::under_way(session, dir, &focus, lines);
    }
    let request = ContinueJobRequest {
        instructions,
        options,
        base,
        brief: None,
    };
    continue_job::run(session, dir, request)
}

fn instructions(request: &ReviseRequest) -> String {
    let comments = request
        .comments
        .iter()
        .filter(|it| !it.text.trim().is_empty());
    let comments = comments.map(|comment| {
        let code = text::fenced("diff", text::head(&comment.code, 400));
        format!(
            "On {}:{}\n{code}\n{}",
            text::line(&comment.path, 400),
            comment.line,
            comment.text.trim()
        )
    });
    let paragraphs = [request.words.trim().to_owned()]
        .into_iter()
        .chain(comments);
    text::list(paragraphs.filter(|it| !it.is_empty()), "\n\n")
}
