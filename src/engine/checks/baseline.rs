//! What is known about whether test results can be trusted, in the job's copy and in other copies.

use super::check::{CheckReason, CheckResult};
use super::grants::Diagnosis;
use super::runs::CheckRuns;
use crate::engine::words::words;

words!(
    /// What the control run showed.
    ControlOutcome {
        Sound = "sound",
        /// Only in logs of format 2: the tests passed in a copy only with the user's rights.
        SoundUnconfined = "sound_unconfined",
        Broken = "broken",
    }
);

/// The runs that show whether the project's test results can be trusted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestBaseline {
    /// The runs of verify in the job's copy, in the checkout, and in the copy for peers' commands.
    pub(in crate::engine) runs: CheckRuns,
    pub(in crate::engine) diagnosis: Option<Diagnosis>,
    /// Whether the tests work in a peer's copy. `None` until a control run, which needs a test
    /// command.
    pub(in crate::engine) copies: Option<ControlOutcome>,
    /// A run that failed, and is to be repeated before it counts.
    pub(in crate::engine) failed_once: Option<(CheckReason, CheckResult)>,
}

/// Getters for code outside the engine.
impl TestBaseline {
    /// Whether the tests work in a peer's copy. `None` until a control run, which needs a test
    /// command.
    pub fn copies(&self) -> Option<ControlOutcome> {
        self.copies
    }
}

impl TestBaseline {
    /// The latest run of verify in the job's copy.
    pub fn in_jobs_copy(&self) -> Option<&CheckResult> {
        self.runs.latest(CheckReason::is_in_jobs_copy)
    }

    /// The run in the user's checkout.
    pub(in crate::engine) fn in_checkout(&self) -> Option<&CheckResult> {
        self.runs.get(&CheckReason::Original)
    }

    /// The run in the copy where the peers' commands are tried.
    pub fn control(&self) -> Option<&CheckResult> {
        self.runs.latest(|it| matches!(it, CheckReason::Control(_)))
    }

    /// Whether a run of verify in a sandbox means something.
    pub fn has_sound_copies(&self) -> bool {
        self.copies == Some(ControlOutcome::Sound)
    }

    pub fn distrusts_peers_commands(&self) -> bool {
        self.copies
            .is_some_and(|copies| copies != ControlOutcome::Sound)
    }
}

/// Returns whether a copy is sound: nothing fails in it that does not also fail in `at_home`, the
/// run of the same tree in its usual place.
pub fn is_sound(in_copy: &CheckResult, at_home: &CheckResult) -> bool {
    in_copy.passed() || in_copy.fails_only_as(at_home)
}
