//! Reads what people have said of a pull request: its open threads, and its reviews.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::remark::Remark;
use super::repository::Repository;
use crate::text;

// Only GraphQL knows whether a thread is resolved. `gh --paginate` follows the first cursor that it
// meets and no other, so these are paged here.
const THREADS: &str = include_str!("queries/threads.graphql");
const COMMENTS: &str = include_str!("queries/thread_comments.graphql");

/// An unresolved thread on a line of a pull request.
pub struct OpenThread {
    pub id: String,
    /// Its file and line, as `path:line`.
    pub place: String,
    /// Without drafts, and without those that someone has hidden.
    pub comments: Vec<ThreadComment>,
}

#[derive(Deserialize)]
pub struct ThreadComment {
    pub id: String,
    state: String,
    #[serde(default, rename = "isMinimized")]
    is_hidden: bool,
    #[serde(flatten)]
    pub remark: Remark,
}

/// The words with which someone has submitted a review.
pub struct ReviewSummary {
    pub id: u64,
    /// Set if it asks for changes, and its author has not taken that back.
    pub asks_for_changes: bool,
    pub remark: Remark,
}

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

pub fn open_threads(repository: &Repository, number: u64) -> Result<Vec<OpenThread>> {
    let page = |after: Option<String>| -> Result<Page<Thread>> {
        let mut variables = repository.variables(number);
        variables["after"] = json!(after);
        let page = repository.query(
            THREADS,
            variables,
            "/data/repository/pullRequest/reviewThreads",
        );
        page.context("cannot read the pull request's review threads")
    };
    let threads = page(None)?.and_the_rest(page)?;
    let open = threads.into_iter().filter(|thread| !thread.is_resolved);
    open.map(|thread| with_all_comments(repository, thread))
        .collect()
}

fn with_all_comments(repository: &Repository, thread: Thread) -> Result<OpenThread> {
    let mut comments = thread.comments.and_the_rest(|after| {
        let variables = json!({"thread": thread.id, "after": after});
        let page = repository.query(COMMENTS, variables, "/data/node/comments");
        page.context("cannot read a review thread's comments")
    })?;
    comments.retain(|comment| comment.state != "PENDING" && !comment.is_hidden);
    let line = thread.line.or(thread.original_line).unwrap_or(1);
    Ok(OpenThread {
        place: format!("{}:{line}", text::line(&thread.path, 300)),
        id: thread.id,
        comments,
    })
}

/// Returns the reviews that have words of their own.
pub fn summaries(repository: &Repository, number: u64) -> Result<Vec<ReviewSummary>> {
    let mut reviews: Vec<SubmittedReview> = repository
        .items(&format!("pulls/{number}/reviews"), &[])
        .context("cannot read the pull request's reviews")?;
    reviews.retain(|review| review.state != "PENDING");
    // Each reply in a thread is a review too, and does not take back a request for changes.
    let decisive = reviews.iter().filter(|review| review.state != "COMMENTED");
    // Reviews come oldest first, so the map keeps the latest one of each reviewer.
    let latest: BTreeMap<_, _> = decisive.map(|it| (it.remark.author(), it.id)).collect();
    reviews.retain(|review| !review.remark.body().is_empty());
    let summary = |review: SubmittedReview| ReviewSummary {
        id: review.id,
        asks_for_changes: review.state == "CHANGES_REQUESTED"
            && latest.get(&review.remark.author()) == Some(&review.id),
        remark: review.remark,
    };
    Ok(reviews.into_iter().map(summary).collect())
}
