//! What a ticket does after its end: it gives its copy back, and runs the train.

use super::next::{Next, WantedOp};
use crate::engine::event::Event;
use crate::engine::ids::Time;
use crate::engine::ledger::Fate;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::WrapUpStep;

/// Adds the wrap-up to a decision that ends a ticket, or makes it ready. One that is stopped runs
/// the train too, since the tickets behind it have waited for it.
pub fn after_an_end(focus: &Focus, mut next: Next) -> Next {
    let settles = |event: &Event| matches!(event, Event::Ended { .. } | Event::Overruled { .. });
    if let Next::Decide(events) = &mut next
        && focus.is_a_ticket()
        && events.iter().any(settles)
    {
        events.insert(0, Event::WrapUpBegan);
    }
    next
}

/// Has a ticket that is held up run the train, once. The tickets behind it have waited for it.
pub fn while_held_up(focus: &Focus, next: Next) -> Next {
    let is_under_way = focus.is_a_ticket() && focus.control.end.is_none() && !focus.awaits_turn();
    let has_a_train = focus.target().is_some() && !focus.schedule.has_run_the_train;
    if is_under_way && has_a_train && focus.is_held_up() {
        next.and(vec![WantedOp::Train])
    } else {
        next
    }
}

pub fn next_step(focus: &Focus, now: Time) -> Option<Next> {
    let is_too_late = focus.choices().until.is_some_and(|until| until <= now);
    Some(match focus.schedule.wrap_up? {
        WrapUpStep::GiveCopyBack if can_do_without_its_copy(focus) => {
            Next::want(WantedOp::GiveBack)
        }
        WrapUpStep::GiveCopyBack => Next::decide(Event::CopyGivenBack),
        WrapUpStep::RunTheTrain if is_too_late || focus.target().is_none() => {
            Next::decide(Event::WrappedUp)
        }
        WrapUpStep::RunTheTrain => Next::want(WantedOp::Train),
    })
}

/// Work in mid-stage may be in no checkpoint, and a crux cites the copy's files.
fn can_do_without_its_copy(focus: &Focus) -> bool {
    let is_in_mid_work = focus.stage().is_some() && focus.alpha_has_written();
    !is_in_mid_work && focus.ledger.with_fate(Fate::Disputed).next().is_none()
}
