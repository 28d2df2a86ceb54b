//! The user's checkout as a job with no branch knows it.

use serde::{Deserialize, Serialize};

use super::tree::{Checkpoint, KeptOut};
use crate::engine::ids::CommitId;
use crate::engine::words::is_default;

/// The user's checkout at the moment when it was copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopiedCheckout {
    /// Its files, uncommitted and untracked ones included.
    pub commit: CommitId,
    pub head: Option<CommitId>,
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept_out: Vec<KeptOut>,
}

/// Why a change was not written to the checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The user has changed these files in another way.
    Conflicts(Vec<String>),
    OtherBranch,
    /// The user's git runs these files as hooks or filters.
    RunByGit(Vec<String>),
    /// Git or the disk failed, for this reason.
    Failure(String),
}

/// A change that is not in the checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmerged {
    /// The files as the job left them.
    pub commit: CommitId,
    pub obstacle: Obstacle,
}

/// What a job's copy is to begin with.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyInSpec {
    /// Work of an earlier pass that the checkout lacks, and what that began with. With `None` it is
    /// the checkout as it is.
    pub unmerged: Option<(CommitId, CopiedCheckout)>,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps the checkout's state.
    pub keep_as: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeBackSpec {
    pub from: CopiedCheckout,
    pub last: Checkpoint,
    /// The stage was cut off before alpha's last edits got a checkpoint.
    pub has_later_edits: bool,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps what is merged.
    pub keep_as: String,
}

/// The files that stand for the project, for an agent that is given no version to look at.
#[derive(Clone, Debug, PartialEq)]
pub enum CurrentTree {
    Checkout,
    JobsCopy,
    Commit(CommitId),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MergeBackReport {
    pub unmerged: Option<Unmerged>,
    /// The first few files in which the checkout now differs from the job's copy.
    pub edited_meanwhile: Vec<String>,
    /// Lines for the user about files that were put elsewhere.
    pub notes: Vec<String>,
}
