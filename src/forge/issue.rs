//! An issue and all its comments, as Markdown.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::comments::{self, Discussion};
use super::remark::Remark;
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
    let named = &repository.named;
    let failed = || format!("cannot read issue #{number} of {named}");
    let path = format!("issues/{number}");
    let opening: IssueJson = repository.get(&path).with_context(failed)?;
    if opening.pull_request.is_some() {
        bail!("#{number} of {named} is a pull request; give the number of an issue");
    }
    let comments = comments::all(repository, Discussion::Issue(number))?;
    let title = text::line(&opening.title, 256);
    let mut parts = vec![format!("# {title}"), opening.remark.signed()];
    for comment in comments {
        parts.push(format!("## Comment by @{}", comment.remark.author()));
        parts.push(comment.remark.body());
    }
    let text = parts.join("\n\n");
    Ok(IssueText { title, text })
}
