//! Writes comments on a pull request.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::repository::Repository;
use crate::engine::CommitId;
use crate::text;

/// A line of a file, as a commit has it.
pub struct CommentLine<'a> {
    pub commit: &'a CommitId,
    pub path: &'a str,
    pub number: usize,
}

#[derive(Deserialize)]
struct CommentBody {
    body: Option<String>,
}

/// On GitHub `@name` calls a person, and `fixes #1` closes an issue. An unseen mark stops both.
pub fn inert(text: &str) -> String {
    let acts = text::pattern!(r"(@)(\w)|(#)(\d)");
    acts.replace_all(text, "$1$3\u{2060}$2$4").into_owned()
}

/// The texts of those on its lines, and of those on the whole.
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

/// GitHub takes a comment only on a line of the diff. Any other goes on the whole.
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
