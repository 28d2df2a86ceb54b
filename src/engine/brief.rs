//! What a focus is given when it is opened.

use serde::{Deserialize, Serialize};

use super::ids::CommitId;
use super::words::is_default;

/// What is fixed when a focus is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The focus's folder.
    pub name: String,
    /// Names the job in the per-user state, wherever the project moves.
    pub uid: String,
    #[serde(skip_serializing_if = "is_default")]
    pub review: Option<OwnChange>,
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
}

/// The conversation in a host from which the job was submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub cli: String,
    pub id: String,
}

/// `paircode review`: the work under review is the user's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnChange {
    /// The commit to compare with; `None` in a repository with no commits.
    pub base: Option<CommitId>,
    pub fix: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: std::path::PathBuf,
    pub branch: String,
}

/// A file that the user gave as background. A copy is in the focus's `context/` folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub file: String,
    /// A host's summary of the conversation, which is cut last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief: bool,
}
