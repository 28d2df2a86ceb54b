//! What a job does next, above the level of a stage: stopping, gates, limits, waits and the order of stages.

use chrono::TimeDelta;

use super::{
    Absence, AgentId, Call, CallId, CallState, Check, End, Event, FindingId, Focus, GateMode, Limit, Order,
    Out, Outcome, Phase, StageKind, Step, Synthesis, Time, Wait, Word, crux, rounds,
};

/// Without autopilot, a job still waits out a limit that is this short.
const SHORT_WAIT: TimeDelta = TimeDelta::minutes(2);
/// What the program needs before a deadline to end calls and write its files.
const CLOSING_TIME: TimeDelta = TimeDelta::seconds(3);

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A decision of the engine's own: append it to the log.
    Record(Event),
    Call(Order),
    Cancel(CallId),
    /// Fetch these held drafts, and record `DraftsOpened`.
    OpenDrafts(Vec<CallId>),
    Checkpoint,
    Check(Check),
    CancelCheck,
    /// Write a gate file of this name, and record `GateAsked`.
    Gate {
        name: String,
        why: String,
    },
    /// Add the cited files' hashes, and record `CruxDrawn`.
    DrawCrux(FindingId, Synthesis),
    WakeAt(Time),
}

pub(super) fn record(event: Event) -> Vec<Action> {
    vec![Action::Record(event)]
}

/// What the daemon should do now. The same state and time give the same actions.
pub fn next(focus: &Focus, now: Time) -> Vec<Action> {
    if focus.sealing {
        return rounds::cut_short(focus, true, Some(Outcome::Sealed));
    }
    if focus.stopping {
        let end = End::Stopped("stopped by `paircode stop`".into());
        return wait_for_calls(focus, true, false).unwrap_or_else(|| record(Event::Ended { end }));
    }
    if focus.end.is_some() {
        return rejoin(focus, now).or_else(|| crux::pending(focus, true)).unwrap_or_default();
    }
    let (limit, alarm) = limit(focus, now);
    let mut actions = match limit {
        Some((limit, _)) if focus.winding.is_none() => return record(Event::WindingUp { limit }),
        Some((limit, true)) if focus.stage().is_some() => {
            rounds::cut_short(focus, limit == Limit::Deadline, None)
        }
        _ => advance(focus, now),
    };
    actions.extend(alarm.map(Action::WakeAt));
    actions
}

fn advance(focus: &Focus, now: Time) -> Vec<Action> {
    let held = !focus.gates.is_empty() || focus.hold.is_some() || focus.parked();
    if held && !(focus.winding.is_some() && focus.stage().is_none()) {
        let opening = |action: &Action| matches!(action, Action::OpenDrafts(_));
        return rounds::advance(focus, now).into_iter().filter(opening).collect();
    }
    if let Some(actions) = rejoin(focus, now) {
        return actions;
    }
    let mut actions = vec![];
    for call in focus.unsettled.iter().filter_map(|id| focus.calls.get(*id)) {
        if call.state != CallState::NeedsRepair {
            continue;
        }
        if !focus.available(&call.order.agent) {
            return record(Event::RepairSkipped { call: call.id });
        }
        let order = Order { step: Step::Repair, repairs: Some(call.id), writes: false, ..call.order.clone() };
        actions.push(Action::Call(order));
    }
    let main = if focus.stage().is_some() { rounds::advance(focus, now) } else { between_stages(focus, now) };
    let waits = |action: &Action| matches!(action, Action::WakeAt(_) | Action::Record(Event::Waiting { .. }));
    if focus.wait.is_some() && !main.iter().any(waits) {
        return record(Event::Waiting { wait: None });
    }
    actions.extend(main);
    actions
}

fn between_stages(focus: &Focus, now: Time) -> Vec<Action> {
    let last = focus.stages.get(focus.pass_from..).and_then(<[_]>::last);
    let remaining = focus.remaining();
    let over = last.is_some_and(|stage| stage.outcome == Some(Outcome::Blocked))
        || remaining.as_ref().is_some_and(Vec::is_empty);
    if over || focus.winding.is_some() {
        let end = match focus.winding.filter(|_| !over) {
            Some(Limit::Deadline) => End::Stopped("its time was up before the flow was over".into()),
            Some(Limit::Budget) => End::Stopped("its budget was spent before the flow was over".into()),
            None => End::Done,
        };
        return crux::pending(focus, focus.winding.is_none())
            .or_else(|| wait_for_calls(focus, true, true))
            .unwrap_or_else(|| record(Event::Ended { end }));
    }
    let Some(&stage) = remaining.as_deref().and_then(<[_]>::first) else { return route(focus, now) };
    if let Some(last) = last
        && matches!(focus.choices().gate, Some(GateMode::BetweenStages | GateMode::Always))
        && let Some(gate) =
            gate(focus, &format!("after-{}", last.dir), format!("{} is over; {stage} is next", last.dir))
    {
        return gate;
    }
    record(Event::StageStarted { stage })
}

fn route(focus: &Focus, now: Time) -> Vec<Action> {
    let picked = match alpha_turn(focus, 0, Step::Route, now, |ask| ask) {
        Ok(call) => call.block().map(|block| block.flow.clone()).unwrap_or_default(),
        Err(actions) => return actions,
    };
    let possible = |stage: &StageKind| *stage != StageKind::Execute || focus.settings.roster.alpha_edits;
    let mut flow: Vec<_> =
        if picked.is_empty() { StageKind::ALL } else { &picked }.iter().copied().filter(possible).collect();
    if flow.is_empty() {
        flow.push(StageKind::Plan);
    }
    record(Event::Routed { flow })
}

pub(super) fn gate(focus: &Focus, tag: &str, why: String) -> Option<Vec<Action>> {
    let name = format!("HUMAN-GATE-{tag}.md");
    (!focus.gates_asked.contains(&name) && focus.winding.is_none()).then(|| vec![Action::Gate { name, why }])
}

/// The limit that the job has come to, whether there is no room left even for finals, and when to look again.
fn limit(focus: &Focus, now: Time) -> (Option<(Limit, bool)>, Option<Time>) {
    let (mut reached, mut alarm) = (None, None);
    if let (Some(budget), Some(spent)) = (focus.choices().budget, focus.cost_usd) {
        let finals = spent / focus.calls.len().max(1) as f64 * (focus.peers().count() + 1) as f64;
        reached = (spent + finals >= budget).then_some((Limit::Budget, spent >= budget));
    }
    if let Some(until) = focus.choices().until {
        let recent = focus.calls.iter().rev().filter(|call| !call.order.writes && call.counts()).take(12);
        let slowest = recent.map(|call| call.usage.seconds).fold(0.0, f64::max);
        let verify =
            focus.stage().and_then(|stage| stage.base_verify.as_ref()).map_or(0.0, |ran| ran.seconds);
        let last_moment = until - CLOSING_TIME;
        let finals = seconds(3.0 * slowest + verify + 2.0).min((until - focus.opened) / 2);
        alarm = [last_moment - finals, last_moment].into_iter().find(|time| *time > now);
        if now >= last_moment || now >= last_moment - finals && reached.is_none() {
            reached = Some((Limit::Deadline, now >= last_moment));
        }
    }
    (reached, alarm)
}

pub(super) fn seconds(seconds: f64) -> TimeDelta {
    TimeDelta::milliseconds((seconds.clamp(0.0, 1e8) * 1000.0) as i64)
}

fn rejoin(focus: &Focus, now: Time) -> Option<Vec<Action>> {
    let due = |out: &Out| out.until.is_some_and(|until| until <= now);
    let (agent, _) = focus.standings.iter().find(|(_, standing)| standing.out.as_ref().is_some_and(due))?;
    Some(record(Event::Rejoined { agent: agent.clone() }))
}

/// `None` once nothing is running. With `for_good`, a reply that awaits its repair is taken as it is.
pub(super) fn wait_for_calls(focus: &Focus, cancel: bool, for_good: bool) -> Option<Vec<Action>> {
    let running = focus.running().map(|call| Action::Cancel(call.id));
    let cancels: Vec<_> = running.chain(focus.check.as_ref().map(|_| Action::CancelCheck)).collect();
    if !cancels.is_empty() {
        return Some(if cancel { cancels } else { vec![] });
    }
    focus.unsettled.first().filter(|_| for_good).map(|call| record(Event::RepairSkipped { call: *call }))
}

/// Waits for the first of these agents to come back. `None` if none is merely out.
pub(super) fn wait_for<'a>(focus: &Focus, agents: impl Iterator<Item = &'a AgentId>) -> Option<Vec<Action>> {
    let outs =
        agents.filter_map(|id| Some((id, focus.standings.get(id).filter(|it| !it.benched())?.out.as_ref()?)));
    let (agent, out) = outs.min_by_key(|(_, out)| out.until.unwrap_or(Time::MAX_UTC))?;
    let patient = |until: &Time| focus.choices().autopilot() || *until - out.since <= SHORT_WAIT;
    let why = match out.why {
        Absence::Quota => format!("{agent} is out of quota"),
        Absence::RateLimit => format!("{agent} is rate-limited or unreachable"),
        Absence::Error => format!("{agent} keeps reporting an error ({})", out.detail),
        Absence::Budget => format!("{agent} has used its daily budget"),
        Absence::Login => format!("{agent} is not logged in ({})", out.detail),
    };
    let wait = Wait { why, until: out.until.filter(patient) };
    if focus.wait.as_ref() != Some(&wait) {
        return Some(record(Event::Waiting { wait: Some(wait) }));
    }
    Some(wait.until.map(Action::WakeAt).into_iter().collect())
}

/// Where an agent stands with one step.
pub(super) enum Turn<'a> {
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
            _ => Turn::Done(call),
        }
    }

    /// The turn of `role` (`alpha` or a peer's id) among the calls from `from` on.
    pub fn of(focus: &'a Focus, from: CallId, role: &str, step: Step) -> Self {
        let mut calls = focus.calls.get(from..).unwrap_or_default().iter();
        Self::after(calls.rfind(|call| call.order.step == step && call.order.agent.role() == role))
    }
}

/// Alpha's finished call for a step, or what to do to get one: call, wait, try again or give up.
pub(super) fn alpha_turn(
    focus: &Focus,
    from: CallId,
    step: Step,
    now: Time,
    shape: impl FnOnce(Ask) -> Ask,
) -> Result<&Call, Vec<Action>> {
    let turn = Turn::of(focus, from, "alpha", step);
    let alphas = focus.settings.roster.all().map(|agent| &agent.id).filter(|id| id.is_alpha());
    Err(match (turn, focus.acting_alpha()) {
        (Turn::Done(call), _) => return Ok(call),
        (Turn::Busy, _) => vec![],
        (_, None) => wait_for(focus, alphas).unwrap_or_else(|| {
            let why = focus.standing(&AgentId::alpha()).last_failure.unwrap_or_default();
            let end = End::Failed(format!("alpha keeps failing: {why}"));
            wait_for_calls(focus, false, false).unwrap_or_else(|| record(Event::Ended { end }))
        }),
        (turn, Some(alpha)) => {
            let failed = if let Turn::Failed(call) = turn { call.ended } else { None };
            match failed.map(|at| at + TimeDelta::seconds(focus.standing(alpha).strikes.into())) {
                Some(again) if again > now => vec![Action::WakeAt(again)],
                _ => vec![shape(Ask::new(focus, alpha, step)).action()],
            }
        }
    })
}

/// Builds an [`Order`] for the place that the focus is at.
pub(super) struct Ask(Order);

impl Ask {
    pub fn new(focus: &Focus, agent: &AgentId, step: Step) -> Self {
        let stage = focus.stages.last();
        let edits = agent.is_alpha() && matches!(step, Step::Draft | Step::Revise);
        Self(Order {
            agent: agent.clone(),
            step,
            stage: focus.stages.len().checked_sub(1),
            round: match step {
                Step::Draft | Step::Route | Step::Split => 0,
                _ => stage.map_or(0, |stage| stage.round).max(1),
            },
            version: stage.map_or(0, |stage| stage.versions.len()),
            task: stage.and_then(|stage| stage.leg.task),
            findings: vec![],
            repairs: None,
            writes: edits && stage.is_some_and(|stage| stage.executes()),
            cold: step == Step::Draft && stage.is_some_and(|stage| stage.phase == Phase::Draft),
        })
    }

    pub fn about(self, findings: Vec<FindingId>) -> Self {
        Self(Order { findings, ..self.0 })
    }

    pub fn action(self) -> Action {
        Action::Call(self.0)
    }
}
