//! A pass that builds a job's change anew on a later base.
//!
//! The worktree first goes to that base, so that it is tested and reviewers compare with it. Then
//! the change is laid on it, with any conflicts marked, for alpha to finish.

use serde::{Deserialize, Serialize};

use super::tree::CommitRange;
use crate::engine::ids::{CommitId, StageId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub onto: CommitId,
    /// The job's work from `first_stage` on. What came before that is in `onto` already.
    pub change: CommitRange,
    pub first_stage: StageId,
    #[serde(skip)]
    pub step: UpdateStep,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum UpdateStep {
    #[default]
    Asked,
    AtTheBase,
    /// These files have conflicts.
    LaidOn(Vec<String>),
}
