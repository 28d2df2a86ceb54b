//! What a change is proven against: the tree before all of the job's work that has not landed.
//!
//! Reviewers read only what a follow-up adds. The proof is of the whole, since the whole is landed.

use std::collections::BTreeSet;

use super::check::{CheckReason, CheckResult};
use crate::engine::ids::VersionId;
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::focus::Focus;
use crate::engine::state::landed::LandedOn;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::Checkpoint;
use crate::text::pattern;

impl Focus {
    /// Returns the build before this one, if its work lands together with this one's.
    pub(in crate::engine) fn unlanded_build_before<'a>(
        &'a self,
        stage: &Stage,
    ) -> Option<&'a Stage> {
        let earlier = self
            .stages_before(stage)
            .iter()
            .rfind(|it| it.base.is_some())?;
        let has_landed = self.delivery.landings.iter().any(|landing| {
            let was_between = earlier.id < landing.up_to && landing.up_to <= stage.id;
            was_between && matches!(landing.on, LandedOn::Branch(_))
        });
        // An update has all of the earlier work as its own change.
        (!has_landed && stage.update.is_none()).then_some(earlier)
    }

    /// Returns the first of the builds that are proven together with this one. An edit of the
    /// checkout between two builds is the user's, and parts them.
    pub(in crate::engine) fn first_proven_with<'a>(&'a self, stage: &'a Stage) -> &'a Stage {
        let mut first = stage;
        while let Some(earlier) = self.unlanded_build_before(first) {
            let tree = |checkpoint: Option<&'a Checkpoint>| checkpoint.map(|it| &it.tree);
            let follows_on = tree(earlier.last_checkpoint()) == tree(first.base.as_ref());
            if !(follows_on
                || earlier.approval.is_none()
                || self.was_in_a_worktree(first, VersionId::BASE))
            {
                break;
            }
            first = earlier;
        }
        first
    }

    /// Returns the builds that are proven together with this one, and this one.
    pub(in crate::engine) fn proven_with<'a>(
        &'a self,
        stage: &'a Stage,
    ) -> impl Iterator<Item = &'a Stage> {
        let ids = self.first_proven_with(stage).id..=stage.id;
        self.stages
            .iter()
            .filter(move |it| ids.contains(&it.id) && it.executes())
    }

    pub fn proof_base<'a>(&'a self, stage: &'a Stage) -> Option<&'a Checkpoint> {
        self.review_base(self.first_proven_with(stage))
    }

    /// Returns the run of the latest version's test commands on the proof base, if there is one.
    pub fn tests_before<'a>(&'a self, stage: &'a Stage) -> Option<&'a CheckResult> {
        let command = &stage.latest_version()?.verify()?.command;
        let tree = &self.proof_base(stage)?.tree;
        let runs_of = |build: &'a Stage| {
            let began_there = build.base.as_ref().is_some_and(|base| base.tree == *tree);
            let on_its_base = build.base_verify().filter(|_| began_there);
            on_its_base
                .into_iter()
                .chain(build.base_runs.get(&CheckReason::Unchanged))
        };
        self.proven_with(stage)
            .flat_map(runs_of)
            .find(|ran| ran.command == *command)
    }

    /// Returns the files that had tests on the proof base, by the runner's report. A file of code
    /// with tests or examples in it is left out.
    pub(in crate::engine) fn test_files_before(&self, stage: &Stage) -> BTreeSet<String> {
        let on_the_base = self.first_proven_with(stage).base_verify();
        let tests = on_the_base.iter().flat_map(|ran| &ran.measured.tests);
        let names = tests.flat_map(|list| list.passed.iter().chain(&list.failed));
        let of_a_test_file = pattern!(r"^([^:]+\.[cm]?[jt]sx?)::|^([^:]+\.py)::(?:.*[:.])?test");
        let file_of = |name: &String| {
            Some(
                of_a_test_file
                    .captures(name)?
                    .iter()
                    .skip(1)
                    .flatten()
                    .next()?
                    .as_str()
                    .to_owned(),
            )
        };
        names.filter_map(file_of).collect()
    }

    /// Returns the run of these linters on the proof base, if there is one.
    pub(in crate::engine) fn lint_before<'a>(
        &'a self,
        stage: &'a Stage,
        command: &str,
    ) -> Option<&'a CheckResult> {
        let mut runs = self
            .proven_with(stage)
            .filter_map(|it| it.base_runs.get(&CheckReason::LintOnBase));
        runs.find(|ran| ran.command == command)
    }

    /// Returns the linters and type checkers: the user's, or else those that were detected.
    pub fn lint_commands(&self) -> Vec<NamedCommand> {
        let wants_no_tests = self.settings.has_verify_off();
        let detected = self.latest_facts().filter(|_| !wants_no_tests);
        match &self.settings.project.lint {
            _ if self.runs_nothing() => vec![],
            Some(commands) => commands.clone(),
            None => detected
                .map(|facts| facts.linters.clone())
                .unwrap_or_default(),
        }
    }
}
