//! The name and the opening comment of the file that holds a call's reply.

use crate::engine::{Call, CallState, Focus, Judgement, Step};
use crate::text;

/// Where a call's reply is kept. One that does not count never has the name of a draft or a review.
pub fn call_path(focus: &Focus, call: &Call) -> Option<String> {
    let (order, who) = (&call.order, call.order.agent.role());
    let dir = order
        .stage
        .and_then(|id| focus.stage_at(id))
        .map_or(String::new(), |stage| format!("{}/", stage.dir));
    let other = |kind: &str| format!("{dir}calls/{:03}-{who}-{kind}.md", call.id.number());
    Some(match (&call.state, order.step) {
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
        (_, Step::Draft | Step::Revise) => format!("{dir}{who}-v{}.md", call.produced?),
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
        call.sent.model.as_deref().unwrap_or("(default)"),
        call.why_invalid().is_none() || !call.order.judges(),
    );
    let partial = if call.is_partial() {
        "partial: true\n"
    } else {
        ""
    };
    format!(
        "<!--\npeer_id: {}\ncli: {}\nmodel: {}\nduration_s: {:.1}\nok: {ok}\n{partial}-->\n\n",
        call.order.agent.role(),
        plain(&call.sent.cli),
        plain(model),
        call.usage.seconds
    )
}
