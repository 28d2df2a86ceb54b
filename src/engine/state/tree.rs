//! Facts about the working tree: checkpoints, and what moved between two of them.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CommitId, Time, TreeId};
use crate::engine::words::{is_default, words};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub commit: CommitId,
    pub tree: TreeId,
    /// The HEAD that it is measured against: a commit, and the branch if there is one.
    pub head: Option<CommitId>,
    pub branch: Option<String>,
    /// When it was taken. Format 1 did not say.
    #[serde(skip_serializing_if = "is_default")]
    pub taken: Option<Time>,
    /// The project's test command, going by its files.
    #[serde(skip_serializing_if = "is_default")]
    pub detected: Option<String>,
    /// Since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub total: DiffStat,
    /// Since the checkpoint before.
    #[serde(skip_serializing_if = "is_default")]
    pub latest: DiffStat,
    /// Signs that tests were deleted, skipped or weakened since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub weakened: Vec<String>,
    /// Changes that no reviewer can be shown, such as edits inside a submodule. They make every
    /// review partial.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: Vec<String>,
    /// Source files that git ignores and that were written since the base. Reviewers are shown
    /// them.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored_sources: Vec<IgnoredSource>,
    /// Other ignored files and folders that were written since the base, such as build output. They
    /// are named.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored_others: Vec<String>,
    /// Files outside git that were brought from the checkout, and have been written since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub edited_brought_files: Vec<String>,
    /// In a base: what git ignored. It stays out of later checkpoints, whatever becomes of
    /// `.gitignore`.
    #[serde(skip_serializing_if = "is_default")]
    pub users_ignored: Vec<String>,
    /// Untracked files and folders that it leaves out although git does not ignore them.
    #[serde(skip_serializing_if = "is_default")]
    pub kept_out: Vec<KeptOut>,
    /// Files of the change that reviewers get by name alone.
    #[serde(skip_serializing_if = "is_default")]
    pub only_named: Vec<String>,
    /// Files of the change in which a mark stands for a secret that alpha wrote.
    #[serde(skip_serializing_if = "is_default")]
    pub blanked: Vec<String>,
    /// The change adds or edits tests.
    #[serde(skip_serializing_if = "is_default")]
    pub has_tests: bool,
    /// The first few files of the change that lie outside the folder in which verify runs.
    #[serde(skip_serializing_if = "is_default")]
    pub beyond_verify: Vec<String>,
    /// `paircode review` reads what is new in it in so many prompts. `None` is all of it in one.
    #[serde(skip_serializing_if = "is_default")]
    pub parts: Option<u32>,
}

impl Checkpoint {
    /// Whether a review or a test run of one holds for the other.
    pub fn same_content(&self, other: &Checkpoint) -> bool {
        self.tree == other.tree
            && self.ignored_sources == other.ignored_sources
            && self.unseen == other.unseen
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitRange {
    pub from: CommitId,
    pub to: CommitId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptOut {
    /// From the top of the working tree. A folder ends in `/`.
    pub path: String,
    pub why: KeptOutFor,
}

words!(KeptOutFor {
    Credentials = "credentials",
    Size = "size",
    /// It is a virtual environment or a cache.
    Generated = "generated",
    WasIgnored = "was_ignored",
    /// It holds what a file of the user's does that no checkpoint has.
    Copied = "copied",
});

/// What an earlier release's alpha or tests did to a file of the user's that no checkpoint holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDamage {
    /// From the top of the working tree.
    pub path: String,
    pub fate: DamageKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DamageKind {
    /// It was deleted or emptied.
    PutBack,
    /// It holds something else now, and what it held is in this file.
    Overwritten(String),
    /// It was too large to keep, or a tool made it, and it was deleted or cut short.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoredSource {
    /// From the top of the working tree.
    pub path: String,
    pub hash: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiffStat {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    /// The first few files, as `path +1 -2`.
    pub list: Vec<String>,
}

/// The tree as it is on disk, and how it differs from the last checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeReport {
    pub checkpoint: Checkpoint,
    pub moved: Vec<MovedFile>,
    /// Why the job's copy could not be set up.
    pub set_up_failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MovedFile {
    pub path: String,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileKind {
    /// It is in the user's HEAD.
    Committed,
    /// It is not, and its name says that it is code.
    NewSource,
    NewOther,
    Ignored,
}
