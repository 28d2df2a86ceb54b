//! What a job does next, above the level of a stage: stopping, gates, limits, repairs and the order
//! of stages.

use std::collections::BTreeSet;

use super::cruxes::{self, CallPermission};
use super::ending::{self, CutReason};
use super::limits::{self, LimitStatus};
use super::next::{Next, WantedOp};
use super::rounds::gate;
use super::turns::{anything_runs, temporary_absence, wait_for};
use super::{baseline, phases, sizing, wrap_up};
use crate::engine::agents::availability::Availability;
use crate::engine::agents::call::{Call, CallOrder, CallState, Step};
use crate::engine::agents::replies::{change_availability, skip_repair};
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, Time};
use crate::engine::settings::choices::{GateMode, StageKind};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Delay, End, Limit, StartCondition};
use crate::engine::state::size::Scrutiny;
use crate::engine::state::stage::Outcome;

pub fn next(focus: &Focus, now: Time) -> Next {
    let next = wrap_up::after_an_end(focus, unless_stopped(focus, now));
    let mut next = wrap_up::while_held_up(focus, next);
    if let Next::Run(wants) = &mut next {
        // An agent has one sandbox and one temporary folder, and so one call at a time.
        let is_free = |agent: &AgentId| focus.running().all(|call| call.order.agent != *agent);
        let mut called = BTreeSet::new();
        wants.retain(|want| match want {
            WantedOp::Call(order) => is_free(&order.agent) && called.insert(order.agent.clone()),
            _ => true,
        });
    }
    next
}

fn unless_stopped(focus: &Focus, now: Time) -> Next {
    if focus.control.stopping {
        let command = if focus.is_dropped() { "drop" } else { "stop" };
        let end = End::Stopped(format!("stopped by `paircode {command}`"));
        return if anything_runs(focus) {
            Next::EndAll
        } else {
            Next::decide(Event::Ended {
                end,
                caveats: vec![],
            })
        };
    }
    match &focus.control.trouble {
        Some(trouble) if trouble.retry_at <= now => Next::decide(Event::Troubled { trouble: None }),
        // Any op could fail again at once. What needs none goes on, so that a deadline is kept.
        Some(_) => match untroubled(focus, now) {
            next @ Next::Run(_) => {
                next.only(|want| matches!(want, WantedOp::OpenDrafts(_) | WantedOp::DrawCrux(..)))
            }
            decision_or_end => decision_or_end,
        },
        None => untroubled(focus, now),
    }
}

fn untroubled(focus: &Focus, now: Time) -> Next {
    if focus.merge_back_spec().is_some() {
        return merge_back(focus, now);
    }
    if let Some(stage) = focus.stage()
        && focus.control.sealing
    {
        return ending::cut_short(focus, stage, CutReason::Seal, now);
    }
    if focus.control.end.is_some() {
        return after_the_end(focus, now);
    }
    let reached = limits::reached(focus, now);
    let next = match (reached, focus.control.limit_reached, focus.stage()) {
        (Some(reached), None, _) => Next::decide(Event::WindingUp {
            limit: reached.limit(),
        }),
        (Some(reached @ (LimitStatus::Spent(_) | LimitStatus::PastDeadline)), _, Some(stage)) => {
            ending::cut_short(focus, stage, CutReason::Limit(reached), now)
        }
        (_, Some(limit), None) => wound_up(focus, reached.unwrap_or(LimitStatus::Near(limit)), now),
        _ if is_held(focus) && !is_sized_in_line(focus) => while_held(focus, now),
        _ => advance(focus, now),
    };
    next.and(
        focus
            .control
            .gates_to_write
            .values()
            .cloned()
            .map(WantedOp::WriteGate)
            .collect(),
    )
}

/// Merges a finished change back. No gate or limit stops that, unless git hangs past the deadline.
fn merge_back(focus: &Focus, now: Time) -> Next {
    if limits::end_of_merge_back(focus).is_none_or(|end| now < end) {
        return Next::want(WantedOp::MergeBack);
    }
    let why = "the deadline passed before its change was merged into your checkout";
    Next::decide(Event::Ended {
        end: End::Stopped(why.into()),
        caveats: vec![],
    })
}

fn is_held(focus: &Focus) -> bool {
    let gated = !focus.control.gates.is_empty() || !focus.control.gates_to_write.is_empty();
    let waits = focus.waits_for_resume() || focus.awaits_turn();
    gated || waits || focus.control.delay.is_some() || focus.control.trouble.is_some()
}

/// Returns whether a ticket that has not begun is to be sized now.
fn is_sized_in_line(focus: &Focus) -> bool {
    let waits_for_that = focus.control.delay == Some(Delay::Turn(StartCondition::Size));
    waits_for_that
        && focus.awaits_size()
        && focus.control.gates.is_empty()
        && focus.control.trouble.is_none()
}

/// Returns what a held job does. Calls in flight finish. Drafts are opened once all are in, so that
/// the user can read them.
fn while_held(focus: &Focus, now: Time) -> Next {
    match focus.stage() {
        Some(stage) => {
            phases::advance(focus, stage, now).only(|want| matches!(want, WantedOp::OpenDrafts(_)))
        }
        None => Next::IDLE,
    }
}

/// Returns what a job does after its end. It makes calls only for a crux that the user has
/// clarified since.
fn after_the_end(focus: &Focus, now: Time) -> Next {
    if !focus.control.clarifying && anything_runs(focus) {
        return Next::EndAll;
    }
    if let Some(overruled) = focus.overruling() {
        return Next::decide(overruled);
    }
    if let Some(next) = wrap_up::next_step(focus, now) {
        return next;
    }
    let mut undrawn = cruxes::undrawn(focus);
    let clarified = undrawn.find(|finding| {
        finding
            .crux
            .as_ref()
            .is_some_and(|crux| !crux.clarified.is_empty())
    });
    match clarified {
        Some(finding) if focus.control.clarifying => rejoin(focus, now)
            .unwrap_or_else(|| cruxes::advance(focus, finding, CallPermission::Allowed)),
        Some(finding) => cruxes::advance(focus, finding, CallPermission::Forbidden),
        None => Next::IDLE,
    }
}

fn wound_up(focus: &Focus, reached: LimitStatus, now: Time) -> Next {
    let end = match reached.limit() {
        _ if flow_is_over(focus) => End::Done,
        Limit::Deadline => End::Stopped("it reached its deadline before all stages had run".into()),
        Limit::Budget => End::Stopped("its budget was spent before the flow was over".into()),
    };
    ending::end_job(focus, end, Some(reached), now)
}

fn advance(focus: &Focus, now: Time) -> Next {
    if let Some(at) = focus
        .schedule
        .began
        .as_ref()
        .and_then(|began| began.from.clone())
        && focus.awaits_worktree()
    {
        return Next::want(WantedOp::Branch { at, lay_on: None });
    }
    if focus.awaits_copy() {
        // What an earlier release started in the checkout must end first.
        let is_quiet = !anything_runs(focus);
        return if is_quiet {
            Next::want(WantedOp::CopyIn)
        } else {
            Next::IDLE
        };
    }
    if let Some(rejoined) = rejoin(focus, now) {
        return rejoined;
    }
    let mut repairs = vec![];
    let mut awaited = vec![];
    for broken in focus
        .unsettled_calls()
        .filter(|call| call.state == CallState::NeedsRepair)
    {
        let author = &broken.order.agent;
        match repairer(focus, broken) {
            Some(agent) => repairs.push(WantedOp::Call(repair_order(agent, broken))),
            // The reply has been paid for and may hold an objection, so its author is waited for.
            None if temporary_absence(focus, author).is_some() => awaited.push(author),
            None => return Next::Decide(skip_repair(focus, broken)),
        }
    }
    let main = match focus.stage() {
        Some(stage) => phases::advance(focus, stage, now),
        None => between_stages(focus, now),
    };
    let mut next = main.and(repairs);
    if next == Next::IDLE && !anything_runs(focus) {
        next = wait_for(focus, awaited.into_iter()).unwrap_or(Next::IDLE);
    }
    if focus.control.wait.is_some() && !waits(&next) {
        return Next::decide(Event::Waiting { wait: None });
    }
    next
}

fn waits(next: &Next) -> bool {
    match next {
        Next::Decide(events) => matches!(events.as_slice(), [Event::Waiting { .. }]),
        Next::Run(wants) => wants.iter().any(|want| matches!(want, WantedOp::Wake(_))),
        Next::EndAll => false,
    }
}

fn repairer<'a>(focus: &'a Focus, broken: &'a Call) -> Option<&'a AgentId> {
    let author = &broken.order.agent;
    if focus.available(author) {
        Some(author)
    } else if author.is_alpha() {
        focus.acting_alpha()
    } else {
        None
    }
}

fn repair_order(agent: &AgentId, broken: &Call) -> CallOrder {
    CallOrder {
        agent: agent.clone(),
        step: Step::Repair,
        repairs: Some(broken.id),
        writes: false,
        ..broken.order.clone()
    }
}

fn rejoin(focus: &Focus, now: Time) -> Option<Next> {
    let is_back = |availability: &Availability| {
        availability
            .out
            .as_ref()
            .and_then(|out| out.until)
            .is_some_and(|until| until <= now)
    };
    let (agent, _) = focus
        .agents
        .availabilities
        .iter()
        .find(|(_, availability)| is_back(availability))?;
    Some(Next::decide(Event::Rejoined {
        agent: agent.clone(),
    }))
}

fn flow_is_over(focus: &Focus) -> bool {
    let blocked = focus
        .current_pass()
        .last()
        .is_some_and(|stage| stage.outcome == Some(Outcome::Blocked));
    blocked
        || focus
            .remaining()
            .is_some_and(|remaining| remaining.is_empty())
}

/// Sends what a closing `ask` found unmet back to `execute`, once. A build that was not agreed is
/// not reopened, since it has had all its rounds.
fn reopen_build(focus: &Focus) -> Option<Event> {
    let build = focus
        .current_pass()
        .iter()
        .rfind(|stage| stage.executes())?;
    let last = focus.current_pass().last()?;
    let is_closed = last.kind == StageKind::Ask && last.outcome != Some(Outcome::Blocked);
    let lacks_something = !focus.unmet_after(focus.current_pass()).is_empty();
    if focus.flow.has_reopened || build.approval.is_none() || !is_closed || !lacks_something {
        return None;
    }
    let mut stages = vec![StageKind::Execute, StageKind::Ask];
    stages.extend(focus.remaining()?);
    Some(Event::BuildReopened { stages })
}

/// Gives alpha the words that came while its change was being reviewed. An approval by peers who
/// saw them does not carry them out.
fn pass_steering_on(focus: &Focus) -> Option<Event> {
    let build = focus
        .current_pass()
        .last()
        .filter(|it| it.approval.is_some())?;
    let is_passed_on = focus.flow.steering_passed_on_by == Some(build.id);
    if is_passed_on || focus.steering_missed_by(build).next().is_none() {
        return None;
    }
    let mut stages = vec![StageKind::Execute];
    stages.extend(focus.remaining()?);
    Some(Event::SteeringPassedOn { stages })
}

fn between_stages(focus: &Focus, now: Time) -> Next {
    if let Some(reopened) = pass_steering_on(focus).or_else(|| reopen_build(focus)) {
        return Next::decide(reopened);
    }
    if flow_is_over(focus) {
        return ending::end_job(focus, End::Done, None, now);
    }
    let remaining = focus.remaining().unwrap_or_default();
    let Some(&stage) = remaining.first() else {
        return sizing::route(focus, now);
    };
    // An edit of the flow may have made a trial needless while it runs.
    if focus.checks.running.is_some() {
        return Next::IDLE;
    }
    if let Some(next) = baseline::before_stage(focus, &remaining) {
        return next;
    }
    if let Some(last) = focus.current_pass().last()
        && matches!(
            focus.choices().gate,
            Some(GateMode::BetweenStages | GateMode::Always)
        )
        && let Some(gate) = gate(
            focus,
            &format!("after-{}", last.dir),
            format!("{} is over; {stage} is next", last.dir),
        )
    {
        return gate;
    }
    let mut events = vec![Event::StageStarted { stage }];
    let scrutiny = focus.scrutiny_of_next_build();
    if stage == StageKind::Execute && scrutiny != Scrutiny::Full {
        events.push(Event::ScrutinySet { scrutiny });
    }
    for id in focus.agents.availabilities.keys() {
        let model_in = |stage| Some(focus.settings.roster.get(id)?.in_stage(stage).options.model);
        let last = focus.stages.last().map(|last| last.kind);
        let changes_model = model_in(last) != model_in(Some(stage));
        events.extend(change_availability(focus, id, |before| {
            let before = before.allow_one_more_try();
            if changes_model {
                before.with_another_model()
            } else {
                before
            }
        }));
    }
    Next::Decide(events)
}
