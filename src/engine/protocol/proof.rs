//! Decides which run is due to prove a change that passes its tests, and when alpha hears of what
//! the program has found.

use super::next::Next;
use super::rounds::Rounds;
use crate::engine::checks::blind_tests;
use crate::engine::checks::check::CheckReason;
use crate::engine::event::Event;
use crate::engine::ledger::Finding;
use crate::engine::state::stage::Phase;

impl Rounds<'_> {
    /// Tests the proof base again, when the commands are no longer those that ran on it.
    pub fn test_unchanged(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let has_run = stage.latest_version()?.verify().is_some();
        let is_due = has_run && focus.tests_before(stage).is_none();
        let can_tell = focus.checks.baseline.has_sound_copies();
        (is_due && can_tell).then(|| Next::check(focus, CheckReason::Unchanged))
    }

    /// Returns the next run that the verdict needs.
    pub fn prove(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let work = stage.latest_version()?;
        let facts = work.checkpoint.as_ref()?.facts.as_ref()?;
        let is_whole_change = stage.series.task.is_none();
        if !is_whole_change || work.red() {
            return None;
        }
        let can_test = work.green() && focus.checks.baseline.has_sound_copies();
        let can_lint =
            !focus.lint_commands().is_empty() && !focus.checks.baseline.distrusts_peers_commands();
        let wanted = [
            (CheckReason::OldTests, can_test && facts.touches_tests),
            (CheckReason::Coverage, can_test && facts.has_code),
            (CheckReason::Lint, can_lint && facts.needs_tests),
        ];
        let mut due = wanted
            .into_iter()
            .filter(|(reason, is_wanted)| *is_wanted && !work.runs.has(reason));
        let next = due.next().map(|(reason, _)| Next::check(focus, reason));
        self.test_unchanged()
            .or(next)
            .or_else(|| self.lint_the_base())
    }

    /// Runs the linters on the base. That is needed only if they complain of the change, or
    /// cannot start on it.
    fn lint_the_base(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let lint = stage.latest_version()?.runs.get(&CheckReason::Lint)?;
        let is_clean = lint.passed() && lint.measured.unstarted.is_empty();
        let is_due = !is_clean && focus.lint_before(stage, &lint.command).is_none();
        is_due.then(|| Next::check(focus, CheckReason::LintOnBase))
    }

    pub fn run_blind_tests(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let is_before_review = stage.series.task.is_none() && stage.series.rounds == 0;
        let can_tell = stage.latest_version()?.green() && focus.checks.baseline.has_sound_copies();
        let check = blind_tests::due(focus, stage).filter(|_| is_before_review && can_tell)?;
        Some(Next::check(focus, check))
    }

    /// Sends what the program has found back to alpha, once, before a peer is paid to read it.
    pub fn tell_alpha_first(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let checkpoint = stage.latest_version()?.checkpoint.as_ref()?;
        let has_marks = checkpoint
            .facts
            .as_ref()
            .is_some_and(|it| !it.conflict_marks.is_empty());
        let is_unheard_failure =
            |it: &Finding| it.says.is_of_blind_tests && !it.shown && stage.series.rounds == 0;
        let has_holds = || !focus.holds_for_alpha(stage).is_empty();
        let why = if !checkpoint.blanked.is_empty() && !stage.sent_back_for_secret {
            Event::SentBackForSecret
        } else if focus.open_findings().any(is_unheard_failure)
            || !stage.sent_back_unproven && self.rounds_left() && (has_marks || has_holds())
        {
            Event::SentBackUnproven
        } else {
            return None;
        };
        Some(Next::Decide(vec![
            why,
            Event::Entered {
                phase: Phase::Revise,
            },
        ]))
    }
}
