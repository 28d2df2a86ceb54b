//! Reads and writes the comments on a pull request.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::repository::Repository;
use crate::engine::CommitId;
use crate::text;

/// The line that a comment is attached to, in a file at a given commit.
pub struct CommentLine<'a> {
    pub commit: &'a CommitId,
    pub path: &'a str,
    pub number: usize,
}

#[derive(Deserialize)]
struct CommentBody {
    body: Option<String>,
}

/// Inserts an invisible character into mentions and issue references. Otherwise `@name` would
/// notify a person on GitHub, and `fixes #1` would close an issue.
pub fn inert(text: &str) -> String {
    let acts = text::pattern!(r"(@)(\w)|(#)(\d)");
    acts.replace_all(text, "$1$3\u{2060}$2$4").into_owned()
}

/// Returns the text of every comment on the pull request, both on its lines and on the whole.
pub fn all(repository: &Repository, pull: u64) -> Result<Vec<String>> {
    let mut texts = vec![];
    for kind in ["pulls", "issues"] {
        let comments: Vec<CommentBody> = repository
            .items(&format!("{kind}/{pull}/comments"), &[])
            .with_context(|| format!("cannot read the comments on #{pull}"))?;
        texts.extend(comments.into_iter().filter_map(|comment| comment.body));
    }
    Ok(texts)
}

/// Posts a comment on `line`. GitHub accepts only lines of the diff, so any other comment is posted
/// on the pull request as a whole.
pub fn post(
    repository: &Repository,
    pull: u64,
    line: Option<CommentLine>,
    body: &str,
) -> Result<()> {
    let failed = || format!("cannot comment on #{pull}");
    let send = |kind, request| {
        repository.send::<IgnoredAny>("POST", &format!("{kind}/{pull}/comments"), &request)
    };
    if let Some(CommentLine {
        commit,
        path,
        number,
    }) = line
    {
        let request = json!({"body": body, "commit_id": commit, "path": path, "line": number, "side": "RIGHT"});
        match send("pulls", request) {
            Err(error) if error.to_string().contains("HTTP 422") => {}
            sent => return sent.map(drop).with_context(failed),
        }
    }
    send("issues", json!({"body": body}))
        .map(drop)
        .with_context(failed)
}
