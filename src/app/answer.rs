//! `answer`: answers a job's questions, or decides its disputes.

use anyhow::Result;
use anyhow::bail;
use anyhow::ensure;

use super::session::Session;
use super::shared::client;
use super::shared::submit::{self, JobKind, JobOptions, Submitted};
use super::steer;
use super::usage_error::UsageError;
use crate::daemon::protocol::JobCommand;
use crate::engine::TurnMark;
use crate::store::{FocusDir, log};

/// Gives the words as the answer to all that the job has left open. With `shown`, they are refused
/// if that turn has passed.
pub fn run(
    session: &Session,
    dir: FocusDir,
    words: &str,
    shown: Option<&TurnMark>,
) -> Result<Submitted> {
    if let Some(shown) = shown {
        log::load_job(&dir)?.require_turn(shown)?;
    }
    with_options(session, dir, words, &JobOptions::default())
}

/// `options` are for the follow-up, if the answer needs one.
pub(super) fn with_options(
    session: &Session,
    dir: FocusDir,
    words: &str,
    options: &JobOptions,
) -> Result<Submitted> {
    steer::check_length(words)?;
    let words = words.trim().to_owned();
    if words.is_empty() {
        bail!(UsageError(format!(
            "the answer is empty; use `paircode answer {} \"text\"`",
            dir.name.short()
        )));
    }
    let focus = log::load_job(&dir)?;

    if focus.is_idle_until_told() {
        let kind = JobKind::Continue {
            dir,
            base: None,
            is_an_answer: true,
        };
        let submission = options.submission(session, kind, words)?;
        return submit::submit(session, submission);
    }
    let open = focus.open_questions().count();
    ensure!(
        open > 0,
        "{} has no open question; `paircode revise {} \"…\"` passes other words on",
        dir.name,
        dir.name.short()
    );
    each(session, &dir, vec![words; open])?;
    let taken = format!("{} has your answer, and goes on", dir.name);
    Submitted::under_way(session, dir, &focus, vec![taken])
}

/// Gives one answer for each open question of a job that has not finished. With none, the job stops
/// waiting for them.
pub fn each(session: &Session, dir: &FocusDir, answers: Vec<String>) -> Result<()> {
    answers
        .iter()
        .try_for_each(|answer| steer::check_length(answer))?;
    client::tell(session, dir, JobCommand::Answer(answers))?;
    Ok(())
}
