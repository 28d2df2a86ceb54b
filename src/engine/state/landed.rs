//! Where a job's change has gone.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, StageId, TreeId};
use crate::engine::words::is_default;

/// One delivery of a job's change to a branch or a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The user's commit, or the last of them.
    pub commit: CommitId,
    /// That commit's tree. Logs of format 2 did not record it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tree: Option<TreeId>,
    /// The first stage whose work is not included.
    pub up_to: StageId,
    pub on: LandedOn,
    /// The address of the pull request, if the landing is its merge. The branch is then the
    /// remote's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub merged_in: Option<String>,
}

/// Where a change was landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandedOn {
    Branch(String),
    PullRequest(PullRequest),
}

/// A pull request that a job's change was pushed to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The branch that was pushed.
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base: String,
}
