//! An issue and all its comments, as Markdown.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::feedback::Remark;
use super::repository::Repository;
use crate::text;

/// An issue's title, and the whole issue with its comments as Markdown.
#[derive(Clone, Debug)]
pub struct IssueText {
    pub title: String,
    pub text: String,
}

#[derive(Deserialize)]
struct IssueJson {
    title: String,
    pull_request: Option<IgnoredAny>,
    #[serde(flatten)]
    remark: Remark,
}

pub fn read(repository: &Repository, number: u64) -> Result<IssueText> {
    let Repository { owner, name, .. } = repository;
    let failed = || format!("cannot read issue #{number} of {owner}/{name}");
    let path = format!("issues/{number}");
    let opening: IssueJson = repository.get(&path).with_context(failed)?;
    if opening.pull_request.is_some() {
        bail!("#{number} of {owner}/{name} is a pull request; give the number of an issue");
    }
    let comments: Vec<Remark> = repository
        .items(&format!("{path}/comments"), &[])
        .with_context(failed)?;
    let title = text::line(&opening.title, 256);
    let mut parts = vec![format!("# {title}"), opening.remark.signed()];
    for comment in comments {
        parts.push(format!("## Comment by @{}", comment.author()));
        parts.push(comment.body());
    }
    let text = parts.join("\n\n");
    Ok(IssueText { title, text })
}
