//! Decides which snapshot or which command is due on a version of the code.

use super::next::{Next, WantedOp};
use super::rounds::Rounds;
use crate::engine::checks::check::CheckReason;
use crate::engine::ledger::{Fate, Finding, Proof};
use crate::engine::op::SnapshotReason;

/// Which findings' commands are run.
#[derive(Clone, Copy, PartialEq)]
pub enum Repros {
    /// Only those of open findings.
    Open,
    /// Those of resolved findings too, which catches a fault that has come back.
    All,
}

impl Rounds<'_> {
    /// Takes the checkpoint of a new version of the code, verifies it, and sees what verify has
    /// left.
    pub fn test_version(&self) -> Option<Next> {
        if !self.stage.executes() {
            return None;
        }
        let work = self.stage.latest_version()?;
        if work.checkpoint.is_none() {
            Some(Next::want(WantedOp::Look(SnapshotReason::NewVersion)))
        } else if work.awaits_look {
            Some(Next::want(WantedOp::Look(SnapshotReason::AfterVerify)))
        } else if work.verify().is_none() && self.focus.has_verify() {
            Some(Next::check(self.focus, CheckReason::Verify))
        } else {
            None
        }
    }

    /// Returns the next check that can turn the version red. These run before alpha hears the
    /// result.
    pub fn check_before_mending(&self) -> Option<Next> {
        self.test_users_base()
            .or_else(|| self.test_unchanged())
            .or_else(|| self.try_as_committed())
    }

    /// Returns the next check whose result the reviewers are shown. These run before a round.
    pub fn check_before_review(&self) -> Option<Next> {
        self.try_tests_on_base()
            .or_else(|| self.prove())
            .or_else(|| self.run_blind_tests())
            .or_else(|| self.run_repros(Repros::Open))
            .or_else(|| self.cross_test())
    }

    /// Tests the base of the user's own change, in a copy.
    fn test_users_base(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let has_run = stage.latest_version()?.verify().is_some();
        let is_needed = focus.review_target().is_some() && has_run && stage.base_verify().is_none();
        let can_tell = focus.checks.baseline.has_sound_copies();
        (is_needed && can_tell).then(|| Next::check(focus, CheckReason::Base))
    }

    /// Tests the checkpoint in a fresh copy, so that a pass cannot depend on a file that the change
    /// lacks.
    fn try_as_committed(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let work = stage.latest_version()?;
        let checkpoint = work.checkpoint.as_ref()?;
        let lacks_files = !stage.lacking_from(checkpoint).is_empty();
        // A new test may have passed on what its failing run left.
        let passed_late = checkpoint.has_tests && !work.verify()?.flaky.is_empty();
        let is_due =
            (lacks_files || passed_late) && work.green() && !work.runs.has(&CheckReason::Committed);
        let can_tell = focus.checks.baseline.has_sound_copies() && focus.review_target().is_none();
        (is_due && can_tell).then(|| Next::check(focus, CheckReason::Committed))
    }

    /// Finds out whether the tests of the whole change would pass without it.
    fn try_tests_on_base(&self) -> Option<Next> {
        let Rounds { focus, stage, .. } = *self;
        let work = stage.latest_version()?;
        let is_whole_change = stage.series.task.is_none();
        let passes = work.green() || stage.inherited_red();
        let is_due =
            work.checkpoint.as_ref()?.has_tests && !work.runs.has(&CheckReason::TestsOnBase);
        let can_tell = focus.checks.baseline.has_sound_copies();
        (is_whole_change && passes && is_due && can_tell)
            .then(|| Next::check(focus, CheckReason::TestsOnBase))
    }

    /// Runs the next finding's command that has not run on this version.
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
        Some(Next::check(self.focus, CheckReason::Repro(finding.id)))
    }

    /// Runs each fork's tests on alpha's code, and alpha's on the fork.
    fn cross_test(&self) -> Option<Next> {
        let work = self.stage.latest_version()?;
        let can_tell =
            work.verify().is_some() && !self.focus.checks.baseline.distrusts_peers_commands();
        if !can_tell || self.stage.series.task.is_some() {
            return None;
        }
        let forks = self
            .focus
            .peers()
            .filter(|peer| self.focus.fork(self.stage, peer).is_some());
        let mut checks = forks.flat_map(|peer| {
            [
                CheckReason::ForkTests(peer.clone()),
                CheckReason::AlphaTests(peer.clone()),
            ]
        });
        let check = checks.find(|check| !work.runs.has(check))?;
        Some(Next::check(self.focus, check))
    }

    /// Returns which commands to run before the phase goes on: all of them if the stage is about to
    /// converge.
    pub fn repros_due(&self) -> Repros {
        if self.converged() && self.stage.series.task.is_none() {
            Repros::All
        } else {
            Repros::Open
        }
    }
}
