//! How a series of rounds ends, how a stage is cut short, and how a job ends.

use super::cruxes::{self, CallPermission};
use super::limits::LimitStatus;
use super::next::{Next, WantedOp};
use super::turns::{InFlight, settle_all, tree_is_known};
use crate::engine::agents::availability::Availability;
use crate::engine::agents::call::Call;
use crate::engine::agents::replies::change_all_availabilities;
use crate::engine::event::Event;
use crate::engine::ids::Time;
use crate::engine::ledger::Fate;
use crate::engine::op::SnapshotReason;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Caveat, End, Limit, Steering};
use crate::engine::state::stage::{Ending, Origin, Outcome, Phase, Stage};
use crate::engine::verdict::evidence;
use crate::text;

/// Moves on to the next task, to the review of the whole change, or to the end of the stage.
pub fn end_series(focus: &Focus, stage: &Stage, ending: Ending) -> Next {
    let mut events = vec![Event::SeriesEnded { ending }];
    // Nothing sound can be built on a task that broke the tests.
    let goes_on = !matches!(ending, Ending::Red | Ending::WoundUp);
    let phase = match stage.series.task {
        Some(task) if goes_on => {
            events.extend(change_all_availabilities(
                focus,
                Availability::allow_one_more_try,
            ));
            if stage.task(task.next()).is_some() {
                // The last task gets no review of its own, since that of the whole follows at once.
                if ending == Ending::Built && focus.choices().review_rounds(stage.kind) > 0 {
                    events.push(Event::TaskHandedOver);
                }
                events.push(Event::SeriesStarted {
                    task: Some(task.next()),
                });
                Phase::Build
            } else {
                events.push(Event::SeriesStarted { task: None });
                Phase::Check
            }
        }
        _ => {
            events.push(Event::RoundsOver { ending });
            let needs_no_finals = matches!(ending, Ending::Red | Ending::NoReview | Ending::NoWork);
            if needs_no_finals {
                Phase::Verdict
            } else {
                Phase::Finals
            }
        }
    };
    events.push(Event::Entered { phase });
    Next::Decide(events)
}

pub fn open_drafts(focus: &Focus, stage: &Stage) -> Option<Next> {
    let calls = focus.stage_calls(stage).iter();
    let held: Vec<_> = calls
        .filter(|call| call.is_held())
        .map(|call| call.id)
        .collect();
    if held.is_empty() {
        None
    } else {
        Some(Next::want(WantedOp::OpenDrafts(held)))
    }
}

/// Returns the events that make a version of whatever is in the tree.
pub fn take_what_is_there() -> Next {
    Next::Decide(vec![
        Event::VersionAdded {
            origin: Origin::Found,
        },
        Event::Entered {
            phase: Phase::Check,
        },
    ])
}

/// Asks for a snapshot, if the stage could be agreed and the tree may have changed since the last
/// one.
pub fn look_before_verdict(focus: &Focus, stage: &Stage, now: Time) -> Option<Next> {
    let could_be_agreed =
        stage.ending == Some(Ending::Converged) && focus.is_reviewed(stage, stage.latest());
    let due = stage.executes() && could_be_agreed && !tree_is_known(focus, now);
    due.then(|| Next::want(WantedOp::Look(SnapshotReason::BeforeVerdict)))
}

/// Why a stage ends with no further call.
#[derive(Clone, Copy, PartialEq)]
pub enum CutReason {
    Seal,
    Limit(LimitStatus),
}

/// Ends the stage with no further call, and keeps what there is.
pub fn cut_short(focus: &Focus, stage: &Stage, cut: CutReason, now: Time) -> Next {
    // A budget stops new calls, but those in flight are paid for already.
    let in_flight = if cut == CutReason::Limit(LimitStatus::Spent(Limit::Budget)) {
        InFlight::Await
    } else {
        InFlight::End
    };
    if let Some(next) = settle_all(focus, in_flight).or_else(|| open_drafts(focus, stage)) {
        return next;
    }
    if stage.interrupted {
        return take_what_is_there();
    }
    let may_look = cut != CutReason::Limit(LimitStatus::PastDeadline);
    if may_look
        && stage.executes()
        && stage
            .latest_version()
            .is_some_and(|work| work.checkpoint.is_none())
    {
        return Next::want(WantedOp::Look(SnapshotReason::NewVersion));
    }
    if cut != CutReason::Seal && stage.ending.is_none() {
        return end_series(focus, stage, Ending::WoundUp);
    }
    if let Some(next) = cruxes::pending(focus, CallPermission::Forbidden) {
        return next;
    }
    if cut == CutReason::Seal {
        return Next::decide(Event::StageEnded {
            outcome: Outcome::Sealed,
            approval: None,
            shortfall: None,
        });
    }
    match look_before_verdict(focus, stage, now) {
        Some(look) if may_look => look,
        _ => Next::decide(evidence::stage_ended(focus, stage)),
    }
}

/// Ends a job whose flow is over, or whose time or budget is.
pub fn end_job(focus: &Focus, end: End, reached: Option<LimitStatus>, now: Time) -> Next {
    let pending = match reached {
        None => cruxes::pending(focus, CallPermission::Allowed)
            .or_else(|| settle_all(focus, InFlight::End)),
        Some(_) => settle_all(focus, InFlight::End)
            .or_else(|| cruxes::pending(focus, CallPermission::Forbidden)),
    };
    if let Some(next) = pending {
        return next;
    }
    let mut caveats = vec![];
    if end == End::Done {
        caveats = caveats_about_the_work(focus);
        let built = focus.current_pass().iter().rfind(|stage| stage.executes());
        match &focus.moved_later {
            Some(files) => caveats.push(Caveat::TreeMoved(files.clone())),
            // Its change has gone to the checkout, where every edit is the user's.
            None if focus.is_plain() => {}
            None if built.is_none_or(|built| built.approval.is_none())
                || tree_is_known(focus, now) => {}
            None if reached == Some(LimitStatus::PastDeadline) => caveats.push(Caveat::TreeUnseen),
            None => return Next::want(WantedOp::Look(SnapshotReason::BeforeEnd)),
        }
    }
    let holds = if end == End::Done {
        focus.find_holds()
    } else {
        vec![]
    };
    let found = (!holds.is_empty()).then_some(Event::HoldsFound { holds });
    Next::Decide(
        found
            .into_iter()
            .chain([Event::Ended { end, caveats }])
            .collect(),
    )
}

fn caveats_about_the_work(focus: &Focus) -> Vec<Caveat> {
    let unheard = focus
        .control
        .steering
        .iter()
        .filter(|steering| !was_heard(focus, steering));
    let mut caveats: Vec<_> = unheard
        .map(|steering| Caveat::LateSteering(text::line(&steering.text, 200)))
        .collect();
    let earlier = focus
        .stages_that_fell_short()
        .filter(|stage| stage.id < focus.flow.pass_from);
    caveats.extend(earlier.map(|stage| Caveat::EarlierStage(stage.id)));
    let mut open = focus.ledger.with_fate(Fate::Open);
    // A stage that fell short has a caveat of its own, which covers its findings.
    let none_fell_short = focus.stages_that_fell_short().next().is_none();
    if none_fell_short
        && let Some(finding) =
            open.find(|finding| finding.serious() && finding.raised.stage < focus.flow.pass_from)
    {
        caveats.push(Caveat::OpenFinding(finding.id));
    }
    let unmet = focus.unmet_after(&focus.stages);
    if !unmet.is_empty() {
        caveats.push(Caveat::Unmet(unmet));
    }
    if focus.current_pass().is_empty() {
        caveats.push(Caveat::NothingRan);
    }
    caveats
}

fn was_heard(focus: &Focus, steering: &Steering) -> bool {
    let last = focus.stages.last();
    let alpha_missed_it =
        last.is_some_and(|it| focus.steering_missed_by(it).any(|it| it == steering));
    let mut later = focus.calls_from(steering.from_call).iter();
    !alpha_missed_it && later.any(Call::could_affect_the_work)
}
