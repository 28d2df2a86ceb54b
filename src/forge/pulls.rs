//! Finds, opens and updates a pull request. `gh pr create` is not used, since it may offer to push.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::repository::Repository;
use crate::engine::PullState;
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
    pub base: String,
    pub head_commit: String,
    pub title: String,
    pub body: String,
}

impl Pull {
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
    merged_at: Option<String>,
    title: String,
    body: Option<String>,
    head: PullBranch,
    base: PullBranch,
}

#[derive(Deserialize)]
struct PullBranch {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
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
            title: record.title,
            base: record.base.branch,
            body: record.body.unwrap_or_default(),
        }
    }
}

pub fn from_branch(repository: &Repository, branch: &str) -> Result<Option<Pull>> {
    let head = format!("head={}:{branch}", repository.branch_owner);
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
        "head": format!("{}:{branch}", repository.branch_owner),
        "base": base,
        "title": text::line(title, LONGEST_TITLE),
        "body": fitted(body),
    });
    let record: PullJson = repository
        .send("POST", "pulls", &request)
        .with_context(|| format!("cannot open a pull request from {branch} into {base}"))?;
    Ok(record.into())
}

pub fn update(repository: &Repository, number: u64, base: &str, body: &str) -> Result<()> {
    let request = json!({"base": base, "body": fitted(body)});
    let _: IgnoredAny = repository
        .send("PATCH", &format!("pulls/{number}"), &request)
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
