//! Which unlanded changes conflict with each other.

use anyhow::Result;

use super::fit::UnlandedChange;
use crate::engine::Focus;
use crate::report::view::{Conflict, JobFacts};
use crate::workspace::{Repo, merge};

/// The most earlier jobs, among those that change the same files, that a job is checked against.
const MOST_RIVALS: usize = 10;

/// Adds to `facts` the conflicts that the `wanted` jobs have with any other.
pub fn find(
    repo: &Repo,
    jobs: &[Focus],
    changes: &[UnlandedChange],
    wanted: &[usize],
    facts: &mut [JobFacts],
) -> Result<()> {
    for (place, later) in changes.iter().enumerate() {
        let earlier = changes[..place].iter();
        let rivals: Vec<_> = earlier.filter(|it| are_rivals(jobs, it, later)).collect();
        facts[later.job].untried_rivals = rivals.len().saturating_sub(MOST_RIVALS);
        for earlier in rivals.into_iter().take(MOST_RIVALS) {
            if !wanted.contains(&earlier.job) && !wanted.contains(&later.job) {
                continue;
            }
            let is_missing = |it: &&UnlandedChange| {
                later.line.contains(&it.job) && !earlier.line.contains(&it.job)
            };
            let missing = changes.iter().filter(is_missing);
            let spans: Vec<_> = missing.flat_map(|it| it.spans.clone()).collect();
            let files = merge::lay_on(repo, &spans, earlier.result(repo)?)?.conflicts;
            if files.is_empty() {
                continue;
            }
            for (one, other) in [(earlier, later), (later, earlier)] {
                facts[one.job].with_jobs.push(Conflict {
                    with: jobs[other.job].brief().name.to_string(),
                    files: files.clone(),
                });
            }
        }
    }
    Ok(())
}

fn are_rivals(jobs: &[Focus], earlier: &UnlandedChange, later: &UnlandedChange) -> bool {
    if later.line.contains(&earlier.job) || !earlier.paths.shares_a_file_with(&later.paths) {
        return false;
    }
    let (earlier, later) = (&jobs[earlier.job], &jobs[later.job]);
    let target = |job: &Focus| job.target().map(|it| it.name);
    let is_settled = later.rebuilt_behind().contains(&earlier.brief().name);
    target(earlier) == target(later) && !is_settled
}
