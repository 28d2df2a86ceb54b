//! What a job has come to as a whole.

use crate::engine::agents::call::Call;
use crate::engine::ids::VersionId;
use crate::engine::ledger::Fate;
use crate::engine::state::focus::Focus;
use crate::engine::state::hold::{Hold, HoldKind};
use crate::engine::state::lifecycle::{End, JobResult, Steering};
use crate::engine::state::stage::{Outcome, Stage};

impl Focus {
    /// Returns whether the job is done, every stage since the last `--continue` is approved, and
    /// nothing is left for the user to deal with.
    pub fn agreed(&self) -> bool {
        self.control.end == Some(End::Done)
            && self.control.caveats.is_empty()
            && self
                .current_pass()
                .iter()
                .all(|stage| stage.approval.is_some())
            && self.ledger.with_fate(Fate::Disputed).next().is_none()
            && !self.has_unheard_decision()
    }

    /// Returns what the program could not prove of the job's change, as of its end.
    pub fn holds(&self) -> &[Hold] {
        &self.control.holds
    }

    /// Returns whether the job is agreed, and has no hold.
    pub fn is_ready(&self) -> bool {
        self.agreed() && self.holds().is_empty()
    }

    pub fn result(&self) -> Option<JobResult> {
        if self.control.end != Some(End::Done) {
            return None;
        }
        let build = self.stages.iter().rfind(|stage| stage.executes());
        let has_no_command = build.and_then(|it| it.latest_version()?.verify()).is_none();
        let lacks_only_a_command =
            has_no_command && self.holds().iter().all(|it| it.kind == HoldKind::NoTests);
        Some(if self.is_question() {
            JobResult::Answered
        } else if !self.agreed() || self.delivery.unmerged.is_some() {
            JobResult::NeedsYou
        } else if self.is_ready() {
            JobResult::Agreed
        } else if lacks_only_a_command {
            JobResult::Untested
        } else {
            JobResult::Held
        })
    }

    /// Returns the steering that came after alpha last wrote, so only reviewers saw it. Empty
    /// unless the job is agreed.
    pub fn steering_that_no_writer_got(&self) -> impl Iterator<Item = &Steering> {
        let last_written = self
            .calls
            .iter()
            .rfind(|call| call.could_affect_the_work() && call.order.agent.is_alpha());
        let agreed = self.agreed();
        self.control.steering.iter().filter(move |steering| {
            agreed && last_written.is_some_and(|call| call.id < steering.from_call)
        })
    }

    /// Returns the steering that came during this build, after alpha's last turn at the change.
    pub(in crate::engine) fn steering_missed_by(
        &self,
        build: &Stage,
    ) -> impl Iterator<Item = &Steering> {
        let writes = |call: &&Call| call.order.agent.is_alpha() && call.could_affect_the_work();
        let last_turn = self
            .stage_calls(build)
            .iter()
            .rfind(writes)
            .filter(|_| build.executes());
        let steering = self.control.steering.iter();
        steering.filter(move |it| last_turn.is_some_and(|call| call.id < it.from_call))
    }

    /// Returns whether the user has decided a crux and no call that could act on it has run since.
    pub fn has_unheard_decision(&self) -> bool {
        let last_heard = self
            .calls
            .iter()
            .rfind(|call| call.could_affect_the_work())
            .map(|call| call.seq);
        let decided = self
            .ledger
            .with_fate(Fate::Decided)
            .filter(|it| !it.was_overruled());
        let mut decisions = decided.filter_map(|finding| finding.thread.last());
        decisions.any(|decision| Some(decision.when.seq) > last_heard)
    }

    /// Returns the version that is the stage's result: the last one reviewed, or else the latest.
    /// For code, and for a sealed stage, it is always the latest.
    pub fn final_version(&self, stage: &Stage) -> VersionId {
        if stage.executes() || stage.outcome == Some(Outcome::Sealed) {
            return stage.latest();
        }
        stage
            .version_ids()
            .rfind(|version| self.is_reviewed(stage, *version))
            .unwrap_or(stage.latest())
    }
}
