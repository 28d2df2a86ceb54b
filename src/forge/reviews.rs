//! Reads a pull request's unresolved threads and requests for changes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::feedback::{Complaint, Remark, TITLE_LENGTH};
use super::repository::Repository;
use crate::text;

// Only GraphQL knows whether a thread is resolved. `gh --paginate` follows the first cursor that it
// meets and no other, so these are paged here.
const THREADS: &str = "
query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved path line originalLine
          comments(first: 100) {
            pageInfo { hasNextPage endCursor }
            nodes { id state body author { login } }
          }
        }
      }
    }
  }
}";
const COMMENTS: &str = "
query Comments($thread: ID!, $after: String) {
  node(id: $thread) {
    ... on PullRequestReviewThread {
      comments(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id state body author { login } }
      }
    }
  }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    page_info: PageInfo,
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    /// The line that the thread is on. `None` if that has changed, or the thread is about a whole
    /// file.
    line: Option<u64>,
    original_line: Option<u64>,
    comments: Page<ThreadComment>,
}

#[derive(Deserialize)]
struct ThreadComment {
    id: String,
    state: String,
    #[serde(flatten)]
    remark: Remark,
}

#[derive(Deserialize)]
struct SubmittedReview {
    id: u64,
    state: String,
    #[serde(flatten)]
    remark: Remark,
}

impl<T> Page<T> {
    /// Returns the nodes of this page and of all later ones. `next` fetches a page by its cursor.
    fn and_the_rest(mut self, next: impl Fn(Option<String>) -> Result<Self>) -> Result<Vec<T>> {
        let mut nodes = vec![];
        loop {
            nodes.append(&mut self.nodes);
            match self.page_info.end_cursor {
                Some(cursor) if self.page_info.has_next_page => self = next(Some(cursor))?,
                _ => return Ok(nodes),
            }
        }
    }
}

pub fn unresolved_threads(repository: &Repository, number: u64) -> Result<Vec<Complaint>> {
    let Repository { owner, name, .. } = repository;
    let page = |after: Option<String>| -> Result<Page<Thread>> {
        let variables = json!({"owner": owner, "name": name, "number": number, "after": after});
        let pointer = "/data/repository/pullRequest/reviewThreads";
        let page = repository.query(THREADS, variables, pointer);
        page.context("cannot read the pull request's review threads")
    };
    let threads = page(None)?.and_the_rest(page)?;
    let mut complaints = vec![];
    for thread in threads.into_iter().filter(|thread| !thread.is_resolved) {
        complaints.extend(thread_complaint(repository, thread)?);
    }
    Ok(complaints)
}

/// Turns a thread into a complaint. Returns `None` for a thread that is only a draft, in a review
/// that the user has not submitted.
fn thread_complaint(repository: &Repository, thread: Thread) -> Result<Option<Complaint>> {
    let mut comments = thread.comments.and_the_rest(|after| {
        let variables = json!({"thread": thread.id, "after": after});
        let page = repository.query(COMMENTS, variables, "/data/node/comments");
        page.context("cannot read a review thread's comments")
    })?;
    comments.retain(|comment| comment.state != "PENDING");
    let (Some(first), Some(last)) = (comments.first(), comments.last()) else {
        return Ok(None);
    };
    let line = thread.line.or(thread.original_line).unwrap_or(1);
    let signed = comments.iter().map(|comment| comment.remark.signed());
    Ok(Some(Complaint {
        key: format!("thread:{}:{}", thread.id, last.id),
        title: title(&first.remark),
        detail: text::list(signed, "\n\n"),
        place: format!("{}:{line}", text::line(&thread.path, 1000)),
    }))
}

pub fn requested_changes(repository: &Repository, number: u64) -> Result<Vec<Complaint>> {
    let mut reviews: Vec<SubmittedReview> = repository
        .items(&format!("pulls/{number}/reviews"), &[])
        .context("cannot read the pull request's reviews")?;
    // Each reply in a thread is a review too, and does not take back a request for changes.
    reviews.retain(|review| !["COMMENTED", "PENDING"].contains(&review.state.as_str()));
    // Reviews come oldest first, so the map keeps the latest one of each reviewer.
    let by_author = reviews.iter().map(|it| (it.remark.author(), it));
    let latest: BTreeMap<_, _> = by_author.collect();
    let requests = latest
        .into_values()
        .filter(|review| review.state == "CHANGES_REQUESTED" && !review.remark.body().is_empty());
    let complaints = requests.map(|review| Complaint {
        key: format!("review:{}", review.id),
        title: title(&review.remark),
        detail: review.remark.signed(),
        place: String::new(),
    });
    Ok(complaints.collect())
}

fn title(remark: &Remark) -> String {
    let whole = format!("@{}: {}", remark.author(), remark.body());
    text::line(&whole, TITLE_LENGTH)
}
