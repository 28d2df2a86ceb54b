//! Tests a pull request together with the project's other open ones that go into the same branch.

use anyhow::Result;

use super::commits;
use super::job::LandingJob;
use super::pushing::BaseBranch;
use crate::engine::{CommitId, CommitRange, PullState};
use crate::forge::Gh;
use crate::store::log;
use crate::text;
use crate::workspace::{Repo, merge};

/// Returns a sentence on why this commit's pull request cannot be merged after the others.
pub fn clash(
    job: &LandingJob,
    gh: &Gh,
    base: &BaseBranch,
    commit: &CommitId,
) -> Result<Option<String>> {
    let repo = &job.checkout.repo;
    let (mut with_the_others, mut numbers) = (base.tip.clone(), vec![]);
    for (dir, other) in log::load_all(&job.checkout.project) {
        let Some((pushed, pull)) = other.pushed() else {
            continue;
        };
        let is_a_sibling = dir != job.dir && pull.base == base.name;
        if !is_a_sibling || gh.pull_request(pull.number)?.state != PullState::Open {
            continue;
        }
        let merged = merge::lay_on(
            repo,
            &change_in(repo, &pushed.commit, base)?,
            &with_the_others,
        )?;
        if merged.conflicts.is_empty() {
            with_the_others = merged.commit;
            numbers.push(format!("#{}", pull.number));
        }
    }
    if numbers.is_empty() {
        return Ok(None);
    }
    let misfit = commits::misfit(job, &change_in(repo, commit, base)?, &with_the_others)?;
    let place = format!("{} together with {}", base.name, text::list(numbers, ", "));
    Ok(misfit.map(|it| {
        format!(
            "This change {}. Once they are merged, it needs an update.",
            it.in_words(&place)
        )
    }))
}

/// Returns what a pushed commit adds to the base. That is nothing if git no longer has the commit.
fn change_in(repo: &Repo, commit: &CommitId, base: &BaseBranch) -> Result<Vec<CommitRange>> {
    let parted = repo.merge_base(commit, &base.tip)?;
    Ok(parted
        .map(|from| CommitRange {
            from,
            to: commit.clone(),
        })
        .into_iter()
        .collect())
}
