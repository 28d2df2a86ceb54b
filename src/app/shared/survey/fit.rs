//! Whether each job's change still exists, and fits on its target.

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::shared::checkout::Checkout;
use crate::daemon::has_refs;
use crate::engine::{Circumstance, CommitId, CommitRange, Focus, FocusName};
use crate::report::view::{Conflict, JobFacts};
use crate::workspace::copy::worktree;
use crate::workspace::overlap::TouchedPaths;
use crate::workspace::{Repo, merge};

/// A change that has not landed.
pub struct UnlandedChange {
    pub job: usize,
    /// The unlanded jobs that this one builds on, followed by itself.
    pub line: Vec<usize>,
    pub spans: Vec<CommitRange>,
    pub paths: TouchedPaths,
    branch: String,
    tip: CommitId,
    /// What the branch has changed since the job began.
    paths_of_branch: TouchedPaths,
    result: OnceCell<CommitId>,
}

impl UnlandedChange {
    /// Returns the branch with the changes of all the jobs in `line`.
    pub fn result(&self, repo: &Repo) -> Result<&CommitId> {
        if let Some(known) = self.result.get() {
            return Ok(known);
        }
        let merged = merge::lay_on(repo, &self.spans, &self.tip)?;
        Ok(self.result.get_or_init(|| merged.commit))
    }
}

struct FitSurvey<'a> {
    checkout: &'a Checkout,
    refs: &'a BTreeMap<String, CommitId>,
    branches: BTreeMap<String, CommitId>,
    current_branch: Option<String>,
    jobs: &'a [Focus],
    facts: &'a mut [JobFacts],
    fitting: Vec<UnlandedChange>,
}

/// Fills in each job's circumstance, and returns the changes that fit.
pub fn judge(
    checkout: &Checkout,
    refs: &BTreeMap<String, CommitId>,
    jobs: &[Focus],
    facts: &mut [JobFacts],
) -> Result<Vec<UnlandedChange>> {
    let branches = checkout.repo.branch_tips()?;
    let mut survey = FitSurvey {
        checkout,
        refs,
        branches,
        current_branch: checkout.repo.branch_named_by("HEAD"),
        jobs,
        facts,
        fitting: vec![],
    };
    let mut to_try = vec![];
    for (index, job) in jobs.iter().enumerate() {
        match survey.obstacle(index)? {
            Some(obstacle) => survey.facts[index].circumstance = obstacle,
            None => to_try.extend(job.awaits_landing().then_some(index)),
        }
    }
    for change in survey.changes(&to_try)? {
        survey.try_on_its_branch(change)?;
    }
    Ok(survey.fitting)
}

impl FitSurvey<'_> {
    /// Returns what keeps the job from landing, whatever its target holds.
    fn obstacle(&mut self, index: usize) -> Result<Option<Circumstance>> {
        let job = &self.jobs[index];
        let is_kept = has_refs(self.refs, job);
        if job.is_cleaned_away(is_kept) {
            return Ok(Some(Circumstance::Cleaned));
        } else if !job.awaits_landing() {
            return Ok(None);
        } else if !is_kept {
            return Ok(Some(Circumstance::Cleaned));
        }
        self.facts[index].lands_as_first_built =
            self.checkout.version_to_land(job).tip() != job.tip();
        if let Some(parent) = job.unlanded_parent(self.jobs)
            && parent.is_thrown_away(has_refs(self.refs, parent))
            && !self.checkout.has_change_of(parent)
        {
            return Ok(Some(Circumstance::LacksItsParent));
        }
        Ok((job.agreed() && self.is_edited(job)?).then_some(Circumstance::Edited))
    }

    /// Returns whether `land` would refuse the job for an edit of its worktree or its branch.
    fn is_edited(&self, job: &Focus) -> Result<bool> {
        let (Some(tree), Some(tip), Some(ended)) =
            (&job.brief().worktree, job.tip(), job.ended_at())
        else {
            return Ok(false);
        };
        let has_moved = self
            .branches
            .get(&tree.branch)
            .is_some_and(|it| *it != tip.commit);
        if !has_moved
            && !worktree::is_written_after(&worktree::top(&self.checkout.repo, tree), ended)
        {
            return Ok(false);
        }
        match self.checkout.worktree_of(job)? {
            Some(worktree) => worktree.has_later_edits(),
            None => Ok(false),
        }
    }

    /// Returns these jobs' changes, each for its target, or else for the current branch.
    fn changes(&self, jobs: &[usize]) -> Result<Vec<UnlandedChange>> {
        let repo = &self.checkout.repo;
        let current = LazyCell::new(|| {
            let name = self.current_branch.clone().unwrap_or("HEAD".into());
            Some((name, repo.head().commit?))
        });
        let (mut changes, mut ranges) = (vec![], vec![]);
        for &index in jobs {
            let job = &self.jobs[index];
            let target = job
                .target()
                .and_then(|it| self.branches.get_key_value(&it.name));
            let target = target.map(|(name, tip)| (name.clone(), tip.clone()));
            let Some((branch, tip)) = target.or_else(|| current.clone()) else {
                continue;
            };
            let spans = self.facts[index]
                .version(job)
                .ranges_from(job.unlanded_from());
            for span in &spans {
                ranges.extend([
                    span.clone(),
                    CommitRange {
                        from: span.from.clone(),
                        to: tip.clone(),
                    },
                ]);
            }
            changes.push(UnlandedChange {
                job: index,
                line: vec![index],
                paths: TouchedPaths::default(),
                paths_of_branch: TouchedPaths::default(),
                result: OnceCell::new(),
                spans,
                branch,
                tip,
            });
        }
        let mut touched = TouchedPaths::of_each(repo, &ranges)?.into_iter();
        for change in &mut changes {
            for _ in &change.spans {
                change.paths.join(touched.next().unwrap_or_default());
                change
                    .paths_of_branch
                    .join(touched.next().unwrap_or_default());
            }
        }
        Ok(changes)
    }

    fn fitting_change_of(&self, name: &FocusName) -> Option<&UnlandedChange> {
        self.fitting
            .iter()
            .find(|it| self.jobs[it.job].brief().name == *name)
    }

    fn conflicts_with_its_branch(&self, name: &FocusName) -> bool {
        let index = self.jobs.iter().position(|it| it.brief().name == *name);
        index.is_some_and(|it| self.facts[it].with_head.is_some())
    }

    fn try_on_its_branch(&mut self, mut change: UnlandedChange) -> Result<()> {
        let (repo, index) = (&self.checkout.repo, change.job);
        let job = &self.jobs[index];
        if job
            .after()
            .is_some_and(|it| self.conflicts_with_its_branch(it))
        {
            self.facts[index].lands_after = job.after().cloned();
            return Ok(());
        }
        let parent = job.after().and_then(|it| self.fitting_change_of(it));
        if let Some(parent) = parent {
            change.line = [&parent.line[..], &[index]].concat();
        }
        let has_a_parent = parent.is_some();
        // The train has rebuilt it on the jobs before it, so it fits if they do.
        let ahead = job
            .rebuilt_behind()
            .iter()
            .filter(|it| self.fitting_change_of(it).is_some());
        let ahead: Vec<_> = ahead.cloned().collect();
        let rides_behind = !ahead.is_empty() && !self.facts[index].lands_as_first_built;
        if let Some(tip) = job.tip().filter(|_| rides_behind) {
            change.result = tip.commit.clone().into();
        } else if has_a_parent || change.paths.may_conflict_with(&change.paths_of_branch) {
            let onto = parent.map_or(Ok(&change.tip), |it| it.result(repo))?;
            let mut merged = merge::lay_on(repo, &change.spans, onto)?;
            if !merged.conflicts.is_empty() {
                let own = job.own_version().ranges_from(job.unlanded_from());
                merged = merge::lay_on(repo, &own, onto)?;
            }
            let mut with = change.branch.clone();
            let may_be_behind =
                !merged.conflicts.is_empty() && !has_a_parent && job.goes_through_github();
            if may_be_behind
                && let Some(newer) = repo.newest_tip(&with)?.filter(|it| *it != change.tip)
            {
                merged = merge::lay_on(repo, &change.spans, &newer)?;
                with = repo.upstream_of(&with)?.unwrap_or(with);
            }
            change.result = merged.commit.into();
            if !merged.conflicts.is_empty() {
                self.facts[index].circumstance = Circumstance::ConflictsWithHead;
                self.facts[index].with_head = Some(Conflict {
                    with,
                    files: merged.conflicts,
                });
            }
        }
        let facts = &mut self.facts[index];
        facts.lands_after = job.after().filter(|_| has_a_parent).cloned();
        if rides_behind {
            facts.rides_behind = ahead;
        }
        let is_elsewhere = self
            .current_branch
            .as_ref()
            .is_some_and(|it| *it != change.branch);
        facts.other_branch = is_elsewhere.then(|| change.branch.clone());
        if facts.with_head.is_none() && change.result.get() == Some(&change.tip) {
            facts.circumstance = Circumstance::InHead;
        } else if facts.with_head.is_none() {
            self.fitting.push(change);
        }
        Ok(())
    }
}
