//! The end of a stage: each peer's last word, and then alpha's verdict. A call is made only for an
//! agent that has not given its own already.

use super::cruxes::{self, CallPermission};
use super::ending::look_before_verdict;
use super::next::Next;
use super::rounds::Rounds;
use super::runs::Repros;
use super::turns::{InFlight, settle_all};
use crate::engine::agents::call::{Call, Step};
use crate::engine::agents::reply::{ReplyBlock, Stance};
use crate::engine::event::Event;
use crate::engine::ids::AgentId;
use crate::engine::ledger::{Fate, Finding};
use crate::engine::state::stage::{Ending, Phase};
use crate::engine::verdict::approval::LastWord;
use crate::engine::verdict::evidence;

impl<'a> Rounds<'a> {
    pub fn finals(&self) -> Next {
        let Rounds { focus, stage, .. } = *self;
        let asked: Vec<_> = focus
            .reviewers(stage)
            .into_iter()
            .filter(|peer| self.owes_a_final(peer))
            .collect();
        let due = self.due_calls(asked.iter().copied(), Step::Final);
        if self.a_peer_is_busy() || !due.is_empty() {
            return Next::Run(due);
        }
        if let Some(next) = self
            .test_version()
            .or_else(|| self.run_repros(Repros::Open))
        {
            return next;
        }
        let unhurried = focus.control.limit_reached.is_none();
        if unhurried
            && !asked.is_empty()
            && self.has_no_last_word()
            && let Some(next) = self.retry()
        {
            return next;
        }
        let objected = focus
            .open_findings()
            .any(|finding| finding.serious() && finding.last_report() >= Some(stage.phase_call));
        if objected && unhurried && self.rounds_left() {
            Next::decide(Event::Reopened)
        } else {
            Next::enter(Phase::Verdict)
        }
    }

    fn owes_a_final(&self, peer: &AgentId) -> bool {
        let Rounds { focus, stage, .. } = *self;
        let mut last_words = evidence::last_words(focus, stage).into_iter();
        let last_word = last_words.find(|word| word.peer == *peer);
        if focus.review_only() {
            // It asks again only where a review that found nothing gave no verdict, or an unclear
            // one.
            let is_undecided =
                |word: LastWord| matches!(word.stance, Stance::Silent | Stance::Unclear);
            let is_whole_and_quiet = !stage.is_split() && stage.ending == Some(Ending::Converged);
            return last_word.is_some_and(is_undecided) && is_whole_and_quiet;
        }
        let is_cut_again = |call: &Call| {
            call.sent.partial && call.order.version == stage.latest() && call.order.task.is_none()
        };
        !last_word.is_some_and(|word| self.stands(&word))
            && !focus.last_review(stage, peer).is_some_and(is_cut_again)
    }

    /// Returns whether the peer's last word still holds, so that another call would only repeat it.
    fn stands(&self, word: &LastWord) -> bool {
        let Rounds { focus, stage, .. } = *self;
        let grounds_a_no = |finding: &Finding| {
            let stands =
                finding.fate == Fate::Disputed || finding.fate == Fate::Open && finding.serious();
            stands && finding.is_held_by(&word.peer)
        };
        let has_decided = match word.stance {
            Stance::Approve => true,
            Stance::Object => focus.ledger.iter().any(grounds_a_no),
            Stance::Silent | Stance::Unclear => false,
        };
        // If this is not the last stage, the next one gets the user's newer steering.
        let is_last_stage = focus.remaining().is_some_and(|rest| rest.is_empty());
        let goes_to_alpha = focus.steering_missed_by(stage).next().is_some();
        let missed_steering = is_last_stage
            && !goes_to_alpha
            && focus
                .control
                .steering
                .iter()
                .any(|it| it.from_call > word.call);
        has_decided && word.saw_all && word.version == stage.latest() && !missed_steering
    }

    /// Returns whether no final review has counted, and no peer has approved or objected to this
    /// version.
    fn has_no_last_word(&self) -> bool {
        let has_decided = |word: &LastWord| {
            word.version == self.stage.latest()
                && matches!(word.stance, Stance::Approve | Stance::Object)
        };
        let a_final_counts = self
            .heard()
            .any(|call| call.order.step == Step::Final && call.counts());
        !a_final_counts
            && !evidence::last_words(self.focus, self.stage)
                .iter()
                .any(has_decided)
    }

    pub fn verdict(&self) -> Next {
        let Rounds { focus, stage, now } = *self;
        let alpha_is_absent = focus.review_only()
            || focus.control.limit_reached.is_some() && focus.acting_alpha().is_none();
        let alpha_is_at_it = focus
            .unsettled_calls()
            .any(|call| call.order.agent.is_alpha());
        if let Some(call) = self
            .summary()
            .filter(|_| stage.verdict.is_none() && !alpha_is_at_it)
        {
            return Next::decide(Event::VerdictGiven { call: call.id });
        }
        if stage.verdict.is_some() || alpha_is_absent {
            return self.end_stage(InFlight::Await);
        }
        match look_before_verdict(focus, stage, now) {
            Some(look) if !alpha_is_at_it => look,
            _ => self.alpha(Step::Final, self.unanswered()),
        }
    }

    /// Returns the call that wrote the latest version, if it included a summary.
    fn summary(&self) -> Option<&'a Call> {
        let call = self.focus.last_writing(self.stage)?;
        (call.is_valid() && call.block().is_some_and(ReplyBlock::sums_up)).then_some(call)
    }

    pub fn end_stage(&self, in_flight: InFlight) -> Next {
        let Rounds { focus, stage, now } = *self;
        let calls = if focus.control.limit_reached.is_none() && !focus.review_only() {
            CallPermission::Allowed
        } else {
            CallPermission::Forbidden
        };
        cruxes::pending(focus, calls)
            .or_else(|| settle_all(focus, in_flight))
            .or_else(|| look_before_verdict(focus, stage, now))
            .unwrap_or_else(|| Next::decide(evidence::stage_ended(focus, stage)))
    }
}
