//! Reads and writes the comments on an issue or a pull request.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::failure::has_status;
use super::program::WriteTurn;
use super::remark::Remark;
use super::repository::Repository;
use crate::engine::{CommitId, Time};

/// Where comments are.
#[derive(Clone, Copy)]
pub enum Discussion {
    /// Below an issue, or below a pull request as a whole.
    Issue(u64),
    /// Below a pull request, and on its lines.
    PullRequest(u64),
}

/// The line that a comment is attached to, in a file at a given commit.
pub struct CommentLine<'a> {
    pub commit: &'a CommitId,
    pub path: &'a str,
    pub number: usize,
}

#[derive(Deserialize)]
pub struct Comment {
    #[serde(default)]
    pub id: u64,
    pub created_at: Option<Time>,
    #[serde(flatten)]
    pub remark: Remark,
}

impl Comment {
    /// Returns whether it begins with a mark such as paircode's. Anyone can type one.
    pub fn has_a_mark(&self) -> bool {
        self.remark.body().starts_with("<!-- paircode")
    }
}

impl Discussion {
    fn number(self) -> u64 {
        let (Self::Issue(number) | Self::PullRequest(number)) = self;
        number
    }
}

/// Returns the comments, oldest first for each kind.
pub fn all(repository: &Repository, discussion: Discussion) -> Result<Vec<Comment>> {
    let kinds: &[_] = match discussion {
        Discussion::Issue(_) => &["issues"],
        Discussion::PullRequest(_) => &["pulls", "issues"],
    };
    let (number, mut comments) = (discussion.number(), vec![]);
    for kind in kinds {
        let read = repository.items::<Comment>(&format!("{kind}/{number}/comments"), &[]);
        comments.extend(read.with_context(|| format!("cannot read the comments on #{number}"))?);
    }
    Ok(comments)
}

/// Posts a comment on `line`. GitHub accepts only lines of the diff, so any other comment is posted
/// below the whole.
pub fn post(
    repository: &Repository,
    turn: &WriteTurn,
    discussion: Discussion,
    line: Option<&CommentLine>,
    body: &str,
) -> Result<()> {
    let number = discussion.number();
    let failed = || format!("cannot comment on #{number}");
    let send = |kind, request| {
        repository.send::<IgnoredAny>(turn, "POST", &format!("{kind}/{number}/comments"), &request)
    };
    if let Some(line) = line {
        let request = json!({
            "body": body,
            "commit_id": line.commit,
            "path": line.path,
            "line": line.number,
            "side": "RIGHT",
        });
        match send("pulls", request) {
            Err(error) if has_status(&error, 422) => {}
            sent => return sent.map(drop).with_context(failed),
        }
    }
    send("issues", json!({"body": body}))
        .map(drop)
        .with_context(failed)
}
