//! Records the commands that the program runs itself. Each run is filed under the tree it ran on.

use crate::engine::checks::baseline::TestBaseline;
use crate::engine::checks::check::{CheckReason, CheckResult, RunningCheck};
use crate::engine::checks::runs::CheckRuns;
use crate::engine::event::Event;
use crate::engine::ids::CheckId;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;

impl Focus {
    pub(super) fn record_check(&mut self, event: &Event) {
        self.record_running_check(event);
        self.record_in_baseline(event);
        if let Some(stage) = self.stages.last_mut() {
            record_in_stage(stage, event);
        }
    }

    fn record_running_check(&mut self, event: &Event) {
        match event {
            Event::CheckStarted { check } => {
                self.checks.last_id = CheckId(self.checks.last_id.0 + 1);
                self.checks.running = Some(RunningCheck {
                    id: self.checks.last_id,
                    check: check.clone(),
                    outdated: false,
                });
            }
            Event::CheckEnded { .. } => self.checks.running = None,
            Event::VerifyOutdated => {
                if let Some(running) = &mut self.checks.running {
                    running.outdated = true;
                }
            }
            _ => {}
        }
    }

    fn record_in_baseline(&mut self, event: &Event) {
        match event {
            Event::CheckEnded {
                check,
                ran: Some(ran),
            } => {
                self.checks.baseline.failed_once = None;
                if self.tells_of_the_baseline(check) {
                    self.checks.baseline.runs.record(check, ran);
                }
            }
            Event::FailedOnce { check, ran } => {
                self.checks.baseline.failed_once = Some((check.clone(), ran.clone()));
            }
            Event::VersionAdded { .. } | Event::StageStarted { .. } => {
                self.checks.baseline.failed_once = None;
            }
            Event::Diagnosed { diagnosis } => {
                self.checks.baseline.diagnosis = Some(diagnosis.clone())
            }
            Event::NeedsMet { needs } => {
                self.checks.found_needs.extend_from_slice(needs);
                self.checks.has_met_needs = true;
            }
            Event::CopiesJudged { copies } => self.checks.baseline.copies = Some(*copies),
            Event::TrialFailed | Event::VerifyOutdated | Event::SentBack { .. } => {
                self.checks.baseline = TestBaseline::default()
            }
            Event::Continued { stages, .. } if stages.contains(&StageKind::Execute) => {
                self.checks.baseline = TestBaseline::default();
            }
            _ => {}
        }
    }

    fn tells_of_the_baseline(&self, reason: &CheckReason) -> bool {
        match reason {
            // The base of the user's own change is tested in another copy.
            CheckReason::Base => self.review_target().is_none(),
            CheckReason::Original | CheckReason::Control(_) => true,
            _ => reason.is_in_jobs_copy(),
        }
    }
}

fn record_in_stage(stage: &mut Stage, event: &Event) {
    let is_under_way = stage.outcome.is_none();
    match event {
        Event::CheckEnded {
            check,
            ran: Some(ran),
        } => file_run(stage, check, ran),
        Event::FailedOnce {
            check: CheckReason::Verify,
            ..
        } => {
            if let Some(version) = stage.versions.last_mut() {
                version.awaits_look = true;
            }
        }
        Event::NeedsMet { .. } => stage.base_settled = false,
        Event::VerifyKept => {
            if let [.., before, version] = stage.versions.as_mut_slice() {
                version.runs.take_over(&before.runs);
                version.rewritten_by_verify = before.rewritten_by_verify.clone();
            }
        }
        Event::VerifyOutdated => {
            stage.same_verify_from = stage.latest();
            if is_under_way {
                stage
                    .base_runs
                    .forget(|reason| *reason != CheckReason::Base);
            }
            if let Some(version) = stage.versions.last_mut().filter(|_| is_under_way) {
                version.runs.forget(|reason| !reason.involves_a_peer());
                version.rewritten_by_verify.clear();
            }
        }
        Event::TrialFailed if is_under_way => forget_the_failed_start(stage),
        Event::VerifyRefuted { ran, .. } => {
            if let Some(version) = stage.versions.last_mut() {
                version.runs.record(&CheckReason::Verify, ran);
            }
        }
        Event::VerifyRewrites { files } => {
            if let Some(version) = stage.versions.last_mut() {
                version.rewritten_by_verify = files.clone();
            }
        }
        _ => {}
    }
}

fn file_run(stage: &mut Stage, reason: &CheckReason, result: &CheckResult) {
    match (reason, stage.versions.last_mut()) {
        // These are about the project, so only the baseline has them.
        (CheckReason::Trial | CheckReason::Original | CheckReason::Control(_), _) => {}
        (CheckReason::Base | CheckReason::Unchanged | CheckReason::LintOnBase, _) => {
            stage.base_runs.record(reason, result)
        }
        (_, Some(version)) => {
            version.runs.record(reason, result);
            version.awaits_look |= *reason == CheckReason::Verify;
        }
        (_, None) => {}
    }
}

fn forget_the_failed_start(stage: &mut Stage) {
    if let Some(version) = stage.versions.last_mut() {
        return version.runs.forget(|reason| *reason == CheckReason::Verify);
    }
    stage.base = None;
    stage.base_runs = CheckRuns::default();
    // The user may fix the checkout, so it is copied again.
    stage.first_in_copy = None;
}
