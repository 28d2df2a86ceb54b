//! Facts about the working tree: checkpoints, and what moved between two of them.

use serde::{Deserialize, Serialize};

use super::facts::ChangeFacts;
use crate::engine::ids::{CommitId, Time, TreeId};
use crate::engine::words::{is_default, words};

/// A commit of the tree at one moment, with what is known about the change in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub commit: CommitId,
    pub tree: TreeId,
    /// The HEAD commit that the checkpoint is measured against.
    pub head: Option<CommitId>,
    /// The branch of that HEAD, if there is one.
    pub branch: Option<String>,
    /// When it was taken. Logs of format 1 did not record this.
    #[serde(skip_serializing_if = "is_default")]
    pub taken: Option<Time>,
    /// The project's test command, as detected from its files.
    #[serde(skip_serializing_if = "is_default")]
    pub detected: Option<String>,
    /// The size of the change since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub total: DiffStat,
    /// The size of the change since the previous checkpoint.
    #[serde(skip_serializing_if = "is_default")]
    pub latest: DiffStat,
    /// Changes that no reviewer can be shown, such as edits inside a submodule. They make every
    /// review partial.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: Vec<String>,
    /// Source files that git ignores and that were written since the base. Reviewers are shown
    /// them.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored_sources: Vec<IgnoredSource>,
    /// Other ignored files and folders written since the base, such as build output. Reviewers get
    /// only their names.
    #[serde(skip_serializing_if = "is_default")]
    pub ignored_others: Vec<String>,
    /// Files outside git that were brought from the checkout, and have been written since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub edited_brought_files: Vec<String>,
    /// In a base: the paths that git ignored. They stay out of later checkpoints, even if
    /// `.gitignore` changes.
    #[serde(skip_serializing_if = "is_default")]
    pub users_ignored: Vec<String>,
    /// Untracked files and folders that it leaves out although git does not ignore them.
    #[serde(skip_serializing_if = "is_default")]
    pub kept_out: Vec<KeptOut>,
    /// Files of the change that reviewers get only the names of.
    #[serde(skip_serializing_if = "is_default")]
    pub only_named: Vec<String>,
    /// Files of the change in which a secret that alpha wrote was replaced by a marker.
    #[serde(skip_serializing_if = "is_default")]
    pub blanked: Vec<String>,
    /// Set when the change adds or edits tests.
    #[serde(skip_serializing_if = "is_default")]
    pub has_tests: bool,
    /// What the verdict rests on. `None` for a base, and in the logs of formats 1 and 2.
    #[serde(skip_serializing_if = "is_default")]
    pub facts: Option<Box<ChangeFacts>>,
    /// The number of prompts in which `paircode review` reads what is new. `None` means one prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub parts: Option<u32>,
}

impl Checkpoint {
    /// Returns whether the two hold the same content, so that a review or test run of one holds for
    /// the other.
    pub fn same_content(&self, other: &Checkpoint) -> bool {
        self.tree == other.tree
            && self.ignored_sources == other.ignored_sources
            && self.unseen == other.unseen
    }
}

/// The change between two commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitRange {
    pub from: CommitId,
    pub to: CommitId,
}

/// An untracked file or folder that a checkpoint leaves out, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptOut {
    /// The path from the top of the working tree. A folder ends in `/`.
    pub path: String,
    pub why: KeptOutFor,
}

words!(KeptOutFor {
    Credentials = "credentials",
    Size = "size",
    /// It is a virtual environment or a cache.
    Generated = "generated",
    WasIgnored = "was_ignored",
    /// It has the same content as a file of the user's that is in no checkpoint.
    Copied = "copied",
});

/// What an earlier release's alpha or tests did to a file of the user's that no checkpoint holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileDamage {
    /// The path from the top of the working tree.
    pub path: String,
    pub fate: DamageKind,
}

/// What happened to a damaged file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DamageKind {
    /// It was deleted or emptied, and has been restored.
    PutBack,
    /// It was overwritten. Its old content is saved in this file.
    Overwritten(String),
    /// It was too large to keep, or a tool made it, and it was deleted or cut short.
    Lost,
}

/// A source file that git ignores, with a hash of its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoredSource {
    /// The path from the top of the working tree.
    pub path: String,
    pub hash: String,
}

/// The size of a diff, in files and lines.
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

/// A file that differs from the last checkpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MovedFile {
    pub path: String,
    pub kind: FileKind,
}

/// What kind of file a [`MovedFile`] is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FileKind {
    /// It is in the user's HEAD.
    Committed,
    /// It is not in HEAD, and its name says that it is code.
    NewSource,
    NewOther,
    Ignored,
}
