//! The change that the rules of the holds look at.

use crate::engine::checks::check::{CheckReason, CheckResult};
use crate::engine::state::facts::{ChangeFacts, Place};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::{Stage, Version};
use crate::text;

/// A build's latest version, with what it is proven against.
pub struct ProvenChange<'a> {
    pub focus: &'a Focus,
    pub stage: &'a Stage,
    pub work: &'a Version,
    pub facts: &'a ChangeFacts,
    /// The run of the tests on the proof base.
    pub before: Option<&'a CheckResult>,
}

impl ProvenChange<'_> {
    pub fn run(&self, reason: CheckReason) -> Option<&CheckResult> {
        self.work.runs.get(&reason)
    }

    pub fn all_files(&self) -> Vec<Place> {
        files_of(self.stage)
    }
}

/// Returns the files that a build changes, for a hold that is about all of it.
pub fn files_of(build: &Stage) -> Vec<Place> {
    let list = build
        .last_checkpoint()
        .into_iter()
        .flat_map(|it| &it.total.list);
    let sizes = text::pattern!(r" (\+[0-9]+ -[0-9]+|\(binary\))$");
    list.map(|line| Place::file(&sizes.replace(line, "")))
        .collect()
}
