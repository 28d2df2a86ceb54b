//! A retest: a run of a job's tests on its change, after that has been laid on another commit. The
//! train and `land` both make retests, and neither repeats one that has passed.

use crate::engine::ids::TreeId;
use crate::engine::settings::choices::Settings;
use crate::engine::settings::project::{NamedCommand, ProjectSettings};
use crate::engine::state::brief::{Brief, Worktree};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::text;

impl Focus {
    /// Returns a job with no history, which only runs this job's tests under `settings`.
    pub fn for_a_retest(&self, mut settings: Settings) -> Focus {
        let mut checkpoints = self.stages.iter().flat_map(Stage::checkpoints);
        let detected = checkpoints.find_map(|it| it.detected.clone());
        settings.detected = settings.detected.or(detected);
        settings.project = settings.project.granting(&self.checks.found_needs);
        let brief = Brief {
            start: None,
            worktree: None,
            ..self.brief.clone()
        };
        let mut retest = Focus::open(brief, settings, self.opened);
        let facts = self.tip().and_then(|tip| tip.facts.as_ref());
        retest.checks.other_packages = facts.map(|it| it.packages.clone()).unwrap_or_default();
        retest
    }

    /// Returns this retest, set to run in that copy.
    pub fn in_worktree(mut self, worktree: Worktree) -> Focus {
        self.brief.worktree = Some(worktree);
        self
    }

    /// Returns a hash of all that decides the result of this retest, besides the tree.
    pub fn retest_mark(&self) -> String {
        let ProjectSettings {
            setup,
            copy,
            grants,
            ..
        } = &self.settings.project;
        let parts = (
            self.verify_commands(),
            setup,
            copy,
            grants,
            &self.brief.stood_in,
        );
        text::sha256(format!("{parts:?}"))[..16].into()
    }

    /// Returns whether the job's own last run of the tests was that retest of that tree.
    pub fn has_passed(&self, retest: &Focus, tree: &TreeId) -> bool {
        let Some(build) = self.stages.iter().rfind(|stage| stage.base.is_some()) else {
            return false;
        };
        let (Some(work), Some(tip)) = (build.latest_version(), build.last_checkpoint()) else {
            return false;
        };
        let commands = NamedCommand::joined(&retest.verify_commands());
        let passed = work
            .verify()
            .is_some_and(|ran| ran.passed() && ran.command == commands);
        let was_set_up_alike = self
            .project_settings()
            .tests_alike(&retest.settings.project);
        let needs_no_other_file = build.lacking_from(tip).is_empty();
        // Anyone who can push may have written the log of a job that was taken.
        let is_our_word = build.approval.is_some() && !self.delivery.was_taken;
        tip.tree == *tree && passed && was_set_up_alike && needs_no_other_file && is_our_word
    }
}
