//! Where a job's change has gone.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, StageId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    /// The user's commit, or the last of them.
    pub commit: CommitId,
    /// The first stage whose work it does not hold.
    pub up_to: StageId,
    pub on: LandedOn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandedOn {
    Branch(String),
    PullRequest(PullRequest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// The branch that was pushed, and the one that it is to be merged into.
    pub branch: String,
    pub base: String,
}
