//! A pull request's description, for a teammate who has never heard of paircode.

mod template;

use self::template::Topic;
pub use self::template::{DescriptionPiece, TEMPLATE_FOLDERS, is_a_template};
use super::view::{JobView, LineKind, markdown};
use crate::engine::Focus;
use crate::text::{self, cell_with_code};

/// Returns the description, laid into the repository's template if there is one.
pub fn description(focus: &Focus, view: &JobView, template: Option<&str>) -> Vec<DescriptionPiece> {
    let parts = [
        (Topic::What, what(focus, view)),
        (Topic::Why, why(focus, view)),
        (Topic::Attention, attention(focus, view)),
        (Topic::Testing, testing(focus, view)),
    ];
    template::fill(template.unwrap_or_default(), &parts)
}

fn paragraphs<'a>(all: impl Iterator<Item = &'a str>) -> String {
    let escaped = all.map(|it| cell_with_code(it, 2400));
    let no_headings = escaped.map(|it| {
        if it.starts_with(['#', '~']) {
            format!("\\{it}")
        } else {
            it
        }
    });
    text::list(no_headings.filter(|it| !it.is_empty()), "\n\n")
}

/// Returns the body of the commit message, and alpha's summaries.
fn what(focus: &Focus, view: &JobView) -> String {
    let message = focus.message_for_landing();
    let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
    let summary = view.lines_of(LineKind::Done).map(|it| it.text.as_str());
    let mut said: Vec<_> = body
        .split("\n\n")
        .filter(|it| !it.trim().is_empty())
        .collect();
    said.extend(summary);
    if said.is_empty() {
        said.push(subject);
    }
    paragraphs(said.into_iter())
}

fn why(focus: &Focus, view: &JobView) -> String {
    let ticket = paragraphs(focus.topic().split("\n\n").take(12));
    let title = focus
        .brief()
        .issue
        .as_ref()
        .map(|_| cell_with_code(&view.title, 200));
    let request = title.unwrap_or(ticket);
    format!("The request was:\n\n> {}", request.replace('\n', "\n> "))
}

fn attention(focus: &Focus, view: &JobView) -> String {
    let mut items = String::new();
    if !focus.agreed() {
        items += "- **The automated review has not approved this change.**\n";
    }
    for line in &view.account {
        match line.kind {
            LineKind::Hold => items += &markdown::item(&line.text, line),
            LineKind::Assumed
            | LineKind::Question
            | LineKind::Dispute
            | LineKind::Finding
            | LineKind::Decided => {
                items += &markdown::item(&line.labelled(), line);
            }
            _ => {}
        }
    }
    if items.is_empty() {
        return "The automated checks and review left nothing open.".into();
    }
    items.trim_end().into()
}

fn testing(focus: &Focus, view: &JobView) -> String {
    let evidence = view.lines_of(LineKind::Evidence).map(|it| it.text.as_str());
    let writing = focus
        .calls()
        .iter()
        .rfind(|call| call.order().agent.is_alpha());
    let writer = writing.map_or(String::new(), |call| format!(" ({})", call.sent().cli));
    let origin =
        format!("An AI model{writer} wrote this change, and its reviewers are AI models too.");
    paragraphs(evidence.chain([origin.as_str()]))
}
