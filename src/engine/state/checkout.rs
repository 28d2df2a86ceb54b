//! How a job with no branch copies the user's checkout and merges back into it: the data types.

use serde::{Deserialize, Serialize};

use super::tree::{Checkpoint, KeptOut};
use crate::engine::ids::CommitId;
use crate::engine::words::is_default;

/// The user's checkout at the moment when it was copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopiedCheckout {
    /// A commit of its files, including uncommitted and untracked ones.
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
    /// The checkout is on another branch than when it was copied.
    OtherBranch,
    /// The user's git runs these files as hooks or filters.
    RunByGit(Vec<String>),
    /// Git or the disk failed, for this reason.
    Failure(String),
}

/// A job's change that could not be written to the checkout, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmerged {
    /// The files as the job left them.
    pub commit: CommitId,
    pub obstacle: Obstacle,
}

/// The files that a job's copy starts with.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyInSpec {
    /// An earlier pass's work that the checkout lacks, and the checkout that it started from. If
    /// `None`, the copy starts from the checkout as it is.
    pub unmerged: Option<(CommitId, CopiedCheckout)>,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps the checkout's state.
    pub keep_as: String,
}

/// The change to merge back into the user's checkout.
#[derive(Clone, Debug, PartialEq)]
pub struct MergeBackSpec {
    pub from: CopiedCheckout,
    pub last: Checkpoint,
    /// Set when the stage was cut off before alpha's last edits got a checkpoint.
    pub has_later_edits: bool,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps what is merged.
    pub keep_as: String,
}

/// Where the project's current files are, for an agent that is given no particular version.
#[derive(Clone, Debug, PartialEq)]
pub enum CurrentTree {
    Checkout,
    JobsCopy,
    Commit(CommitId),
}

/// The result of merging a change back into the checkout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MergeBackReport {
    pub unmerged: Option<Unmerged>,
    /// The first few files in which the checkout now differs from the job's copy.
    pub edited_meanwhile: Vec<String>,
    /// Lines for the user about files that were put elsewhere.
    pub notes: Vec<String>,
}
