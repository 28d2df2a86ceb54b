//! Commits a job's work for its pull request, and pushes that. It replaces no commit of anyone
//! else's.

use std::fmt;

use anyhow::{Result, ensure};

use super::commits::{self, Target};
use super::job::LandingJob;
use crate::engine::{CommitId, CommitRange, LandedOn, StageId};
use crate::workspace::landing::Remote;

/// The ref that records that someone else has pushed commits to the branch.
const OTHERS_REF: &str = "pushed-by-others";

/// The branch that a pull request goes into.
pub struct BaseBranch {
    pub name: String,
    /// Its name as `--base` takes it, such as `origin/main`.
    pub tracked_as: String,
    pub tip: CommitId,
}

/// The error for a change that alpha has to bring up to this base.
#[derive(Debug)]
pub struct NeedsAnUpdate {
    pub base: String,
    /// What is wrong with it there, after "It".
    pub why: String,
}

impl fmt::Display for NeedsAnUpdate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "it {}", self.why)
    }
}

pub struct Pushing<'a> {
    pub job: &'a LandingJob<'a>,
    /// The remote that is pushed to, and the job's branch there.
    pub remote: Remote<'a>,
    pub branch: &'a str,
    pub base: &'a BaseBranch,
}

impl Pushing<'_> {
    /// Pushes the job's latest work, unless the remote has it. Returns the commit that holds it.
    pub fn push(&self) -> Result<CommitId> {
        let job = self.job;
        let tip = self.remote.fetch(self.branch)?;
        let commit = match &tip {
            Some(tip) => self.commit_for(tip)?,
            None => self.commit_on_the_base()?,
        };
        job.keep(&intent_ref(job.up_to()), &commit)?;
        let is_there = tip
            .as_ref()
            .map(|tip| job.checkout.repo.is_ancestor(&commit, tip));
        if is_there.transpose()? != Some(true) {
            self.remote.push(&commit, self.branch, tip.as_ref())?;
        }
        Ok(commit)
    }

    fn commit_for(&self, tip: &CommitId) -> Result<CommitId> {
        let job = self.job;
        if !self.is_ours(tip) {
            job.keep(OTHERS_REF, tip)?;
        }
        let is_only_ours = job.kept(OTHERS_REF).is_none();
        let has_commits_to_shed = is_only_ours && self.has_old_commits_of_its_parent(tip)?;
        let needs_a_new_base = has_commits_to_shed || self.no_longer_fits(tip)?;
        if !needs_a_new_base {
            if let Some(commit) = job.kept(&intent_ref(job.up_to()))
                && job.checkout.repo.is_ancestor(&commit, tip)?
            {
                return Ok(commit);
            }
            if let Some((last, _)) = job.focus.pushed()
                && !job.focus.has_rebuilt_before(last.up_to)
            {
                let name = format!("{}/{}", self.remote.name, self.branch);
                return self.commit_on(
                    &Target {
                        commit: tip,
                        name: &name,
                    },
                    last.up_to,
                );
            }
        }
        ensure!(
            is_only_ours,
            "the change has to be built anew on {}, and that would replace commits that others have pushed to {}; merge the two by hand",
            self.base.name,
            self.branch
        );
        self.commit_on_the_base()
    }

    /// Returns whether the branch has a commit of the job before it which the base lacks, as it
    /// does once that job is squashed or rebuilt.
    fn has_old_commits_of_its_parent(&self, tip: &CommitId) -> Result<bool> {
        let (repo, parent) = (&self.job.checkout.repo, self.job.predecessor()?);
        let landings = parent.iter().flat_map(|it| it.landings());
        for pushed in landings.filter(|it| matches!(it.on, LandedOn::PullRequest(_))) {
            if repo.is_ancestor(&pushed.commit, tip)?
                && !repo.is_ancestor(&pushed.commit, &self.base.tip)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns whether a watch finds that the branch would conflict or fail if it were merged now.
    fn no_longer_fits(&self, tip: &CommitId) -> Result<bool> {
        let job = self.job;
        let parted = job.checkout.repo.merge_base(tip, &self.base.tip)?;
        let is_due = |from: &CommitId| {
            job.request.is_for_a_watch && job.focus.is_all_pushed() && *from != self.base.tip
        };
        let Some(from) = parted.filter(is_due) else {
            return Ok(false);
        };
        let pushed = CommitRange {
            from,
            to: tip.clone(),
        };
        Ok(commits::misfit(job, &[pushed], &self.base.tip)?.is_some())
    }

    fn commit_on_the_base(&self) -> Result<CommitId> {
        let (job, base) = (self.job, self.base);
        let first = job.focus.unlanded_from();
        let target = Target {
            commit: &base.tip,
            name: &base.tracked_as,
        };
        let commit = match self.commit_on(&target, first) {
            Err(error) if job.request.is_for_a_watch => {
                return Err(
                    match commits::misfit(job, &job.focus.ranges_from(first), &base.tip)? {
                        Some(misfit) => error.context(NeedsAnUpdate {
                            base: base.tracked_as.clone(),
                            why: misfit.in_words(&base.name),
                        }),
                        None => error,
                    },
                );
            }
            other => other?,
        };
        ensure!(
            commit != base.tip,
            "{} has all of the change already",
            base.name
        );
        Ok(commit)
    }

    fn is_ours(&self, commit: &CommitId) -> bool {
        let mut stages = (0..=self.job.up_to().0).map(StageId);
        let was_meant = |stage| self.job.kept(&intent_ref(stage)).as_ref() == Some(commit);
        self.job
            .focus
            .landings()
            .iter()
            .any(|it| it.commit == *commit)
            || stages.any(was_meant)
    }

    /// Commits the job's work from stage `first` on.
    fn commit_on(&self, target: &Target, first: StageId) -> Result<CommitId> {
        let change = commits::fit(self.job, first, target, |_| Ok(()))?;
        if change.merged.commit == *target.commit {
            return Ok(change.merged.commit);
        }
        commits::commit(self.job, &change, target)
    }
}

/// The name of the ref that records the commit pushed for the stages before `up_to`.
fn intent_ref(up_to: StageId) -> String {
    format!("pushing-{}", up_to.0)
}
