//! Records the runs that show whether the tests can be believed.

use crate::engine::checks::baseline::TestBaseline;
use crate::engine::checks::check::{CheckReason, CheckResult};
use crate::engine::event::Event;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;

impl Focus {
    pub(super) fn record_trial(&mut self, event: &Event) {
        match event {
            Event::CheckEnded {
                check,
                ran: Some(ran),
            } => self.record_trial_run(check, ran),
            Event::FailedOnce { check, ran } => {
                self.trial.failed_once = Some((check.clone(), ran.clone()));
            }
            Event::VersionAdded { .. } | Event::StageStarted { .. } => {
                self.trial.failed_once = None;
            }
            Event::Diagnosed { diagnosis } => self.trial.diagnosis = Some(diagnosis.clone()),
            Event::NeedsMet { needs } => {
                self.found_needs.extend_from_slice(needs);
                self.has_met_needs = true;
                if let Some(stage) = self.stages.last_mut() {
                    stage.base_settled = false;
                }
            }
            Event::CopiesJudged { copies } => self.trial.copies = Some(*copies),
            Event::TrialFailed | Event::VerifyOutdated => self.trial = TestBaseline::default(),
            Event::Continued { stages, .. } if stages.contains(&StageKind::Execute) => {
                self.trial = TestBaseline::default();
            }
            _ => {}
        }
    }

    fn record_trial_run(&mut self, check: &CheckReason, ran: &CheckResult) {
        let base_is_in_a_copy = self.own_change().is_some();
        let trial = &mut self.trial;
        trial.failed_once = None;
        let slot = match check {
            CheckReason::Base if base_is_in_a_copy => return,
            CheckReason::Trial | CheckReason::Base | CheckReason::Verify => &mut trial.in_workdir,
            CheckReason::Original => &mut trial.original,
            CheckReason::Control(_) => &mut trial.control,
            _ => return,
        };
        *slot = Some(ran.clone());
    }
}
