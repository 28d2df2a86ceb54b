//! The record of the checks that have run on a tree.

use super::check::{CheckReason, CheckResult};

/// One run: why it was made, and what ran with which result.
#[derive(Clone, Debug, PartialEq)]
struct CheckRun {
    reason: CheckReason,
    result: CheckResult,
}

/// The runs on one tree, oldest first. Only the latest for each reason is kept.
///
/// A version has these for its tree, a stage for its base, and the baseline for the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckRuns(Vec<CheckRun>);

impl CheckRuns {
    pub fn get(&self, reason: &CheckReason) -> Option<&CheckResult> {
        self.latest(|it| it == reason)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&CheckReason, &CheckResult)> {
        self.0.iter().map(|run| (&run.reason, &run.result))
    }

    pub(in crate::engine) fn has(&self, reason: &CheckReason) -> bool {
        self.get(reason).is_some()
    }

    /// The result of the latest run that was made for one of these reasons.
    pub(in crate::engine) fn latest(
        &self,
        is_wanted: impl Fn(&CheckReason) -> bool,
    ) -> Option<&CheckResult> {
        let run = self.0.iter().rfind(|run| is_wanted(&run.reason))?;
        Some(&run.result)
    }

    pub(in crate::engine) fn record(&mut self, reason: &CheckReason, result: &CheckResult) {
        self.forget(|it| it == reason);
        self.0.push(CheckRun {
            reason: reason.clone(),
            result: result.clone(),
        });
    }

    pub(in crate::engine) fn forget(&mut self, is_outdated: impl Fn(&CheckReason) -> bool) {
        self.0.retain(|run| !is_outdated(&run.reason));
    }

    /// Takes over what still holds from the runs on an earlier version with the same files.
    pub(in crate::engine) fn take_over(&mut self, earlier: &CheckRuns) {
        self.forget(CheckReason::holds_for_the_same_files);
        let lasting = earlier
            .0
            .iter()
            .filter(|run| run.reason.holds_for_the_same_files());
        self.0.extend(lasting.cloned());
    }
}
