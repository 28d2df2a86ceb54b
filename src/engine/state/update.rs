//! An update: a pass that rebuilds a job's change on a later base.
//!
//! The worktree first moves to that base, so that the base is tested and reviewers compare with it.
//! Then the change is applied to it, with any conflicts marked, for alpha to finish.

use serde::{Deserialize, Serialize};

use super::brief::TargetBranch;
use super::tree::CommitRange;
use crate::engine::ids::{CommitId, FocusName, StageId};
use crate::engine::words::is_default;

/// A request to rebuild a job's change on the commit `onto`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub onto: CommitId,
    /// The job's work from `first_stage` on. What came before that is in `onto` already.
    pub change: CommitRange,
    pub first_stage: StageId,
    /// The job's new target, if the user named a branch as the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<TargetBranch>,
    /// What the tests printed when the change failed on `onto`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<String>,
    #[serde(skip)]
    pub step: UpdateStep,
}

/// How far an update has got.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum UpdateStep {
    #[default]
    Asked,
    AtTheBase,
    /// The change has been applied, and these files have conflicts.
    LaidOn(Vec<String>),
}

/// The train's request to rebuild a change on the jobs ahead of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepairRequest {
    /// The target with those jobs.
    pub onto: CommitId,
    pub ahead: Vec<FocusName>,
    /// The checkpoint that did not fit.
    pub tried: CommitId,
    /// What went wrong, for JOURNEY.md.
    pub why: String,
    /// What the tests printed. `None` for a conflict.
    pub failure: Option<String>,
}
