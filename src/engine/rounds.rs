//! What a stage does next: one function for each phase.

use chrono::TimeDelta;

use super::next::{Ask, Turn, alpha_turn, gate, record, seconds, wait_for, wait_for_calls};
use super::{
    Action, AgentId, Call, CallState, Check, Ending, Event, Fate, Finding, FindingId, Focus, GateMode, Limit,
    Outcome, Phase, Proof, Stage, StageKind, Step, Time, crux, outcome,
};

/// How often a round without a valid review is tried.
const MAX_TRIES: u32 = 3;
/// This many rounds in a row that change nothing, and alpha is making no progress.
const MAX_STALLS: u32 = 3;
/// An author who is out for longer than this passes its findings on.
const LONG_ABSENCE: TimeDelta = TimeDelta::minutes(30);

type Actions = Vec<Action>;

/// The stage under way, with what every phase needs.
struct At<'a> {
    focus: &'a Focus,
    stage: &'a Stage,
    index: usize,
    now: Time,
}

pub(super) fn advance(focus: &Focus, now: Time) -> Actions {
    let Some(stage) = focus.stage() else { return vec![] };
    let at = At { focus, stage, index: focus.stages.len() - 1, now };
    if let Some(actions) = at.wind_up() {
        return actions;
    }
    match stage.phase {
        Phase::Prepare => at.prepare(),
        Phase::Draft => at.draft(),
        Phase::Build => at.alpha(Step::Draft, vec![]),
        Phase::Check => at.check(),
        Phase::Review => at.review(),
        Phase::Weigh => at.weigh(),
        Phase::Revise | Phase::Mend => at.alpha(Step::Revise, at.unanswered()),
        Phase::Finals => at.finals(),
        Phase::Verdict => at.verdict(),
    }
}

/// Ends the stage with no further call, and keeps what there is.
pub(super) fn cut_short(focus: &Focus, cancel: bool, outcome: Option<Outcome>) -> Actions {
    let Some(stage) = focus.stage() else { return vec![] };
    if let Some(actions) = wait_for_calls(focus, cancel, true).or_else(|| open_drafts(focus, stage)) {
        return actions;
    }
    if stage.interrupted {
        return enter(Phase::Check);
    }
    if stage.executes() && stage.work().is_some_and(|work| work.checkpoint.is_none()) {
        return vec![Action::Checkpoint];
    }
    if stage.ending.is_none() && outcome.is_none() {
        return record(Event::LegEnded { ending: Ending::WoundUp });
    }
    let ended =
        || record(Event::StageEnded { outcome: outcome.unwrap_or_else(|| outcome::of(focus, stage)) });
    crux::pending(focus, false).unwrap_or_else(ended)
}

fn enter(phase: Phase) -> Actions {
    record(Event::Entered { phase })
}

fn open_drafts(focus: &Focus, stage: &Stage) -> Option<Actions> {
    let calls = focus.calls.get(stage.first_call..)?.iter();
    let held: Vec<_> = calls.filter(|call| call.state == CallState::Held).map(|call| call.id).collect();
    (!held.is_empty()).then(|| vec![Action::OpenDrafts(held)])
}

impl At<'_> {
    /// Near a limit, whatever comes before the finals gives way to them.
    fn wind_up(&self) -> Option<Actions> {
        let limit = self.focus.winding?;
        if matches!(self.stage.phase, Phase::Finals | Phase::Verdict) {
            return None;
        }
        let checking = self.stage.phase == Phase::Check && self.focus.unsettled.is_empty();
        if !checking && let Some(actions) = wait_for_calls(self.focus, limit == Limit::Deadline, true) {
            return Some(actions);
        }
        Some(match open_drafts(self.focus, self.stage) {
            Some(actions) => actions,
            None if self.stage.interrupted => enter(Phase::Check),
            None if self.stage.versions.is_empty() => cut_short(self.focus, true, None),
            None if self.halted() => return None,
            None => self.test_version().or_else(|| self.run_repros(self.converged())).unwrap_or_else(|| {
                let converged = self.converged() && self.stage.leg.task.is_none();
                record(Event::LegEnded {
                    ending: if converged { Ending::Converged } else { Ending::WoundUp },
                })
            }),
        })
    }

    fn prepare(&self) -> Actions {
        let (focus, stage) = (self.focus, self.stage);
        let verifies = focus.verify_command(stage).is_some();
        if stage.base.is_none() {
            return vec![Action::Checkpoint];
        }
        if verifies && stage.base_verify.is_none() {
            return self.run(Check::Base);
        }
        if focus.own_change().is_some() {
            return enter(Phase::Check);
        }
        if stage.base_verify.is_some() && !stage.base_settled {
            return vec![Action::Checkpoint];
        }
        let since_last_build = focus.stages[..self.index].iter().rev().take_while(|stage| !stage.executes());
        let plan = { since_last_build }.find(|stage| stage.kind == StageKind::Plan);
        let first_build = stage.dir == stage.kind.to_string();
        let mut tasks = match plan {
            Some(plan) => focus.verdict(plan).map(|verdict| verdict.tasks.clone()),
            None if first_build && focus.attachments.iter().any(|attachment| !attachment.brief) => {
                match alpha_turn(focus, stage.first_call, Step::Split, self.now, |ask| ask) {
                    Ok(call) => call.block().map(|block| block.tasks.clone()),
                    Err(actions) => return actions,
                }
            }
            None => None,
        };
        // One task is the whole change, and would be reviewed twice.
        tasks.take_if(|tasks| tasks.len() < 2);
        record(Event::TasksListed { tasks: tasks.unwrap_or_default() })
    }

    fn draft(&self) -> Actions {
        let (peers, busy) = self.call_peers(Step::Draft);
        let mut actions =
            match alpha_turn(self.focus, self.stage.phase_call, Step::Draft, self.now, |ask| ask) {
                Err(actions) => actions,
                Ok(_) if busy || !peers.is_empty() => vec![],
                Ok(_) => {
                    let drafted = |peer| matches!(self.turn(peer, Step::Draft), Turn::Done(_));
                    let alone = !self.focus.peers().any(|peer| drafted(peer) || self.focus.available(peer));
                    let wait = wait_for(self.focus, self.focus.peers()).filter(|_| alone);
                    return wait.or_else(|| open_drafts(self.focus, self.stage)).unwrap_or_default();
                }
            };
        actions.extend(peers);
        actions
    }

    fn alpha(&self, step: Step, findings: Vec<FindingId>) -> Actions {
        let turn = alpha_turn(self.focus, self.stage.phase_call, step, self.now, |ask| ask.about(findings));
        turn.err().unwrap_or_default()
    }

    fn check(&self) -> Actions {
        let (focus, stage, leg) = (self.focus, self.stage, &self.stage.leg);
        if let Some(actions) = self.test_version() {
            return actions;
        }
        if self.halted() {
            return self.end_stage(true);
        }
        let stalled = leg.stalls >= MAX_STALLS;
        let first_look = focus.own_change().is_some() && stage.round == 0;
        if stage.red() && !stage.inherited_red() && !first_look {
            let may_mend = leg.mends < focus.choices().rounds_in(stage.kind) && !stalled;
            return if may_mend { enter(Phase::Mend) } else { self.end_leg(Ending::Red) };
        }
        if let Some(actions) =
            self.run_repros(false).or_else(|| self.cross_test()).or_else(|| self.manual_gate())
        {
            return actions;
        }
        if stalled || !self.rounds_left() {
            return self.end_leg(if stalled { Ending::NoProgress } else { Ending::RoundLimit });
        }
        self.pass_on_findings()
            .or_else(|| self.wait_for_owner())
            .unwrap_or_else(|| record(Event::RoundStarted))
    }

    fn review(&self) -> Actions {
        let (due, busy) = self.call_peers(Step::Review);
        if !due.is_empty() {
            return due;
        }
        let current = |call: &&Call| {
            call.order.version == self.stage.versions.len() && call.order.task == self.stage.leg.task
        };
        let valid: Vec<_> =
            self.heard().filter(current).filter(|call| call.state == CallState::Valid).collect();
        let serious = self.focus.live().any(Finding::serious);
        if valid.is_empty() {
            let partial = self.heard().filter(current).any(|call| call.state == CallState::Partial);
            return match (busy, partial) {
                (true, _) => vec![],
                // Asking again would show the peers the same part, so only their objections can be acted on.
                (_, true) if serious => record(Event::RoundClosed { quiet: false }),
                (_, true) => self.end_leg(Ending::NoReview),
                _ => self.retry().unwrap_or_else(|| self.end_leg(Ending::NoReview)),
            };
        }
        let red = self.stage.red() && !(self.stage.leg.task.is_some() && self.stage.inherited_red());
        let quiet = !serious && !red;
        // The stage cannot end while a review runs, so going on is of no use when this round would be the last.
        let last = quiet && self.stage.leg.task.is_none() && self.stage.leg.quiet + 1 >= self.quiet_needed();
        // Nor is it of use when all that is open awaits the ruling of a peer who is at it.
        let being_ruled =
            |finding: &Finding| self.focus.running().any(|call| call.order.findings.contains(&finding.id));
        let awaited = serious && self.focus.live().filter(|finding| finding.serious()).all(being_ruled);
        if busy && (last || awaited || self.focus.review_only()) {
            return vec![];
        }
        match self.grace_ends(&valid) {
            Some(time) if time > self.now => vec![Action::WakeAt(time)],
            _ => record(Event::RoundClosed { quiet }),
        }
    }

    /// When the round stops waiting for its slower peers.
    fn grace_ends(&self, valid: &[&Call]) -> Option<Time> {
        let slowest = valid.iter().map(|call| call.usage.seconds).fold(0.0, f64::max);
        let grace = self.focus.choices().grace.map_or(slowest.max(3.0), |grace| grace as f64);
        let calls =
            self.focus.unsettled.range(self.stage.phase_call..).filter_map(|id| self.focus.calls.get(*id));
        let this_round = calls.filter(|call| call.order.round == self.stage.round);
        this_round.map(|call| call.started + seconds(slowest + grace)).max()
    }

    fn weigh(&self) -> Actions {
        let converged = self.converged();
        if let Some(actions) = self.run_repros(converged && self.stage.leg.task.is_none()) {
            return actions;
        }
        if converged {
            return self.end_leg(Ending::Converged);
        }
        if self.focus.review_only() {
            return self.end_leg(Ending::RoundLimit);
        }
        let has_work = !self.unanswered().is_empty() || self.stage.red();
        enter(if has_work && self.stage.leg.stalls < MAX_STALLS { Phase::Revise } else { Phase::Check })
    }

    fn finals(&self) -> Actions {
        if self.focus.review_only() {
            return self.end_stage(false);
        }
        let (due, busy) = self.call_peers(Step::Final);
        if busy || !due.is_empty() {
            return due;
        }
        if let Some(actions) = self.run_repros(false) {
            return actions;
        }
        let unhurried = self.focus.winding.is_none();
        let reviewed = self.focus.reviews_of(self.index, self.stage.versions.len()).next().is_some();
        if !reviewed
            && unhurried
            && !self.heard().any(|call| call.order.step == Step::Final && call.counts())
            && let Some(actions) = self.retry()
        {
            return actions;
        }
        let objected =
            self.focus.live().any(|finding| finding.serious() && finding.call >= self.stage.phase_call);
        if objected && unhurried && self.rounds_left() {
            record(Event::Reopened)
        } else {
            enter(Phase::Verdict)
        }
    }

    fn verdict(&self) -> Actions {
        let absent =
            self.focus.review_only() || self.focus.winding.is_some() && self.focus.acting_alpha().is_none();
        if self.stage.verdict.is_some() || absent {
            return self.end_stage(false);
        }
        self.alpha(Step::Final, self.unanswered())
    }

    fn end_stage(&self, cancel: bool) -> Actions {
        crux::pending(self.focus, self.focus.winding.is_none() && !self.focus.review_only())
            .or_else(|| wait_for_calls(self.focus, cancel, true))
            .unwrap_or_else(|| record(Event::StageEnded { outcome: outcome::of(self.focus, self.stage) }))
    }

    /// A task may end under a slow review, which then counts in the next. The rounds as a whole may not.
    fn end_leg(&self, ending: Ending) -> Actions {
        let last = self.stage.leg.task.is_none() || ending == Ending::Red;
        if last && !self.focus.unsettled.is_empty() {
            return vec![];
        }
        self.manual_gate()
            .or_else(|| self.pass_on_findings())
            .unwrap_or_else(|| record(Event::LegEnded { ending }))
    }

    /// Calls for the peers whose turn it is, and whether any peer is still at work.
    fn call_peers(&self, step: Step) -> (Actions, bool) {
        let unsettled = || self.focus.unsettled.iter().filter_map(|id| self.focus.calls.get(*id));
        let busy = |peer: &AgentId| unsettled().any(|call| call.order.agent == *peer);
        let came_late = |peer: &AgentId| {
            step == Step::Review
                && self.heard().any(|call| call.order.agent == *peer && call.id < self.stage.phase_call)
        };
        let due = self.focus.peers().filter(|peer| {
            self.focus.available(peer)
                && !busy(peer)
                && !came_late(peer)
                && matches!(self.turn(peer, step), Turn::Due)
        });
        let calls = due.map(|peer| {
            let to_rule = self
                .focus
                .live()
                .filter(|finding| finding.owner == *peer && finding.shown && step != Step::Draft);
            Ask::new(self.focus, peer, step).about(to_rule.map(|finding| finding.id).collect()).action()
        });
        (calls.collect(), unsettled().any(|call| !call.order.agent.is_alpha()))
    }

    fn turn(&self, peer: &AgentId, step: Step) -> Turn<'_> {
        Turn::of(self.focus, self.stage.phase_call, peer.as_str(), step)
    }

    fn heard(&self) -> impl Iterator<Item = &Call> {
        self.stage.heard.iter().filter_map(|id| self.focus.calls.get(*id))
    }

    /// With no valid review: try again after a pause, or wait for a peer that is out. `None` when neither can help.
    fn retry(&self) -> Option<Actions> {
        if self.stage.tries >= MAX_TRIES || !self.focus.peers().any(|peer| self.focus.available(peer)) {
            return wait_for(self.focus, self.focus.peers());
        }
        let last = self.focus.calls.last().and_then(|call| call.ended).unwrap_or(self.now);
        let again = last.min(self.now) + TimeDelta::milliseconds(500) * self.stage.tries as i32;
        let failed = self.focus.calls.last().is_some_and(|call| call.failure().is_some());
        Some(if failed && again > self.now { vec![Action::WakeAt(again)] } else { record(Event::Retried) })
    }

    fn pass_on_findings(&self) -> Option<Actions> {
        let gone = |peer: &AgentId| {
            let brief = |out: super::Out| out.until.is_some_and(|until| until - self.now <= LONG_ABSENCE);
            !self.focus.available(peer) && !self.focus.standing(peer).out.is_some_and(brief)
        };
        let heir = self.focus.peers().find(|peer| self.focus.available(peer))?.clone();
        let finding = self.focus.live().find(|finding| gone(&finding.owner))?.id;
        Some(record(Event::Inherited { finding, heir }))
    }

    /// When all that is left is the ruling of a peer who is back soon, another round would be paid for nothing.
    fn wait_for_owner(&self) -> Option<Actions> {
        let serious = || self.focus.live().filter(|finding| finding.serious());
        let stuck =
            serious().all(|finding| finding.answer.is_some() && !self.focus.available(&finding.owner));
        let seen = self.heard().any(|call| call.counts() && call.order.version == self.stage.versions.len());
        wait_for(self.focus, serious().map(|finding| &finding.owner))
            .filter(|_| stuck && (seen || !self.spare_round()))
    }

    fn manual_gate(&self) -> Option<Actions> {
        let (dir, round) = (&self.stage.dir, self.stage.round);
        let due = match self.focus.choices().gate.unwrap_or_default() {
            GateMode::Always => true,
            GateMode::EveryRounds(every) => round > 0 && round.is_multiple_of(every),
            GateMode::Auto | GateMode::BetweenStages => false,
        };
        let why = if round == 0 {
            format!("the {dir} drafts are in")
        } else {
            format!("round {round} of {dir} is over")
        };
        gate(self.focus, &format!("{dir}-round-{round:02}"), why).filter(|_| due)
    }

    /// Takes the checkpoint of a new version of the code, and verifies it.
    fn test_version(&self) -> Option<Actions> {
        let work = self.stage.work().filter(|_| self.stage.executes())?;
        if work.checkpoint.is_none() {
            return Some(vec![Action::Checkpoint]);
        }
        let command = self.focus.verify_command(self.stage)?;
        work.verify.as_ref().is_none_or(|ran| ran.command != command).then(|| self.run(Check::Verify))
    }

    /// Runs each command that has not met this version. `closed_too` catches a fault that has come back.
    fn run_repros(&self, closed_too: bool) -> Option<Actions> {
        let here = (self.index, self.stage.versions.len());
        let due = |finding: &&Finding| match finding.proof {
            Proof::Pending => finding.fate == Fate::Open,
            Proof::Reproduced { checked } => {
                checked != here
                    && (finding.fate == Fate::Open || closed_too && finding.fate == Fate::Resolved)
            }
            Proof::None | Proof::NotReproduced => false,
        };
        let finding = self.focus.ledger.iter().find(due).filter(|_| self.stage.executes())?;
        Some(self.run(Check::Repro(finding.id)))
    }

    fn cross_test(&self) -> Option<Actions> {
        let work = self.stage.work().filter(|work| work.verify.is_some() && self.stage.leg.task.is_none())?;
        let forks = self.focus.peers().filter(|peer| self.focus.fork(self.index, peer).is_some());
        let mut checks =
            forks.flat_map(|peer| [Check::ForkTests(peer.clone()), Check::AlphaTests(peer.clone())]);
        checks.find(|check| work.crossed.iter().all(|(done, _)| done != check)).map(|check| self.run(check))
    }

    fn run(&self, check: Check) -> Actions {
        if self.focus.check.is_some() { vec![] } else { vec![Action::Check(check)] }
    }

    fn unanswered(&self) -> Vec<FindingId> {
        self.focus.live().filter(|finding| finding.answer.is_none()).map(|finding| finding.id).collect()
    }

    fn halted(&self) -> bool {
        self.stage.verdict.is_some()
    }

    fn review_rounds(&self) -> u32 {
        self.focus.choices().rounds_in(self.stage.kind).saturating_sub(1)
    }

    fn rounds_left(&self) -> bool {
        self.stage.leg.rounds < self.review_rounds() || self.focus.review_only() && self.stage.round == 0
    }

    /// There is room for a round besides the one that an absent owner's ruling needs.
    fn spare_round(&self) -> bool {
        self.stage.leg.rounds + self.quiet_needed() < self.review_rounds()
    }

    /// A low round limit lowers this too, or the stage could never converge.
    fn quiet_needed(&self) -> u32 {
        if self.stage.leg.task.is_some() || self.focus.review_only() {
            return 1;
        }
        self.focus.choices().quiet().min(self.review_rounds()).max(1)
    }

    fn converged(&self) -> bool {
        self.stage.leg.quiet >= self.quiet_needed() && self.stage.phase == Phase::Weigh
    }
}
