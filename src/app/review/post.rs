//! Posts findings to a pull request. Each comment has a hidden marker, so that it is posted once.

use anyhow::Result;

use crate::app::shared::checkout::Checkout;
use crate::engine::CommitId;
use crate::forge::{CommentLine, Discussion, inert};
use crate::report::review::{PlacedFinding, ReviewReport};
use crate::text::{self, cell};

pub fn findings(
    checkout: &Checkout,
    pull: u64,
    commit: &CommitId,
    review: &ReviewReport,
) -> Result<usize> {
    let gh = checkout.gh()?;
    let comments = gh.own_comments(Discussion::PullRequest(pull))?;
    let mut posted = 0;
    for placed in &review.findings {
        let mark = format!("<!-- paircode finding {} -->", placed.fingerprint());
        if comments.iter().any(|comment| comment.starts_with(&mark)) {
            continue;
        }
        let line = placed.source.as_ref().and_then(|source| {
            Some(CommentLine {
                commit,
                path: &source.path,
                number: *source.lines.as_ref()?.start(),
            })
        });
        let body = checkout.env.secrets().redact(&body(placed));
        posted +=
            usize::from(gh.comment_once(Discussion::PullRequest(pull), line, &mark, &body)?);
    }
    Ok(posted)
}

fn body(placed: &PlacedFinding) -> String {
    let says = placed.finding.says();
    let heading = format!(
        "**{}**: {}\n\n{}",
        says.severity,
        cell(&says.title, 300),
        cell(&says.place, 200)
    );
    let detail = text::fenced("text", &text::clean(&says.detail));
    let standing = cell(&placed.standing(), 400);
    format!(
        "{}\n\n{detail}\n\npaircode: {}",
        inert(&heading),
        inert(&standing)
    )
}
