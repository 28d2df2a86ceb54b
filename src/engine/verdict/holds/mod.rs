//! Holds: what the program could not prove of a change. Ready is `agreed` with no hold.
//!
//! They are worked out once, when the job ends, and recorded. So a later rule never changes the
//! verdict of a finished job. Nothing here may pass because a run is missing.

mod change;
mod claims;
mod files;
mod found;
mod lines;
mod old_tests;
mod renames;
mod ticket;

use self::change::ProvenChange;
pub use self::change::files_of;
use self::found::{FoundHolds, Mender};
use crate::engine::state::facts::ChangeFacts;
use crate::engine::state::focus::Focus;
use crate::engine::state::hold::{Hold, HoldKind};
use crate::engine::state::stage::Stage;

impl Focus {
    /// Returns the holds of all the work that has not landed.
    pub(in crate::engine) fn find_holds(&self) -> Vec<Hold> {
        let mut found = FoundHolds::default();
        let unlanded = self
            .stages
            .get(self.unlanded_from().0..)
            .unwrap_or_default();
        let last = unlanded.iter().rfind(|stage| stage.base.is_some());
        let Some(last) = last else {
            return vec![];
        };
        let mut next = Some(last);
        while let Some(stage) = next {
            self.weigh_build(stage, &mut found);
            next = self.unlanded_build_before(self.first_proven_with(stage));
        }
        claims::weigh(self, last, &mut found);
        found.sorted(|_| true)
    }

    /// Returns what would hold the stage's latest version. Reviewers are told of these.
    pub fn holds_so_far(&self, stage: &Stage) -> Vec<Hold> {
        self.weigh_so_far(stage).sorted(|_| true)
    }

    /// Returns those that alpha could end.
    pub fn holds_for_alpha(&self, stage: &Stage) -> Vec<Hold> {
        self.weigh_so_far(stage)
            .sorted(|mender| mender == Mender::Alpha)
    }

    fn weigh_so_far(&self, stage: &Stage) -> FoundHolds {
        let mut found = FoundHolds::default();
        if stage.executes() && stage.series.task.is_none() {
            self.weigh_build(stage, &mut found);
            claims::weigh(self, stage, &mut found);
        }
        found
    }

    fn weigh_build(&self, stage: &Stage, found: &mut FoundHolds) {
        let work = stage.latest_version();
        let (Some(work), Some(base)) = (work, self.proof_base(stage)) else {
            return;
        };
        let Some(checkpoint) = work.checkpoint.as_ref().filter(|it| it.tree != base.tree) else {
            return;
        };
        let no_facts = ChangeFacts::default();
        let change = ProvenChange {
            focus: self,
            stage,
            work,
            facts: checkpoint.facts.as_deref().unwrap_or(&no_facts),
            before: self.tests_before(stage),
        };
        if checkpoint.facts.is_none() {
            let why = "An earlier release built this change, and it has not been proven.";
            return found.add(HoldKind::Unseen, Mender::User, why, change.all_files());
        }
        files::weigh(&change, found);
        // A red change is not agreed, and nothing more is run on it.
        if !work.red() {
            old_tests::weigh(&change, found);
            lines::weigh(&change, found);
        }
    }
}
