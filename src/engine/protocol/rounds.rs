//! What the phases of a stage share: whose call is due, and how many rounds are left.

use chrono::TimeDelta;

use super::ending;
use super::next::{Next, WantedOp};
use super::turns::{Turn, order, temporary_absence, wait_for};
use crate::engine::agents::call::{Call, Step};
use crate::engine::control::observe::ask_for_gate;
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, FindingId, Time};
use crate::engine::ledger::Finding;
use crate::engine::settings::choices::GateMode;
use crate::engine::state::focus::Focus;
use crate::engine::state::size::Scrutiny;
use crate::engine::state::stage::{Ending, Phase, Progress, Stage};

/// How often a round without a valid review is tried.
const MAX_TRIES: u32 = 3;
/// After this many rounds in a row that change nothing, alpha counts as making no progress.
const MAX_STALLS: u32 = 3;
/// A peer that is unavailable for longer than this passes its findings on.
const LONG_ABSENCE: TimeDelta = TimeDelta::minutes(30);

/// The stage under way, at one moment.
pub struct Rounds<'a> {
    pub focus: &'a Focus,
    pub stage: &'a Stage,
    pub now: Time,
}

/// Asks for a gate that the gate mode calls for, unless it was asked for before or a limit is near.
pub fn gate(focus: &Focus, tag: &str, why: String) -> Option<Next> {
    let name = format!("HUMAN-GATE-{tag}.md");
    if focus.control.gates_asked.contains(&name) || focus.control.limit_reached.is_some() {
        return None;
    }
    Some(Next::Decide(ask_for_gate(focus, name, why)))
}

impl<'a> Rounds<'a> {
    /// Returns the calls for those of `peers` whose turn it is.
    pub fn due_calls(&self, peers: impl Iterator<Item = &'a AgentId>, step: Step) -> Vec<WantedOp> {
        let due = peers.filter(|peer| self.is_due(peer, step));
        due.map(|peer| WantedOp::Call(order(self.focus, peer, step, self.to_rule_on(peer, step))))
            .collect()
    }

    fn is_due(&self, peer: &AgentId, step: Step) -> bool {
        let sits_out = step == Step::Review && self.sits_this_round_out(peer);
        self.is_free_for(peer, step) && !sits_out
    }

    /// Returns whether the peer can be called, and has not had its turn in this phase.
    pub fn is_free_for(&self, peer: &AgentId, step: Step) -> bool {
        self.focus.available(peer)
            && !self.is_busy(peer)
            && matches!(self.turn(peer, step), Turn::Due)
    }

    pub fn is_busy(&self, agent: &AgentId) -> bool {
        let mut unsettled = self.focus.unsettled_calls();
        unsettled.any(|call| call.order.agent == *agent)
    }

    pub fn to_rule_on(&self, peer: &AgentId, step: Step) -> Vec<FindingId> {
        if step == Step::Draft {
            return vec![];
        }
        let own = self
            .focus
            .open_findings()
            .filter(|finding| finding.is_held_by(peer) && finding.shown);
        own.map(|finding| finding.id).collect()
    }

    pub fn a_peer_is_busy(&self) -> bool {
        self.focus
            .unsettled_calls()
            .any(|call| !call.order.agent.is_alpha())
    }

    pub fn turn(&self, peer: &AgentId, step: Step) -> Turn<'a> {
        Turn::of(self.focus, self.stage.phase_call, peer, step)
    }

    pub fn heard(&self) -> impl Iterator<Item = &'a Call> + use<'a> {
        let focus = self.focus;
        self.stage
            .heard
            .iter()
            .filter_map(move |id| focus.call(*id))
    }

    /// After a round with no valid review, tries again after a pause, or waits for an unavailable
    /// peer. `None` when neither can help.
    pub fn retry(&self) -> Option<Next> {
        let focus = self.focus;
        if self.stage.tries >= MAX_TRIES || !focus.peers().any(|peer| focus.available(peer)) {
            return wait_for(focus, focus.peers());
        }
        let failed_at = focus
            .calls
            .last()
            .filter(|call| call.failure().is_some())
            .and_then(|call| call.ended);
        let pause = TimeDelta::milliseconds(500) * self.stage.tries as i32;
        match failed_at.map(|at| at.min(self.now) + pause) {
            Some(again) if again > self.now => Some(Next::want(WantedOp::Wake(again))),
            _ => Some(Next::decide(Event::Retried)),
        }
    }

    /// Hands a finding whose owner can no longer close it to a peer that can.
    pub fn pass_on_findings(&self) -> Option<Next> {
        let can_close = |peer: &&AgentId| self.focus.available(peer) && !self.sees_only_part(peer);
        let heir = self.focus.peers().find(can_close)?.clone();
        let is_orphan = |finding: &&Finding| {
            self.is_gone(&finding.owner) || finding.answer.is_some() && self.ruled_in_vain(finding)
        };
        let finding = self.focus.open_findings().find(is_orphan)?.id;
        Some(Next::decide(Event::Inherited { finding, heir }))
    }

    fn is_gone(&self, peer: &AgentId) -> bool {
        let back_at = temporary_absence(self.focus, peer).and_then(|out| out.until);
        !self.focus.available(peer) && back_at.is_none_or(|until| until - self.now > LONG_ABSENCE)
    }

    fn sees_only_part(&self, peer: &AgentId) -> bool {
        self.focus
            .last_review(self.stage, peer)
            .is_some_and(Call::is_partial)
    }

    /// Returns whether the owner was asked to rule on the finding, but saw too little of the work
    /// to close it.
    fn ruled_in_vain(&self, finding: &Finding) -> bool {
        let last = self.focus.last_review(self.stage, &finding.owner);
        last.is_some_and(|call| call.is_partial() && call.order.findings.contains(&finding.id))
    }

    /// Waits for a peer that is back soon, if its ruling is all that is left. Another round without
    /// it would be wasted.
    pub fn wait_for_owner(&self) -> Option<Next> {
        let serious = || {
            self.focus
                .open_findings()
                .filter(|finding| finding.serious())
        };
        let stuck = serious()
            .all(|finding| finding.answer.is_some() && !self.focus.available(&finding.owner));
        let seen = self
            .heard()
            .any(|call| call.counts() && call.order.version == self.stage.latest());
        // A round besides the one that the absent owner's ruling needs.
        let has_spare_round = self.stage.series.rounds + self.quiet_needed() < self.review_rounds();
        if stuck && (seen || !has_spare_round) {
            wait_for(self.focus, serious().map(|finding| &finding.owner))
        } else {
            None
        }
    }

    pub fn manual_gate(&self) -> Option<Next> {
        let Stage { dir, round, .. } = self.stage;
        let due = match self.focus.choices().gate.unwrap_or_default() {
            GateMode::Always => true,
            GateMode::EveryRounds(every) => *round > 0 && round.is_multiple_of(every),
            GateMode::Auto | GateMode::BetweenStages => false,
        };
        if !due {
            return None;
        }
        let why = match round {
            0 => format!("the {dir} drafts are in"),
            _ => format!("round {round} of {dir} is over"),
        };
        gate(self.focus, &format!("{dir}-round-{round:02}"), why)
    }

    /// Ends the current series of rounds. A task may end while a slow review runs, which then
    /// counts in the next task. The last series waits for it.
    pub fn end_series(&self, ending: Ending) -> Next {
        let is_last = self.stage.series.task.is_none() || ending == Ending::Red;
        if is_last && !self.focus.unsettled.is_empty() {
            return Next::IDLE;
        }
        let first = self.manual_gate().or_else(|| self.pass_on_findings());
        first.unwrap_or_else(|| ending::end_series(self.focus, self.stage, ending))
    }

    pub fn unanswered(&self) -> Vec<FindingId> {
        self.focus
            .open_findings()
            .filter(|finding| finding.answer.is_none())
            .map(|finding| finding.id)
            .collect()
    }

    /// Returns the progress as of now, with one more stall if neither the work nor the ledger has
    /// changed.
    pub fn progress(&self) -> Progress {
        let before = &self.stage.series.progress;
        let mark = self.focus.progress_mark(self.stage);
        Progress {
            stalls: if mark == before.mark {
                before.stalls + 1
            } else {
                0
            },
            mark,
        }
    }

    pub fn stalled(&self) -> bool {
        self.stage.series.progress.stalls >= MAX_STALLS
    }

    /// Returns how many review rounds are allowed: one less than the round limit, which counts the
    /// draft.
    pub fn review_rounds(&self) -> u32 {
        self.focus.choices().review_rounds(self.stage.kind)
    }

    pub fn rounds_left(&self) -> bool {
        if self.focus.review_only() {
            self.stage.round == 0
        } else {
            self.stage.series.rounds < self.review_rounds() || self.a_slow_peer_can_catch_up()
        }
    }

    pub fn quiet_needed(&self) -> u32 {
        if self.stage.series.task.is_some() || self.focus.review_only() {
            return 1;
        }
        let choices = self.focus.choices();
        let asked_for = choices.quiet_in(self.stage.kind);
        let is_the_last_round = self.stage.series.rounds >= self.review_rounds();
        match self.stage.scrutiny {
            Scrutiny::Full => asked_for,
            _ if choices.quiet > Some(1) => asked_for,
            Scrutiny::Outgrown if !is_the_last_round => 2,
            // The program's evidence takes the place of a second quiet round.
            _ => 1,
        }
    }

    pub fn converged(&self) -> bool {
        self.stage.series.quiet >= self.quiet_needed() && self.stage.phase == Phase::Weigh
    }
}
