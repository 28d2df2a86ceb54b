//! What a job has made, as the terminal shows it when the job ends.

use super::wording;
use crate::engine::{Call, Fate, Focus, Stage};
use crate::text;

const MOST_FILES: usize = 20;

/// Returns the job's result as paragraphs of plain text.
pub fn paragraphs(focus: &Focus) -> Vec<String> {
    let mut paragraphs = documents(focus);
    if focus
        .stages()
        .last()
        .is_none_or(|it| it.outcome().is_none())
    {
        return paragraphs;
    }
    paragraphs.extend(focus.current_pass().iter().filter_map(changed_files));
    let open = focus.ledger().with_fate(Fate::Open).map(wording::finding);
    let open = text::unescaped(&text::list(open, "\n"));
    if !open.is_empty() {
        paragraphs.push(titled("Open findings", &open));
    }
    paragraphs
}

/// Returns the answers to a question, or what alpha wrote in the last stage.
pub fn documents(focus: &Focus) -> Vec<String> {
    let Some(last) = focus.stages().last().filter(|it| it.outcome().is_some()) else {
        return vec![];
    };
    if focus.is_question() {
        return answers(focus)
            .map(|(who, answer)| titled(&who, answer))
            .collect();
    }
    let work = last.version(focus.final_version(last));
    let written = work.filter(|work| !work.text().is_empty());
    let title = format!("The result of {}", last.dir());
    Vec::from_iter(written.map(|work| titled(&title, work.text())))
}

/// Returns each agent that answered `paircode ask`, alpha first, with its answer.
pub fn answers(focus: &Focus) -> impl Iterator<Item = (String, &str)> {
    let mut calls: Vec<&Call> = focus.calls().iter().filter(|call| call.counts()).collect();
    calls.sort_by_key(|call| focus.peers().position(|peer| *peer == call.order().agent));
    calls.into_iter().map(|call| {
        let who = format!("{} ({})", call.order().agent, call.sent().cli);
        let summary = call.block().map_or("", |block| &block.summary);
        let answer = if call.reply().prose.is_empty() {
            summary
        } else {
            &call.reply().prose
        };
        (who, answer)
    })
}

fn changed_files(build: &Stage) -> Option<String> {
    let total = &build.last_checkpoint()?.total;
    let mut lines: Vec<_> = total.list.iter().take(MOST_FILES).cloned().collect();
    if total.files > lines.len() {
        lines.push(format!("and {} more", total.files - lines.len()));
    }
    let title = format!("Files changed in {}", build.dir());
    (!lines.is_empty()).then(|| titled(&title, &lines.join("\n")))
}

fn titled(title: &str, body: &str) -> String {
    format!("=== {title} ===\n\n{}", text::clean(body).trim_end())
}
