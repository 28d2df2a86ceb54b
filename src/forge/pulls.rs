//! Finds, opens and updates a pull request. `gh pr create` is not used, since it may offer to push.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::failure::retrying;
use super::repository::Repository;
use crate::engine::{CommitId, PullState, Time};
use crate::text;

/// GitHub refuses a title or a description of more characters than these.
const LONGEST_TITLE: usize = 256;
const LONGEST_BODY: usize = 65_536;
const CUT_SHORT: &str = "\n\n(Cut short at GitHub's limit.)";

/// A pull request, as GitHub reports it.
#[derive(Clone, Debug)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub branch: String,
    pub base: String,
    merged_at: Option<Time>,
    pub base_commit: CommitId,
    pub head_commit: CommitId,
    /// The commit that its merge has made, if it is merged.
    pub merge_commit: Option<CommitId>,
    /// Set once GitHub has found that it conflicts with its base.
    pub has_conflicts: bool,
    /// A text that changes when anyone comments on it or reviews it.
    pub pulse: String,
    pub title: String,
    pub body: String,
}

impl Pull {
    pub fn was_merged_before(&self, other: &Pull) -> bool {
        self.merged_at
            .zip(other.merged_at)
            .is_some_and(|(own, theirs)| own < theirs)
    }

    pub fn require_open(&self) -> Result<()> {
        match self.state {
            PullState::Open => Ok(()),
            PullState::Merged => bail!("{} has been merged; start a new job for more", self.url),
            PullState::Closed => bail!("{} has been closed; reopen it first", self.url),
        }
    }
}

#[derive(Deserialize)]
struct PullJson {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<Time>,
    merge_commit_sha: Option<CommitId>,
    mergeable: Option<bool>,
    updated_at: Option<String>,
    comments: Option<u64>,
    review_comments: Option<u64>,
    title: String,
    body: Option<String>,
    head: PullBranch,
    base: PullBranch,
}

#[derive(Deserialize)]
struct PullBranch {
    #[serde(rename = "ref")]
    branch: String,
    sha: CommitId,
}

impl From<PullJson> for Pull {
    fn from(record: PullJson) -> Self {
        let state = match record.merged_at {
            Some(_) => PullState::Merged,
            None if record.state == "open" => PullState::Open,
            None => PullState::Closed,
        };
        Self {
            number: record.number,
            url: record.html_url,
            state,
            head_commit: record.head.sha,
            base_commit: record.base.sha,
            merge_commit: record
                .merge_commit_sha
                .filter(|_| state == PullState::Merged),
            has_conflicts: record.mergeable == Some(false),
            pulse: format!(
                "{:?}",
                (record.updated_at, record.comments, record.review_comments)
            ),
            title: record.title,
            base: record.base.branch,
            branch: record.head.branch,
            merged_at: record.merged_at,
            body: record.body.unwrap_or_default(),
        }
    }
}

pub fn from_branch(repository: &Repository, branch: &str) -> Result<Option<Pull>> {
    let head = format!("head={}:{branch}", repository.named.branch_owner);
    let records: Vec<PullJson> = repository
        .items("pulls", &[&head, "state=all"])
        .with_context(|| format!("cannot look for a pull request from {branch}"))?;
    let own = records.into_iter().filter(|it| it.head.branch == branch);
    let pulls = own.map(Pull::from);
    Ok(pulls.max_by_key(|pull| (pull.state == PullState::Open, pull.number)))
}

pub fn open(
    repository: &Repository,
    branch: &str,
    base: &str,
    title: &str,
    body: &str,
) -> Result<Pull> {
    let request = json!({
        "head": format!("{}:{branch}", repository.named.branch_owner),
        "base": base,
        "title": text::line(title, LONGEST_TITLE),
        "body": fitted(body),
    });
    // An earlier try may have opened it, though no answer came.
    let opened = retrying(|| {
        let turn = repository.program.write_turn()?;
        if let Some(open) =
            from_branch(repository, branch)?.filter(|it| it.state == PullState::Open)
        {
            return Ok(open);
        }
        let record: PullJson = repository.send(&turn, "POST", "pulls", &request)?;
        Ok(record.into())
    });
    opened.with_context(|| format!("cannot open a pull request from {branch} into {base}"))
}

pub fn update(repository: &Repository, number: u64, base: &str, body: &str) -> Result<()> {
    let request = json!({"base": base, "body": fitted(body)});
    let path = format!("pulls/{number}");
    let _: IgnoredAny =
        retrying(|| repository.send(&repository.program.write_turn()?, "PATCH", &path, &request))
            .with_context(|| format!("cannot update pull request #{number}"))?;
    Ok(())
}

pub fn by_number(repository: &Repository, number: u64) -> Result<Pull> {
    let record: PullJson = repository
        .get(&format!("pulls/{number}"))
        .with_context(|| format!("cannot read pull request #{number}"))?;
    Ok(record.into())
}

fn fitted(body: &str) -> String {
    if body.chars().count() <= LONGEST_BODY {
        return body.into();
    }
    let kept = body.chars().take(LONGEST_BODY - CUT_SHORT.len());
    kept.chain(CUT_SHORT.chars()).collect()
}
