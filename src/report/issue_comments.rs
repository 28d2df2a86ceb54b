//! What a job says on its issue, in Markdown. Its readers may never have heard of paircode.

use super::view::{JobFacts, JobView, LineKind, markdown};
use crate::engine::{Focus, IssueAsk};
use crate::text::cell_with_code;

pub const TAKEN: &str =
    "An AI model is working on this issue, through paircode. Any questions will be posted here.";
const WHO_MAY_REPLY: &str = "The next comment by someone who can write to this repository";

pub fn of(ask: &IssueAsk, job: &Focus) -> String {
    match ask {
        IssueAsk::Questions { .. } => questions(job),
        IssueAsk::Decision { .. } => decision(job),
    }
}

fn questions(job: &Focus) -> String {
    let mut items = String::new();
    for it in job.open_questions() {
        let (question, assume) = (
            cell_with_code(&it.question, 600),
            cell_with_code(&it.assume, 600),
        );
        items += &format!("- {question}\n  - With no answer: {assume}\n");
    }
    format!(
        "The work goes on, but an answer would change it:\n\n{items}\n{WHO_MAY_REPLY} is taken as the answer."
    )
}

fn decision(job: &Focus) -> String {
    let view = JobView::of(job, &JobFacts::default());
    let mut items = String::new();
    for line in &view.account {
        use LineKind::{Asks, Dispute, Done, Finding, Hold, Position, State};
        if matches!(
            line.kind,
            State | Done | Asks | Dispute | Position | Finding | Hold
        ) {
            items += &markdown::item(&line.labelled(), line);
        }
    }
    let how = if job.has_something_to_answer() {
        format!("{WHO_MAY_REPLY} is taken as that decision.")
    } else {
        let number = job.brief().name.short();
        format!(
            "What should change? {WHO_MAY_REPLY} is taken as the answer. To read the code or accept it as it is, \
             whoever runs paircode has `paircode show {number}`."
        )
    };
    format!("The work on this issue needs a decision:\n\n{items}\n{how}")
}
