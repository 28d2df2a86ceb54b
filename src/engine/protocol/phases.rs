//! What a stage does next: one function for each phase.

use super::cruxes::{self, Calls};
use super::ending::{self, Cut, look_before_verdict, open_drafts, take_what_is_there};
use super::limits::{Reached, seconds};
use super::next::{Next, Want};
use super::rounds::{Repros, Rounds};
use super::trial;
use super::turns::{InFlight, Turn, alpha_turn, settle_all, wait_for};
use crate::engine::approval::LastWord;
use crate::engine::call::{Call, Step};
use crate::engine::check::Check;
use crate::engine::event::Event;
use crate::engine::evidence;
use crate::engine::focus::Focus;
use crate::engine::ids::{AgentId, FindingId, Time};
use crate::engine::ledger::Finding;
use crate::engine::lifecycle::Limit;
use crate::engine::op::Look;
use crate::engine::reply::Stance;
use crate::engine::settings::StageKind;
use crate::engine::stage::{Ending, Phase, Stage};

/// A round waits at least this many seconds for a slow peer.
const LEAST_GRACE: f64 = 3.0;

pub fn advance(focus: &Focus, stage: &Stage, now: Time) -> Next {
    let rounds = Rounds { focus, stage, now };
    if let Some(limit) = focus.winding
        && let Some(next) = rounds.wind_up(limit)
    {
        return next;
    }
    match stage.phase {
        Phase::Prepare => rounds.prepare(),
        Phase::Draft => rounds.draft(),
        Phase::Build => rounds.alpha(Step::Draft, vec![]),
        Phase::Check => rounds.check(),
        Phase::Review => rounds.review(),
        Phase::Weigh => rounds.weigh(),
        Phase::Revise | Phase::Mend => rounds.alpha(Step::Revise, rounds.unanswered()),
        Phase::Finals => rounds.finals(),
        Phase::Verdict => rounds.verdict(),
    }
}

impl<'a> Rounds<'a> {
    /// Near a limit, whatever comes before the finals gives way to them.
    fn wind_up(&self, limit: Limit) -> Option<Next> {
        let Rounds { focus, stage, now } = *self;
        if matches!(stage.phase, Phase::Finals | Phase::Verdict) {
            return None;
        }
        // The finals need the result of verify, so that is left to finish.
        let only_verify_runs = stage.phase == Phase::Check && focus.unsettled.is_empty();
        let awaits = limit == Limit::Budget || only_verify_runs || focus.running().next().is_none();
        let in_flight = if awaits {
            InFlight::Await
        } else {
            InFlight::End
        };
        if let Some(next) = settle_all(focus, in_flight).or_else(|| open_drafts(focus, stage)) {
            return Some(next);
        }
        if stage.interrupted {
            return Some(take_what_is_there());
        }
        if stage.versions.is_empty() {
            return Some(ending::cut_short(
                focus,
                stage,
                Cut::Limit(Reached::Spent(limit)),
                now,
            ));
        }
        if stage.verdict.is_some() {
            return None;
        }
        let converged = self.converged() && stage.series.task.is_none();
        let ending = if converged {
            Ending::Converged
        } else {
            Ending::WoundUp
        };
        let tests = self
            .test_version()
            .or_else(|| self.run_repros(self.repros_due()));
        Some(tests.unwrap_or_else(|| ending::end_series(focus, stage, ending)))
    }

    fn prepare(&self) -> Next {
        let Rounds { focus, stage, .. } = *self;
        if stage.base.is_none() {
            return Next::want(Want::Look(Look::Base));
        }
        if focus.own_change().is_some() {
            return take_what_is_there();
        }
        let is_untried = stage.base_verify.is_none() || focus.trial.in_workdir.is_none();
        if is_untried && focus.has_verify() {
            return Next::check(focus, Check::Base);
        }
        if stage.base_verify.is_some() && !stage.base_settled {
            return Next::want(Want::Look(Look::Base));
        }
        if let Some(next) = trial::follow_up(focus) {
            return next;
        }
        match self.tasks() {
            // One task is the whole change, and would be reviewed twice.
            Ok(tasks) if tasks.len() < 2 => Next::decide(Event::TasksListed { tasks: vec![] }),
            Ok(tasks) => Next::decide(Event::TasksListed { tasks }),
            Err(next) => next,
        }
    }

    /// Those of the latest plan, or those into which alpha splits a plan of the user's.
    fn tasks(&self) -> Result<Vec<String>, Next> {
        let Rounds { focus, stage, now } = *self;
        let earlier = focus.stages_before(stage);
        let mut since_last_build = earlier.iter().rev().take_while(|stage| !stage.executes());
        let has_users_plan = focus.attachments.iter().any(|attachment| !attachment.brief);
        let block = match since_last_build.find(|stage| stage.kind == StageKind::Plan) {
            Some(plan) => focus.verdict(plan),
            None if has_users_plan && !earlier.iter().any(Stage::executes) => {
                alpha_turn(focus, stage.first_call, Step::Split, vec![], now)?.block()
            }
            None => None,
        };
        Ok(block.map(|block| block.tasks.clone()).unwrap_or_default())
    }

    fn draft(&self) -> Next {
        let Rounds { focus, stage, now } = *self;
        let peers = self.due_calls(focus.peers(), Step::Draft);
        if let Err(next) = alpha_turn(focus, stage.phase_call, Step::Draft, vec![], now) {
            return next.and(peers);
        }
        if self.a_peer_is_busy() || !peers.is_empty() {
            return Next::Run(peers);
        }
        let takes_part =
            |peer| matches!(self.turn(peer, Step::Draft), Turn::Done(_)) || focus.available(peer);
        if !focus.peers().any(takes_part)
            && let Some(wait) = wait_for(focus, focus.peers())
        {
            return wait;
        }
        open_drafts(focus, stage).unwrap_or(Next::IDLE)
    }

    /// Alpha's reply moves the stage to its next phase, so there is nothing to do with a finished
    /// call.
    fn alpha(&self, step: Step, findings: Vec<FindingId>) -> Next {
        alpha_turn(self.focus, self.stage.phase_call, step, findings, self.now)
            .err()
            .unwrap_or(Next::IDLE)
    }

    fn check(&self) -> Next {
        let Rounds { focus, stage, .. } = *self;
        if let Some(next) = self.test_version() {
            return next;
        }
        if stage.verdict.is_some() {
            // Alpha says that it is blocked.
            return self.end_stage(InFlight::End);
        }
        if stage.executes()
            && let Some(next) = trial::follow_up(focus)
                .or_else(|| self.test_users_base())
                .or_else(|| self.try_as_committed())
        {
            return next;
        }
        let is_users_own = focus.own_change().is_some() && stage.round == 0;
        if !is_users_own && let Some(next) = self.mend_red().or_else(|| self.send_back_empty()) {
            return next;
        }
        if let Some(next) = self
            .try_tests_on_base()
            .or_else(|| self.run_repros(Repros::Open))
            .or_else(|| self.cross_test())
            .or_else(|| self.manual_gate())
        {
            return next;
        }
        if self.stalled() {
            return self.end_series(Ending::NoProgress);
        }
        if !self.rounds_left() {
            return self.end_series(Ending::RoundLimit);
        }
        let first = self.pass_on_findings().or_else(|| self.wait_for_owner());
        first.unwrap_or_else(|| Next::decide(Event::RoundStarted))
    }

    /// Red goes back to alpha before any peer is paid.
    fn mend_red(&self) -> Option<Next> {
        let stage = self.stage;
        if !stage.newly_red() {
            return None;
        }
        if self.stalled() || stage.series.mends >= self.focus.choices().rounds_in(stage.kind) {
            return Some(self.end_series(Ending::Red));
        }
        let measured = Event::ProgressMeasured {
            progress: self.progress(),
        };
        Some(Next::Decide(vec![
            measured,
            Event::Entered { phase: Phase::Mend },
        ]))
    }

    /// So does no change at all, once, unless alpha has said why none is needed.
    fn send_back_empty(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let is_whole_change = stage.executes() && stage.series.task.is_none();
        if !is_whole_change || focus.has_change(stage) || focus.no_change_reason(stage).is_some() {
            return None;
        }
        if stage.sent_back_empty {
            return Some(self.end_series(Ending::NoWork));
        }
        Some(Next::Decide(vec![
            Event::SentBackEmpty,
            Event::Entered {
                phase: Phase::Revise,
            },
        ]))
    }

    fn review(&self) -> Next {
        let Rounds { focus, stage, now } = *self;
        let due = self.due_calls(focus.peers(), Step::Review);
        if !due.is_empty() {
            return Next::Run(due);
        }
        let is_current = |call: &&Call| {
            call.order.version == stage.latest() && call.order.task == stage.series.task
        };
        let current: Vec<_> = self.heard().filter(is_current).collect();
        let valid: Vec<_> = current
            .iter()
            .copied()
            .filter(|call| call.is_valid())
            .collect();
        if valid.is_empty() {
            return self.without_valid_review(&current);
        }
        let quiet = !stage.newly_red() && !focus.live().any(Finding::serious);
        if self.a_peer_is_busy() && self.must_await_slow_peers(quiet) {
            return Next::IDLE;
        }
        match self.grace_ends(&valid) {
            Some(time) if time > now => Next::want(Want::Wake(time)),
            _ => self.close_round(quiet),
        }
    }

    fn without_valid_review(&self, heard: &[&Call]) -> Next {
        if self.a_peer_is_busy() {
            return Next::IDLE;
        }
        let objected = heard.iter().any(|call| call.stance == Some(Stance::Object));
        let partial = heard.iter().any(|call| call.is_partial());
        if (objected || partial) && self.focus.live().any(Finding::serious) {
            self.close_round(false)
        } else if partial {
            // Asking again would show the peers the same part.
            self.end_series(Ending::NoReview)
        } else {
            self.retry()
                .unwrap_or_else(|| self.end_series(Ending::NoReview))
        }
    }

    /// Going on is of no use if this round would be the last, since a stage cannot end while a
    /// review runs. Nor is it if all that is open awaits the ruling of a peer who is at it.
    fn must_await_slow_peers(&self, quiet: bool) -> bool {
        let series = &self.stage.series;
        let would_be_last =
            quiet && series.task.is_none() && series.quiet + 1 >= self.quiet_needed();
        let serious: Vec<_> = self
            .focus
            .live()
            .filter(|finding| finding.serious())
            .collect();
        let is_being_ruled = |id| {
            self.focus
                .running()
                .any(|call| call.order.findings.contains(id))
        };
        let only_rulings_are_left =
            !serious.is_empty() && serious.iter().all(|finding| is_being_ruled(&finding.id));
        would_be_last || only_rulings_are_left || self.focus.review_only()
    }

    /// When the round stops waiting for its slower peers.
    fn grace_ends(&self, valid: &[&Call]) -> Option<Time> {
        let slowest = valid
            .iter()
            .map(|call| call.usage.seconds)
            .fold(0.0, f64::max);
        let grace = self
            .focus
            .choices()
            .grace
            .map_or(slowest.max(LEAST_GRACE), |grace| grace as f64);
        let of_this_round =
            |call: &&Call| call.id >= self.stage.phase_call && call.order.round == self.stage.round;
        let slow = self.focus.unsettled_calls().filter(of_this_round);
        slow.map(|call| call.started + seconds(slowest + grace))
            .max()
    }

    fn close_round(&self, quiet: bool) -> Next {
        let mut progress = self.progress();
        if quiet {
            progress.stalls = 0;
        }
        Next::Decide(vec![
            Event::ProgressMeasured { progress },
            Event::RoundClosed { quiet },
        ])
    }

    fn weigh(&self) -> Next {
        if let Some(next) = self
            .test_version()
            .or_else(|| self.run_repros(self.repros_due()))
        {
            return next;
        }
        if self.converged() {
            return self.end_series(Ending::Converged);
        }
        if self.focus.review_only() {
            return self.end_series(Ending::RoundLimit);
        }
        let has_work = !self.unanswered().is_empty() || self.stage.newly_red();
        Next::enter(if has_work && !self.stalled() {
            Phase::Revise
        } else {
            Phase::Check
        })
    }

    fn finals(&self) -> Next {
        let Rounds { focus, stage, .. } = *self;
        let asked: Vec<_> = focus
            .peers()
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
        let unhurried = focus.winding.is_none();
        if unhurried
            && !asked.is_empty()
            && self.has_no_last_word()
            && let Some(next) = self.retry()
        {
            return next;
        }
        let objected = focus
            .live()
            .any(|finding| finding.serious() && finding.call >= stage.phase_call);
        if objected && unhurried && self.rounds_left() {
            Next::decide(Event::Reopened)
        } else {
            Next::enter(Phase::Verdict)
        }
    }

    /// `paircode review` asks again only where a review that found nothing gave no verdict, or an
    /// unclear one.
    fn owes_a_final(&self, peer: &AgentId) -> bool {
        if !self.focus.review_only() {
            return true;
        }
        let last_word = evidence::last_words(self.focus, self.stage)
            .into_iter()
            .find(|word| word.peer == *peer);
        let undecided =
            last_word.is_some_and(|word| matches!(word.stance, Stance::Silent | Stance::Unclear));
        undecided && self.stage.ending == Some(Ending::Converged)
    }

    /// No final has counted, and no peer's last word on this version is a yes or a no either.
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

    fn verdict(&self) -> Next {
        let Rounds { focus, stage, now } = *self;
        let alpha_is_absent =
            focus.review_only() || focus.winding.is_some() && focus.acting_alpha().is_none();
        let alpha_is_at_it = focus
            .unsettled_calls()
            .any(|call| call.order.agent.is_alpha());
        if stage.verdict.is_some() || alpha_is_absent {
            return self.end_stage(InFlight::Await);
        }
        match look_before_verdict(focus, stage, now) {
            Some(look) if !alpha_is_at_it => look,
            _ => self.alpha(Step::Final, self.unanswered()),
        }
    }

    fn end_stage(&self, in_flight: InFlight) -> Next {
        let Rounds { focus, stage, now } = *self;
        let calls = if focus.winding.is_none() && !focus.review_only() {
            Calls::Allowed
        } else {
            Calls::Forbidden
        };
        cruxes::pending(focus, calls)
            .or_else(|| settle_all(focus, in_flight))
            .or_else(|| look_before_verdict(focus, stage, now))
            .unwrap_or_else(|| Next::decide(evidence::stage_ended(focus, stage)))
    }
}
