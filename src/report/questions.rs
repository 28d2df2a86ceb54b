//! What a job asks the user, in words.

use crate::engine::{Focus, Question};
use crate::text::cell;

/// Returns a line of Markdown for each question that nobody has answered.
pub fn open(focus: &Focus) -> Vec<String> {
    let line = |it: &Question| {
        format!(
            "Question: {} Assumed: {}",
            cell(&it.question, 400),
            cell(&it.assume, 400)
        )
    };
    focus.open_questions().map(line).collect()
}

/// Returns a line of Markdown with alpha's reason for stopping the job, if it did.
pub fn blocking(focus: &Focus) -> Option<String> {
    let reply = focus.blocking_reply()?;
    Some(format!(
        "Alpha asks: {} {}",
        cell(&reply.summary, 400),
        cell(&reply.next_action, 400)
    ))
}
