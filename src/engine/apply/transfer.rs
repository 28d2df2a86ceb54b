//! Records that a job was taken from another machine, and forgets what held only on that one.

use crate::engine::checks::baseline::TestBaseline;
use crate::engine::event::Event;
use crate::engine::ids::{StageId, VersionId};
use crate::engine::state::brief::Arrival;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::SteeringSource;

impl Focus {
    pub(super) fn record_arrival(&mut self, event: &Event) {
        let Event::Taken {
            arrival,
            tries_copies_again,
        } = event
        else {
            return;
        };
        self.delivery.was_taken = true;
        self.move_in(arrival);
        self.leave_other_jobs();
        self.leave_gates();
        self.replace_detected(arrival.detected.as_deref());
        self.brief.conversation = None;
        self.delivery.unmerged = None;
        self.checks.found_needs.clear();
        self.checks.has_met_needs = false;
        self.agents.availabilities.clear();
        self.tree_seen = None;
        if *tries_copies_again {
            let mut runs = std::mem::take(&mut self.checks.baseline.runs);
            runs.forget(|reason| !reason.is_in_jobs_copy());
            self.checks.baseline = TestBaseline {
                runs,
                ..TestBaseline::default()
            };
        }
    }

    fn move_in(&mut self, arrival: &Arrival) {
        if self.brief.worktree.is_none() {
            let last = self.stages.last().map(|stage| (stage.id, stage.latest()));
            self.delivery.in_place_until = Some(last.unwrap_or((StageId(0), VersionId::BASE)));
        }
        self.brief.name = arrival.name.clone();
        self.brief.worktree = Some(arrival.worktree.clone());
        self.schedule.has_branched = true;
    }

    fn leave_other_jobs(&mut self) {
        self.schedule.others_spent_usd = 0.0;
        if let Some(start) = &mut self.brief.start {
            start.after = None;
        }
    }

    /// Lifts all gates, as if their files had been removed.
    fn leave_gates(&mut self) {
        self.control.gates.clear();
        self.control.gates_to_write.clear();
        for steering in &mut self.control.steering {
            if matches!(steering.source, SteeringSource::Gate(_)) {
                steering.source = SteeringSource::Said;
            }
        }
    }

    /// Replaces the detected test command. It runs without the user's trust, so it must have been
    /// detected on this machine.
    fn replace_detected(&mut self, detected: Option<&str>) {
        self.settings.detected = detected.map(String::from);
        for stage in &mut self.stages {
            let versions = stage.versions.iter_mut();
            let checkpoints = versions.filter_map(|version| version.checkpoint.as_mut());
            for checkpoint in checkpoints.chain(&mut stage.base) {
                checkpoint.detected = detected.map(String::from);
            }
        }
    }
}
