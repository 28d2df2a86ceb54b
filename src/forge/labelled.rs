//! The open issues that have a label, and the history of each.

use anyhow::{Context, Result, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::failure::has_status;
use super::markdown::as_shown;
use super::people::People;
use super::remark::{Account, Remark, cleaned};
use super::repository::Repository;
use crate::engine::{IssueHistory, Labelling, Time};
use crate::text;

const HISTORY: &str = include_str!("queries/issue_history.graphql");

/// An open issue, as the list of them has it.
#[derive(Deserialize)]
pub struct ListedIssue {
    pub number: u64,
    pub title: String,
    updated_at: Option<String>,
    #[serde(default)]
    comments: u64,
    pull_request: Option<IgnoredAny>,
}

impl ListedIssue {
    /// Returns a text that changes when the issue does. Its time alone is only in whole seconds.
    pub fn pulse(&self) -> String {
        format!(
            "{} {}",
            self.updated_at.as_deref().unwrap_or_default(),
            self.comments
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HistoryJson {
    title: String,
    last_edited_at: Option<Time>,
    user_content_edits: Option<Nodes<Revision>>,
    timeline_items: Nodes<TimelineItem>,
    #[serde(flatten)]
    remark: Remark,
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    edited_at: Time,
    deleted_at: Option<Time>,
    /// The whole text after the edit, despite the name.
    diff: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
enum TimelineItem {
    LabeledEvent {
        created_at: Time,
        label: LabelJson,
        actor: Option<Account>,
    },
    RenamedTitleEvent {
        created_at: Time,
        previous_title: String,
    },
}

#[derive(Deserialize)]
struct LabelJson {
    name: String,
}

/// Returns the open issues with this label, oldest first.
pub fn issues(repository: &Repository, label: &str) -> Result<Vec<ListedIssue>> {
    let listed = repository.items("issues", &[&format!("labels={label}"), "state=open"]);
    let mut issues: Vec<ListedIssue> =
        listed.with_context(|| format!("cannot list the issues of {}", repository.named))?;
    issues.retain(|issue| issue.pull_request.is_none());
    issues.sort_by_key(|issue| issue.number);
    // One that moves to the next page between two requests is listed twice.
    issues.dedup_by_key(|issue| issue.number);
    Ok(issues)
}

pub fn require_label(repository: &Repository, label: &str) -> Result<()> {
    let path = format!("labels/{}", utf8_percent_encode(label, NON_ALPHANUMERIC));
    match repository.get::<IgnoredAny>(&path) {
        Err(error) if has_status(&error, 404) => bail!(
            "{} has no label \"{}\"; `gh label list` has those that there are",
            repository.named,
            text::line(label, 60)
        ),
        other => other.map(drop),
    }
}

pub fn history(
    repository: &Repository,
    people: &People,
    number: u64,
    label: &str,
) -> Result<IssueHistory> {
    let read = repository.query(
        HISTORY,
        repository.variables(number),
        "/data/repository/issue",
    );
    let issue: HistoryJson = read.with_context(|| format!("cannot read issue #{number}"))?;
    let (mut labelled, mut earlier_titles) = (None, vec![]);
    for item in issue.timeline_items.nodes {
        match item {
            TimelineItem::LabeledEvent {
                created_at,
                label: given,
                actor,
            } if given.name.to_lowercase() == label.to_lowercase() => {
                labelled = Some((created_at, Account::name(actor.as_ref())));
            }
            TimelineItem::LabeledEvent { .. } => {}
            TimelineItem::RenamedTitleEvent {
                created_at,
                previous_title,
            } => earlier_titles.push((created_at, previous_title)),
        }
    }
    let labelling = |(at, by): (Time, String)| {
        let is_by_a_writer = people.can_write(repository, &by, None)?;
        anyhow::Ok(Labelling {
            at,
            by,
            is_by_a_writer,
        })
    };
    let revision = |it: Revision| {
        let body = it.diff.filter(|_| it.deleted_at.is_none());
        (it.edited_at, body.map(|body| as_shown(&cleaned(&body))))
    };
    let revisions = issue.user_content_edits.into_iter().flat_map(|it| it.nodes);
    let remark = issue.remark;
    Ok(IssueHistory {
        title: issue.title,
        body: as_shown(&remark.body()),
        is_by_a_writer: people.can_write(
            repository,
            &remark.author(),
            remark.author_association.as_deref(),
        )?,
        labelling: labelled.map(labelling).transpose()?,
        last_edited: issue.last_edited_at,
        revisions: revisions.map(revision).collect(),
        earlier_titles,
    })
}
