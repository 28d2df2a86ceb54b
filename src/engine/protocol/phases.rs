//! What a stage does next: one function for each phase.

use super::baseline;
use super::ending::{self, CutReason, open_drafts, take_what_is_there};
use super::limits::LimitStatus;
use super::next::{Next, WantedOp};
use super::rounds::Rounds;
use super::turns::{InFlight, Turn, alpha_turn, settle_all, wait_for};
use crate::engine::agents::call::{Call, Step};
use crate::engine::agents::reply::Stance;
use crate::engine::checks::check::CheckReason;
use crate::engine::event::Event;
use crate::engine::ids::{FindingId, Time};
use crate::engine::ledger::Finding;
use crate::engine::op::SnapshotReason;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::Limit;
use crate::engine::state::stage::{Ending, Phase, Stage};
use crate::engine::state::update::UpdateStep;

pub fn advance(focus: &Focus, stage: &Stage, now: Time) -> Next {
    let rounds = Rounds { focus, stage, now };
    if focus.is_question() {
        return rounds.question();
    }
    if let Some(limit) = focus.control.limit_reached
        && let Some(next) = rounds.wind_up(limit)
    {
        return next;
    }
    match stage.phase {
        Phase::Prepare => rounds.prepare(),
        Phase::Draft => rounds.draft(),
        Phase::Build => rounds.build(),
        Phase::Check => rounds.check(),
        Phase::Review => rounds.review(),
        Phase::Weigh => rounds.weigh(),
        Phase::Revise | Phase::Mend => rounds.alpha(Step::Revise, rounds.unanswered()),
        Phase::Finals => rounds.finals(),
        Phase::Verdict => rounds.verdict(),
    }
}

impl<'a> Rounds<'a> {
    /// Returns the step that skips ahead to the finals when a limit is near.
    fn wind_up(&self, limit: Limit) -> Option<Next> {
        let Rounds { focus, stage, now } = *self;
        if matches!(stage.phase, Phase::Finals | Phase::Verdict) && !stage.versions.is_empty() {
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
                CutReason::Limit(LimitStatus::Spent(limit)),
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
        let update_at = |step| stage.update.as_ref().filter(|update| update.step == step);
        if let Some(update) = update_at(UpdateStep::Asked) {
            let at = update.onto.clone();
            return Next::want(WantedOp::Branch { at, lay_on: None });
        }
        let Some(base) = &stage.base else {
            return Next::want(WantedOp::Look(SnapshotReason::Base));
        };
        if focus.review_target().is_some() {
            return take_what_is_there();
        }
        let is_untried =
            stage.base_verify().is_none() || focus.checks.baseline.in_jobs_copy().is_none();
        if is_untried && focus.has_verify() {
            return Next::check(focus, CheckReason::Base);
        }
        if stage.base_verify().is_some() && !stage.base_settled {
            return Next::want(WantedOp::Look(SnapshotReason::Base));
        }
        if let Some(next) = baseline::follow_up(focus) {
            return next;
        }
        if let Some(update) = update_at(UpdateStep::AtTheBase) {
            return Next::want(WantedOp::Branch {
                at: base.commit.clone(),
                lay_on: Some(update.change.clone()),
            });
        }
        match self.tasks() {
            // One task is the whole change, and would be reviewed twice.
            Ok(tasks) if tasks.len() < 2 => Next::decide(Event::TasksListed { tasks: vec![] }),
            Ok(tasks) => Next::decide(Event::TasksListed { tasks }),
            Err(next) => next,
        }
    }

    fn draft(&self) -> Next {
        let Rounds { focus, stage, now } = *self;
        let peers = self.due_calls(focus.drafters(stage).into_iter(), Step::Draft);
        let reported = focus
            .open_findings()
            .filter(|it| it.feedback_key.is_some() && it.answer.is_none());
        let reported = reported.map(|finding| finding.id).collect();
        if let Err(next) = alpha_turn(focus, stage.phase_call, Step::Draft, reported, now) {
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

    /// Returns the next step in alpha's turn. A finished call needs none, because its reply moves
    /// the stage to the next phase.
    pub fn alpha(&self, step: Step, findings: Vec<FindingId>) -> Next {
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
            && let Some(next) = baseline::follow_up(focus).or_else(|| self.check_before_mending())
        {
            return next;
        }
        let is_users_own =
            focus.review_target().is_some() && stage.round == 0 && !focus.alpha_has_written();
        if !is_users_own && let Some(next) = self.mend_red().or_else(|| self.send_back_empty()) {
            return next;
        }
        if stage.series.task.is_some() {
            return self.hand_task_over();
        }
        if let Some(next) = self.take_in_late_reviews() {
            return next;
        }
        if let Some(scrutiny) = focus.scrutiny_outgrown(stage) {
            return Next::decide(Event::ScrutinySet { scrutiny });
        }
        let tell_alpha = || self.tell_alpha_first().filter(|_| !is_users_own);
        if let Some(next) = self
            .check_before_review()
            .or_else(tell_alpha)
            .or_else(|| self.manual_gate())
        {
            return next;
        }
        // `--fix` starts with the findings of an earlier review.
        if is_users_own && !focus.review_only() && !self.unanswered().is_empty() {
            return Next::enter(Phase::Revise);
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

    /// Sends a new test failure back to alpha, before any peer is paid.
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

    /// Sends an empty change back to alpha, once, unless alpha has said why none is needed.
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
        let due = self.due_calls(focus.reviewers(stage).into_iter(), Step::Review);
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
        let quiet = !stage.newly_red() && !focus.open_findings().any(Finding::serious);
        if self.a_peer_is_busy() && self.must_await_slow_peers(quiet) {
            return Next::IDLE;
        }
        match self.grace_ends(&valid) {
            Some(time) if time > now => Next::want(WantedOp::Wake(time)),
            _ => self.close_round(quiet),
        }
    }

    fn without_valid_review(&self, heard: &[&Call]) -> Next {
        if self.a_peer_is_busy() {
            return Next::IDLE;
        }
        let objected = heard.iter().any(|call| call.stance == Some(Stance::Object));
        let partial = heard.iter().any(|call| call.is_partial());
        if (objected || partial) && self.focus.open_findings().any(Finding::serious) {
            self.close_round(false)
        } else if partial {
            // Asking again would show the peers the same part.
            self.end_series(Ending::NoReview)
        } else {
            self.retry()
                .unwrap_or_else(|| self.end_series(Ending::NoReview))
        }
    }

    fn close_round(&self, quiet: bool) -> Next {
        let mut progress = self.progress();
        if quiet {
            progress.stalls = 0;
        }
        let slow = self.focus.peers().filter(|peer| self.is_busy(peer));
        let without = slow.cloned().collect();
        Next::Decide(vec![
            Event::ProgressMeasured { progress },
            Event::RoundClosed { quiet, without },
        ])
    }

    fn weigh(&self) -> Next {
        if let Some(next) = self
            .test_version()
            .or_else(|| self.prove())
            .or_else(|| self.run_repros(self.repros_due()))
        {
            return next;
        }
        if self.stage.parts() > Some(self.stage.round) {
            return Next::decide(Event::RoundStarted);
        }
        if self.minor_findings_are_due() {
            return Next::enter(Phase::Revise);
        }
        if self.converged() {
            return self.end_series(Ending::Converged);
        }
        if self.focus.review_only() {
            return self.end_series(Ending::RoundLimit);
        }
        let awaits_answer = |finding: &Finding| finding.serious() && finding.answer.is_none();
        let has_work = self.focus.open_findings().any(awaits_answer) || self.stage.newly_red();
        Next::enter(if has_work && !self.stalled() {
            Phase::Revise
        } else {
            Phase::Check
        })
    }

    /// Returns whether alpha should revise for minor findings on code. They get one revision, if a
    /// round is left to review it.
    fn minor_findings_are_due(&self) -> bool {
        let Rounds { focus, stage, .. } = *self;
        let is_quiet_code =
            stage.executes() && stage.series.task.is_none() && stage.series.quiet > 0;
        if !is_quiet_code || focus.review_only() || focus.acting_alpha().is_none() {
            return false;
        }
        let is_minor = |id: &FindingId| focus.ledger.get(*id).is_some_and(|it| !it.serious());
        let took_minors = |call: &Call| {
            let revised_the_whole = call.order.step == Step::Revise && call.order.task.is_none();
            revised_the_whole && call.produced.is_some() && call.order.findings.iter().any(is_minor)
        };
        let had_their_turn = focus.stage_calls(stage).iter().any(took_minors);
        !had_their_turn && self.rounds_left() && !self.unanswered().is_empty()
    }
}
