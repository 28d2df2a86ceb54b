//! Has alpha size the topic, which picks the flow.

use super::next::Next;
use super::turns::alpha_turn;
use crate::engine::agents::call::Step;
use crate::engine::event::Event;
use crate::engine::ids::Time;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::size::Size;
use crate::engine::words::Word;

pub fn route(focus: &Focus, now: Time) -> Next {
    let block = match alpha_turn(focus, focus.flow.route_from, Step::Route, vec![], now) {
        Ok(call) => call.block().cloned().unwrap_or_default(),
        Err(next) => return next,
    };
    // A question has no size, whatever alpha says.
    let is_a_change = block.flow.is_empty() || block.flow.contains(&StageKind::Execute);
    let size = block.size.filter(|_| is_a_change);
    let mut flow = match size {
        Some(Size::Trivial | Size::Small) => vec![StageKind::Execute],
        None if !block.flow.is_empty() => block.flow,
        Some(Size::Large) | None => StageKind::ALL.to_vec(),
    };
    flow.retain(|stage| focus.settings.roster.can_run(*stage));
    if flow.is_empty() {
        flow.push(StageKind::Plan);
    }
    Next::decide(Event::Routed {
        flow,
        size,
        questions: block.questions,
    })
}
