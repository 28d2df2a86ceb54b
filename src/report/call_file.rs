//! The file that holds a call's reply.

use super::wording;
use crate::engine::{Call, CallState, Focus, Judgement, Step};
use crate::text::{self, cell};

/// Returns the path of a call's reply. A reply that does not count is never named like a draft or a
/// review.
pub fn call_path(focus: &Focus, call: &Call) -> Option<String> {
    let (order, who) = (call.order(), call.order().agent.role());
    let dir = order
        .stage
        .and_then(|id| focus.stage_at(id))
        .map_or(String::new(), |stage| format!("{}/", stage.dir()));
    let other = |kind: &str| format!("{dir}calls/{:03}-{who}-{kind}.md", call.id().number());
    Some(match (call.state(), order.step) {
        (
            CallState::Running
            | CallState::Held
            | CallState::NeedsRepair
            | CallState::Repairing
            | CallState::Failed(_),
            _,
        )
        | (_, Step::Repair) => return None,
        (CallState::Judged(Judgement::Invalid(_)), _) if order.judges() => other("invalid"),
        (_, Step::Draft | Step::Revise) => format!("{dir}{who}-v{}.md", call.produced()?),
        (_, Step::Review) => format!(
            "{dir}reviews/round-{:02}-{who}-critiques-alpha.md",
            order.round
        ),
        (_, Step::Final) if order.judges() => format!("{dir}{who}-FINAL.md"),
        (_, Step::Final) => other("verdict"),
        (_, step) => other(&step.to_string()),
    })
}

pub(super) fn header(call: &Call) -> String {
    let plain = |value: &str| text::line(value, 100).replace("--", "-").replace('>', "");
    let (model, ok) = (
        call.sent().model.as_deref().unwrap_or("(default)"),
        call.why_invalid().is_none() || !call.order().judges(),
    );
    let partial = if call.is_partial() {
        "partial: true\n"
    } else {
        ""
    };
    format!(
        "<!--\npeer_id: {}\ncli: {}\nmodel: {}\nduration_s: {:.1}\nok: {ok}\n{partial}-->\n\n",
        call.order().agent.role(),
        plain(&call.sent().cli),
        plain(model),
        call.usage().seconds
    )
}

pub(super) fn reply_file(focus: &Focus, call: &Call) -> String {
    format!(
        "{}{}\n{}",
        header(call),
        call.reply().prose,
        block_as_prose(focus, call)
    )
}

/// Renders a call's block as Markdown for people.
pub(super) fn block_as_prose(focus: &Focus, call: &Call) -> String {
    let Some(block) = call.block() else {
        return String::new();
    };
    let indented = |text: &str| {
        text::list(text.lines().map(|line| format!("\n  {line}")), "").replace('<', "\\<")
    };
    let mut ids = vec![];
    for finding in focus.ledger().iter() {
        let first = (finding.call() == Some(call.id())).then_some(&finding.says().title);
        let seconds = finding
            .duplicates()
            .iter()
            .filter(|it| it.by.call == call.id());
        let titles = first.into_iter().chain(seconds.map(|it| &it.says.title));
        ids.extend(titles.map(|title| (title, finding)));
    }
    let findings = block.findings.iter().flatten().map(|says| {
        let id = ids
            .iter()
            .filter(|(title, _)| **title == says.title)
            .min_by_key(|(_, finding)| finding.says() != says)
            .map_or("(not new)".into(), |(_, finding)| finding.id().to_string());
        let facts = [
            ("where", Some(&says.place).filter(|place| !place.is_empty())),
            ("repro", says.repro.as_ref()),
        ];
        let facts = facts
            .iter()
            .filter_map(|(name, value)| Some(format!("\n  {name}: {}", cell((*value)?, 2000))));
        format!(
            "**{id} {}: {}**{}{}",
            says.severity,
            cell(&says.title, 200),
            indented(&says.detail),
            text::list(facts, "")
        )
    });
    let rulings = block
        .rulings
        .iter()
        .map(|ruling| format!("{} {}{}", ruling.id, ruling.ruling, indented(&ruling.why)));
    let answers = block
        .answers
        .iter()
        .flatten()
        .map(|answer| format!("{} {}{}", answer.id, answer.answer, indented(&answer.why)));
    let stated = [
        (
            "Does not count",
            call.why_invalid().unwrap_or_default().to_owned(),
        ),
        (
            "Not seen",
            if call.sent().partial {
                call.sent().cuts.join("; ")
            } else {
                String::new()
            },
        ),
        ("Checked", block.checked.clone()),
        (
            "Verdict",
            block
                .verdict
                .map(|verdict| verdict.to_string())
                .unwrap_or_default(),
        ),
        (
            "Outcome",
            block
                .outcome
                .map(|outcome| outcome.to_string())
                .unwrap_or_default(),
        ),
        ("Summary", block.summary.clone()),
        ("No change is needed", block.no_change.clone()),
        ("Next action", block.next_action.clone()),
        ("Synthesis", block.synthesis.clone()),
    ];
    let stated = stated
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}: {}", cell(&value, 8000)));
    let tasks = block.tasks.iter().map(|task| cell(task, 2000));
    let sections = [
        wording::section("Findings", findings),
        wording::section("Rulings", rulings),
        wording::section("Answers", answers),
        wording::section("Run", block.ran.iter().map(|run| cell(run, 400))),
        wording::section("Tasks", tasks),
        wording::section(
            "Unmet",
            block.unmet.iter().flatten().map(|it| cell(it, 2000)),
        ),
    ];
    if call.order().step == Step::Draft
        && !block.halts()
        && block.answers.as_ref().is_none_or(Vec::is_empty)
    {
        String::new()
    } else {
        sections.concat() + &wording::section("In short", stated)
    }
}
