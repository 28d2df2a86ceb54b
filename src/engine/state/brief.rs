//! What a focus is given when it is opened.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tree::CommitRange;
use crate::engine::ids::FocusName;
use crate::engine::ids::JobUid;
use crate::engine::ids::{CommitId, Time};
use crate::engine::words::is_default;

/// What is fixed when a focus is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The focus's folder.
    pub name: FocusName,
    /// Names the job in the per-user state, wherever the project moves.
    pub uid: JobUid,
    #[serde(skip_serializing_if = "is_default")]
    pub review: Option<ReviewTarget>,
    /// `paircode ask`: each agent answers once, and nobody reviews.
    #[serde(skip_serializing_if = "is_default")]
    pub question: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
    /// The folder that the user stood in, from the project's. Detection starts there.
    #[serde(skip_serializing_if = "is_default")]
    pub stood_in: std::path::PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub conversation: Option<Conversation>,
    /// With `None` it begins at once, in a worktree that is there already if it has one.
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<Start>,
    #[serde(skip_serializing_if = "is_default")]
    pub queued: Option<Queued>,
    #[serde(skip_serializing_if = "is_default")]
    pub issue: Option<Issue>,
}

/// What a job waits for before it begins. Its worktree is made only then.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub at: Option<Time>,
    /// The focus whose result it builds on.
    pub after: Option<FocusName>,
    /// Where its worktree begins, unless that focus has a result.
    pub from: Option<CommitId>,
    /// What the user called that commit, if they named it.
    pub base: Option<String>,
}

/// Names the tickets that share a budget, the accounts and one notification.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QueueId(pub String);

/// The job is a ticket of `paircode queue`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub queue: QueueId,
    pub ticket: TicketMarks,
}

/// Hashes by which a ticket is known when its list is read again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketMarks {
    /// Of the list's path.
    pub list: String,
    pub title: String,
    pub text: String,
}

/// The issue that a job is to resolve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    /// A stranger's words, so they are no part of the topic.
    pub title: String,
}

/// The conversation in a host from which the job was submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub cli: String,
    pub id: String,
}

/// `paircode review`: the work under review is the user's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewTarget {
    /// The commit to compare with; `None` in a repository with no commits.
    pub base: Option<CommitId>,
    pub fix: bool,
    /// It is this commit and not the checkout, so it may be a stranger's.
    #[serde(skip_serializing_if = "is_default")]
    pub head: Option<CommitId>,
    /// None of its code is run.
    #[serde(skip_serializing_if = "is_default")]
    pub is_only_read: bool,
    /// The files of `.paircode/` that the change touches, as the base has them.
    #[serde(skip_serializing_if = "is_default")]
    pub settings_of_base: BTreeMap<String, Option<String>>,
    /// A file that is changed just as it is over this span has been reviewed already.
    #[serde(skip_serializing_if = "is_default")]
    pub read_before: Option<CommitRange>,
    /// How much of the diff fits in every peer's prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub part_bytes: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: std::path::PathBuf,
    pub branch: String,
}

/// What the machine that takes a job chooses for it. None of it comes from the record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub name: FocusName,
    pub worktree: Worktree,
    /// The test command, going by the files on this machine.
    pub detected: Option<String>,
}

/// A file that the user gave as background. A copy is in the focus's `context/` folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub file: String,
    /// A host's summary of the conversation, which is cut last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief: bool,
    /// Strangers wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreign: bool,
}
