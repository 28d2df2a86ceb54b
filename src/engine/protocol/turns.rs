//! Whose turn it is, and what to do while an agent is unavailable or its calls are running.

use chrono::TimeDelta;

use super::next::{Next, WantedOp};
use crate::engine::agents::availability::{Unavailability, UnavailableReason};
use crate::engine::agents::call::{Call, CallOrder, CallState, Step};
use crate::engine::agents::replies;
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, CallId, FindingId, Time, VersionId};
use crate::engine::op::SnapshotReason;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{End, Wait};
use crate::engine::state::stage::{Phase, Stage};

/// Without autopilot, a job still waits out a limit that is this short.
const SHORT_WAIT: TimeDelta = TimeDelta::minutes(2);
/// How long a snapshot of the tree is trusted. It can expire while a call waits for its account.
const LOOK_HOLDS: TimeDelta = TimeDelta::minutes(1);

/// Where an agent stands with one step.
pub enum Turn<'a> {
    Due,
    Busy,
    Done(&'a Call),
    Failed(&'a Call),
}

impl<'a> Turn<'a> {
    pub fn after(last: Option<&'a Call>) -> Self {
        let Some(call) = last else { return Turn::Due };
        match &call.state {
            CallState::Running | CallState::NeedsRepair | CallState::Repairing => Turn::Busy,
            CallState::Failed(failure) if failure.keeps_turn() => Turn::Due,
            CallState::Failed(_) => Turn::Failed(call),
            CallState::Held | CallState::Judged(_) => Turn::Done(call),
        }
    }

    /// The agent's turn among the calls from `from` on. Alpha and its fallback share theirs.
    pub fn of(focus: &'a Focus, from: CallId, agent: &AgentId, step: Step) -> Self {
        let is_this_turn =
            |call: &&Call| call.order.step == step && call.order.agent.role() == agent.role();
        Self::after(focus.calls_from(from).iter().rfind(is_this_turn))
    }
}

/// Returns the order for a call at the focus's current stage, round, version and task.
pub fn order(focus: &Focus, agent: &AgentId, step: Step, findings: Vec<FindingId>) -> CallOrder {
    let stage = focus.stages.last();
    let edits = agent.is_alpha() && matches!(step, Step::Draft | Step::Revise);
    CallOrder {
        agent: agent.clone(),
        step,
        stage: stage.map(|stage| stage.id),
        round: match step {
            Step::Draft | Step::Route | Step::Split => 0,
            _ => stage.map_or(0, |stage| stage.round).max(1),
        },
        version: stage.map_or(VersionId::BASE, Stage::latest),
        task: stage.and_then(|stage| stage.series.task),
        findings,
        repairs: None,
        writes: edits && stage.is_some_and(Stage::executes),
        cold: step == Step::Draft && stage.is_some_and(|stage| stage.phase == Phase::Draft),
    }
}

/// Alpha's finished call for a step, or what to do to get one: call, wait, try again or give up.
pub fn alpha_turn(
    focus: &Focus,
    from: CallId,
    step: Step,
    findings: Vec<FindingId>,
    now: Time,
) -> Result<&Call, Next> {
    let failed_at = match Turn::of(focus, from, &AgentId::alpha(), step) {
        Turn::Done(call) => return Ok(call),
        Turn::Busy => return Err(Next::IDLE),
        Turn::Due => None,
        Turn::Failed(call) => call.ended,
    };
    let Some(alpha) = focus.acting_alpha() else {
        return Err(without_alpha(focus));
    };
    let pause = TimeDelta::seconds(focus.availability(alpha).strikes.into());
    if let Some(again) = failed_at.map(|at| at + pause)
        && again > now
    {
        return Err(Next::want(WantedOp::Wake(again)));
    }
    let order = order(focus, alpha, step, findings);
    if order.writes && !tree_is_known(focus, now) {
        return Err(Next::want(WantedOp::Look(SnapshotReason::BeforeWriting)));
    }
    Err(Next::want(WantedOp::Call(order)))
}

pub fn tree_is_known(focus: &Focus, now: Time) -> bool {
    focus
        .tree_seen
        .as_ref()
        .is_some_and(|seen| now - seen.at <= LOOK_HOLDS)
}

fn without_alpha(focus: &Focus) -> Next {
    if let Some(wait) = wait_for(focus, focus.settings.roster.alphas().map(|alpha| &alpha.id)) {
        return wait;
    }
    if anything_runs(focus) {
        return Next::IDLE;
    }
    let why = focus
        .availability(&AgentId::alpha())
        .last_failure
        .unwrap_or_default();
    Next::decide(Event::Ended {
        end: End::Failed(format!("alpha keeps failing: {why}")),
        caveats: vec![],
    })
}

pub fn anything_runs(focus: &Focus) -> bool {
    focus.running().next().is_some() || focus.checks.running.is_some()
}

/// What becomes of the calls in flight when the job moves on for good.
#[derive(Clone, Copy, PartialEq)]
pub enum InFlight {
    Await,
    End,
}

/// Returns the next step in settling all calls, or `None` once all are settled. A reply that awaits
/// its repair is taken as it is.
pub fn settle_all(focus: &Focus, in_flight: InFlight) -> Option<Next> {
    if anything_runs(focus) {
        return Some(if in_flight == InFlight::End {
            Next::EndAll
        } else {
            Next::IDLE
        });
    }
    let unrepaired = focus.unsettled_calls().next()?;
    Some(Next::Decide(replies::skip_repair(focus, unrepaired)))
}

/// Waits for the first of these agents to come back. `None` if none of them is expected back.
pub fn wait_for<'a>(focus: &Focus, agents: impl Iterator<Item = &'a AgentId>) -> Option<Next> {
    let outs = agents.filter_map(|agent| Some((agent, temporary_absence(focus, agent)?)));
    let (agent, out) = outs.min_by_key(|(_, out)| out.until.unwrap_or(Time::MAX_UTC))?;
    let why = match out.why {
        UnavailableReason::Quota => format!("{agent} is out of quota"),
        UnavailableReason::RateLimit => format!("{agent} is rate-limited or unreachable"),
        UnavailableReason::Error => format!("{agent} keeps reporting an error ({})", out.detail),
        UnavailableReason::Budget => format!("{agent} has used its daily budget"),
        UnavailableReason::Reserve => format!("{agent} has only its reserve of quota left"),
        UnavailableReason::ExtraUsage => format!("{agent} would be billed for extra usage"),
        UnavailableReason::Login => format!("{agent} is not logged in ({})", out.detail),
    };
    let is_waited_out =
        |until: &Time| focus.choices().autopilot() || *until - out.since <= SHORT_WAIT;
    let wait = Wait {
        why,
        until: out.until.filter(is_waited_out),
    };
    if focus.control.wait.as_ref() != Some(&wait) {
        return Some(Next::decide(Event::Waiting { wait: Some(wait) }));
    }
    Some(Next::Run(
        wait.until.map(WantedOp::Wake).into_iter().collect(),
    ))
}

/// Returns why the agent is unavailable, if it is on the roster and will be back when its limit
/// resets or the user logs in.
pub fn temporary_absence<'a>(focus: &'a Focus, agent: &AgentId) -> Option<&'a Unavailability> {
    focus.settings.roster.get(agent)?;
    let availability = focus.agents.availabilities.get(agent)?;
    if availability.has_failed_too_often() {
        None
    } else {
        availability.out.as_ref()
    }
}
