//! What a focus is given when it is opened.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::tree::CommitRange;
use crate::engine::ids::{CommitId, FocusName, JobUid, Time};
use crate::engine::words::is_default;

/// What is fixed when a focus is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The name of the focus's folder.
    pub name: FocusName,
    /// The job's id in the per-user state. It stays the same if the project moves.
    pub uid: JobUid,
    #[serde(skip_serializing_if = "is_default")]
    pub review: Option<ReviewTarget>,
    /// Set for `paircode ask`: each agent answers once, and nobody reviews.
    #[serde(skip_serializing_if = "is_default")]
    pub question: bool,
    /// The job's worktree. `None` for a job with no branch, whose change goes to the checkout.
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
    /// The user's working folder, relative to the project. Command detection starts there.
    #[serde(skip_serializing_if = "is_default")]
    pub stood_in: std::path::PathBuf,
    #[serde(skip_serializing_if = "is_default")]
    pub conversation: Option<Conversation>,
    /// What the job waits for. If `None`, it begins at once, and its worktree (if any) already
    /// exists.
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<StartSpec>,
    #[serde(skip_serializing_if = "is_default")]
    pub queued: Option<QueueTicket>,
    #[serde(skip_serializing_if = "is_default")]
    pub issue: Option<Issue>,
    /// The branch that the change is for. `None` if the job began on no branch.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Option<TargetBranch>,
}

/// The branch on which a job's change is to land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetBranch {
    pub name: String,
    /// Set when the user named it with `--base`, and did not just stand on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_named: bool,
}

/// What a job waits for before it begins. Its worktree is made only then.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StartSpec {
    pub at: Option<Time>,
    /// The focus whose result this job builds on.
    pub after: Option<FocusName>,
    /// The commit at which its worktree begins, unless the `after` focus has a result.
    pub from: Option<CommitId>,
    /// The name that the user gave for `from`, if any.
    pub base: Option<String>,
}

/// The id of a queue: tickets that share a budget, the accounts and one notification.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QueueId(pub String);

/// The queue and the ticket of a job that `paircode queue` submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueTicket {
    pub queue: QueueId,
    pub ticket: TicketMarks,
    /// Set while the user is at a terminal, so that the job waits a while for their answers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_attended: bool,
}

/// Hashes that identify a ticket when its list is read again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketMarks {
    /// The hash of the list's path.
    pub list: String,
    pub title: String,
    /// The hash of its title and notes.
    pub text: String,
    /// The hash of the headings above it. Logs of format 2 did not record this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headings: Option<String>,
    /// Which of the boxes in its notes are ticked, from 0. `text` is hashed with none ticked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ticked: BTreeSet<usize>,
}

/// The issue that a job is to resolve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    /// The issue's title. A stranger may have written it, so it is kept out of the topic.
    pub title: String,
    /// Set when the topic is a stranger's text after all, because a writer has labelled the issue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topic_is_by_a_stranger: bool,
}

/// The conversation, in a host CLI, from which the job was submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub cli: String,
    pub id: String,
}

/// The user's change that `paircode review` reviews.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewTarget {
    /// The commit to compare with; `None` in a repository with no commits.
    pub base: Option<CommitId>,
    /// Set by `--fix`: alpha answers the findings.
    pub fix: bool,
    /// The commit to review instead of the checkout. It may be a stranger's.
    #[serde(skip_serializing_if = "is_default")]
    pub head: Option<CommitId>,
    /// Set when none of the change's code may be run.
    #[serde(skip_serializing_if = "is_default")]
    pub is_only_read: bool,
    /// The files of `.paircode/` that the change touches, with their text in the base.
    #[serde(skip_serializing_if = "is_default")]
    pub settings_of_base: BTreeMap<String, Option<String>>,
    /// The range that an earlier review read. A file with the same change in it is not read again.
    #[serde(skip_serializing_if = "is_default")]
    pub read_before: Option<CommitRange>,
    /// How many bytes of the diff fit in every peer's prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub part_bytes: Option<usize>,
}

/// A job's own git worktree and its branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: std::path::PathBuf,
    pub branch: String,
}

/// What a machine chooses for a job that it takes from another. None of it comes from the job's
/// log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub name: FocusName,
    pub worktree: Worktree,
    /// The test command, as detected from the files on this machine.
    pub detected: Option<String>,
}

/// A file that the user gave as background. A copy is in the focus's `context/` folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub file: String,
    /// Set for a host's summary of the conversation. It is the last to be cut from a prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief: bool,
    /// Set when strangers wrote the file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreign: bool,
}
