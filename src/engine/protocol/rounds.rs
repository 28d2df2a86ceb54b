//! What the phases of a stage share: whose call is due, which command, and how many rounds are
//! left.

use chrono::TimeDelta;

use super::ending;
use super::next::{Next, Want};
use super::turns::{Turn, merely_out, order, wait_for};
use crate::engine::call::{Call, Step};
use crate::engine::check::Check;
use crate::engine::event::Event;
use crate::engine::focus::Focus;
use crate::engine::guard::ask_for_gate;
use crate::engine::ids::{AgentId, FindingId, Time};
use crate::engine::ledger::{Fate, Finding, Proof};
use crate::engine::op::Look;
use crate::engine::settings::GateMode;
use crate::engine::stage::{Ending, Phase, Progress, Stage};

/// How often a round without a valid review is tried.
const MAX_TRIES: u32 = 3;
/// This many rounds in a row that change nothing, and alpha is making no progress.
const MAX_STALLS: u32 = 3;
/// An author who is out for longer than this passes its findings on.
const LONG_ABSENCE: TimeDelta = TimeDelta::minutes(30);

/// The stage under way, at one moment.
pub struct Rounds<'a> {
    pub focus: &'a Focus,
    pub stage: &'a Stage,
    pub now: Time,
}

/// Which findings' commands are run.
#[derive(Clone, Copy, PartialEq)]
pub enum Repros {
    Open,
    /// Those of resolved findings too, which catches a fault that has come back.
    All,
}

/// A gate that the gate mode calls for, unless it has been asked for before.
pub fn gate(focus: &Focus, tag: &str, why: String) -> Option<Next> {
    let name = format!("HUMAN-GATE-{tag}.md");
    if focus.gates_asked.contains(&name) || focus.winding.is_some() {
        return None;
    }
    Some(Next::Decide(ask_for_gate(focus, name, why)))
}

impl<'a> Rounds<'a> {
    /// Calls for those of `peers` whose turn it is.
    pub fn due_calls(&self, peers: impl Iterator<Item = &'a AgentId>, step: Step) -> Vec<Want> {
        let due = peers.filter(|peer| self.is_due(peer, step));
        due.map(|peer| Want::Call(order(self.focus, peer, step, self.to_rule_on(peer, step))))
            .collect()
    }

    fn is_due(&self, peer: &AgentId, step: Step) -> bool {
        let is_own = |call: &Call| call.order.agent == *peer;
        let busy = self.focus.unsettled_calls().any(is_own);
        let came_late = step == Step::Review
            && self
                .heard()
                .any(|call| is_own(call) && call.id < self.stage.phase_call);
        self.focus.available(peer)
            && !busy
            && !came_late
            && matches!(self.turn(peer, step), Turn::Due)
    }

    fn to_rule_on(&self, peer: &AgentId, step: Step) -> Vec<FindingId> {
        if step == Step::Draft {
            return vec![];
        }
        let own = self
            .focus
            .live()
            .filter(|finding| finding.owner == *peer && finding.shown);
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

    /// With no valid review: try again after a pause, or wait for a peer that is out. `None` when
    /// neither can help.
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
            Some(again) if again > self.now => Some(Next::want(Want::Wake(again))),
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
        let finding = self.focus.live().find(is_orphan)?.id;
        Some(Next::decide(Event::Inherited { finding, heir }))
    }

    fn is_gone(&self, peer: &AgentId) -> bool {
        let back_at = merely_out(self.focus, peer).and_then(|out| out.until);
        !self.focus.available(peer) && back_at.is_none_or(|until| until - self.now > LONG_ABSENCE)
    }

    fn last_review(&self, peer: &AgentId) -> Option<&'a Call> {
        let mut calls = self.focus.stage_calls(self.stage).iter();
        calls.rfind(|call| call.order.agent == *peer && call.order.judges() && call.counts())
    }

    fn sees_only_part(&self, peer: &AgentId) -> bool {
        self.last_review(peer).is_some_and(Call::is_partial)
    }

    /// Its owner was asked to rule on it, and saw too little of the work to close it.
    fn ruled_in_vain(&self, finding: &Finding) -> bool {
        let last = self.last_review(&finding.owner);
        last.is_some_and(|call| call.is_partial() && call.order.findings.contains(&finding.id))
    }

    /// When all that is left is the ruling of a peer who is back soon, another round would be paid
    /// for nothing.
    pub fn wait_for_owner(&self) -> Option<Next> {
        let serious = || self.focus.live().filter(|finding| finding.serious());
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

    /// A task may end under a slow review, which then counts in the next. The rounds as a whole may
    /// not.
    pub fn end_series(&self, ending: Ending) -> Next {
        let is_last = self.stage.series.task.is_none() || ending == Ending::Red;
        if is_last && !self.focus.unsettled.is_empty() {
            return Next::IDLE;
        }
        let first = self.manual_gate().or_else(|| self.pass_on_findings());
        first.unwrap_or_else(|| ending::end_series(self.focus, self.stage, ending))
    }

    /// Takes the checkpoint of a new version of the code, verifies it, and sees what verify has
    /// left.
    pub fn test_version(&self) -> Option<Next> {
        if !self.stage.executes() {
            return None;
        }
        let work = self.stage.work()?;
        if work.checkpoint.is_none() {
            Some(Next::want(Want::Look(Look::NewVersion)))
        } else if work.awaits_look {
            Some(Next::want(Want::Look(Look::AfterVerify)))
        } else if work.verify.is_none() && self.focus.has_verify() {
            Some(Next::check(self.focus, Check::Verify))
        } else {
            None
        }
    }

    /// The user's own change has its base in a copy, and that is tried only if the change is red.
    pub fn test_users_base(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let is_needed = focus.own_change().is_some() && stage.red() && stage.base_verify.is_none();
        let can_tell = focus.trial.sound_way().is_some();
        (is_needed && can_tell).then(|| Next::check(focus, Check::Base))
    }

    /// A pass must not rest on a file of alpha's that the change lacks.
    pub fn try_as_committed(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let work = stage.work()?;
        let checkpoint = work.checkpoint.as_ref()?;
        let lacks_files = !stage.lacking_from(checkpoint).is_empty();
        // A new test may have passed on what its failing run left.
        let passed_late = checkpoint.has_tests && !work.verify.as_ref()?.flaky.is_empty();
        let is_due = (lacks_files || passed_late) && work.green() && !work.is_tried_as_committed;
        let can_tell = focus.trial.sound_way().is_some() && focus.own_change().is_none();
        (is_due && can_tell).then(|| Next::check(focus, Check::Committed))
    }

    /// Finds out whether the tests of the whole change would pass without it.
    pub fn try_tests_on_base(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let work = stage.work()?;
        let is_whole_change = stage.series.task.is_none();
        let passes = work.green() || stage.inherited_red();
        let is_due = work.checkpoint.as_ref()?.has_tests && work.tests_on_base.is_none();
        let can_tell = focus.trial.sound_way().is_some();
        (is_whole_change && passes && is_due && can_tell)
            .then(|| Next::check(focus, Check::TestsOnBase))
    }

    /// Runs each command that has not met this version.
    pub fn run_repros(&self, which: Repros) -> Option<Next> {
        if !self.stage.executes() {
            return None;
        }
        let ran_here = Proof::Reproduced {
            stage: self.stage.id,
            version: self.stage.latest(),
        };
        let is_due = |finding: &&Finding| match (finding.proof, finding.fate) {
            (Proof::Pending, Fate::Open) => true,
            (Proof::Reproduced { .. }, Fate::Open) => finding.proof != ran_here,
            (Proof::Reproduced { .. }, Fate::Resolved) => {
                finding.proof != ran_here && which == Repros::All
            }
            _ => false,
        };
        let finding = self.focus.ledger.iter().find(is_due)?;
        Some(Next::check(self.focus, Check::Repro(finding.id)))
    }

    /// Runs each fork's tests on alpha's code, and alpha's on the fork.
    pub fn cross_test(&self) -> Option<Next> {
        let work = self.stage.work()?;
        let can_tell = work.verify.is_some() && !self.focus.trial.distrusts_peers_commands();
        if !can_tell || self.stage.series.task.is_some() {
            return None;
        }
        let forks = self
            .focus
            .peers()
            .filter(|peer| self.focus.fork(self.stage, peer).is_some());
        let mut checks = forks.flat_map(|peer| {
            [
                Check::ForkTests(peer.clone()),
                Check::AlphaTests(peer.clone()),
            ]
        });
        let check = checks.find(|check| work.crossed.iter().all(|(done, _)| done != check))?;
        Some(Next::check(self.focus, check))
    }

    pub fn unanswered(&self) -> Vec<FindingId> {
        self.focus
            .live()
            .filter(|finding| finding.answer.is_none())
            .map(|finding| finding.id)
            .collect()
    }

    /// Whether the work or the ledger has changed since this was last asked.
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

    /// The round limit counts the draft.
    fn review_rounds(&self) -> u32 {
        self.focus
            .choices()
            .rounds_in(self.stage.kind)
            .saturating_sub(1)
    }

    pub fn rounds_left(&self) -> bool {
        if self.focus.review_only() {
            self.stage.round == 0
        } else {
            self.stage.series.rounds < self.review_rounds()
        }
    }

    /// A low round limit lowers this too, or the stage could never converge.
    pub fn quiet_needed(&self) -> u32 {
        if self.stage.series.task.is_some() || self.focus.review_only() {
            return 1;
        }
        self.focus
            .choices()
            .quiet()
            .min(self.review_rounds())
            .max(1)
    }

    pub fn converged(&self) -> bool {
        self.stage.series.quiet >= self.quiet_needed() && self.stage.phase == Phase::Weigh
    }

    /// The commands to run before the phase goes on: all of them if the stage is about to converge.
    pub fn repros_due(&self) -> Repros {
        if self.converged() && self.stage.series.task.is_none() {
            Repros::All
        } else {
            Repros::Open
        }
    }
}
