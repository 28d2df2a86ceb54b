//! Finds out what has become of a job's pull request, and records a merge as the job's landing.

use anyhow::{Context, Result};

use super::checkout::Checkout;
use super::client;
use crate::app::session::Session;
use crate::daemon::protocol::JobCommand;
use crate::engine::{CommitId, Focus, LandedOn, Landing, PullFate, PullState};
use crate::forge::{Gh, Pull};
use crate::store::log;
use crate::workspace::landing::Remote;

/// The start of the name of every branch that `land --pr` pushes.
pub const JOBS_BRANCHES: &str = "paircode/";
/// The most pull requests that are followed, each merged into the next. People can make a ring.
const DEEPEST_STACK: usize = 50;

pub struct PullFates<'a> {
    pub session: &'a Session,
    pub checkout: &'a Checkout,
    pub gh: &'a Gh,
    /// The remote that the pull requests go to.
    pub remote: &'a Remote<'a>,
}

impl PullFates<'_> {
    /// Returns the fate of the job's pull request, if it has had one.
    pub fn of_job(&self, job: &Focus) -> Result<Option<PullFate>> {
        if let Some((_, branch)) = job
            .landed_on_a_branch()
            .filter(|_| job.merged_in().is_some())
        {
            return Ok(Some(PullFate::Landed(branch.into())));
        }
        let Some((_, pushed)) = job.pushed() else {
            return Ok(None);
        };
        let pull = self.gh.pull_request(pushed.number)?;
        self.settle(job, &pull).map(Some)
    }

    /// Returns the fate of this pull request of the job's. A landing is recorded.
    pub fn settle(&self, job: &Focus, pull: &Pull) -> Result<PullFate> {
        let (fate, last) = self.follow(job, pull, DEEPEST_STACK)?;
        if let (PullFate::Landed(branch), Some((pushed, _))) = (&fate, job.pushed()) {
            let repo = &self.checkout.repo;
            let tip = self.remote.fetch(branch)?;
            let merge = last.merge_commit.filter(|it| repo.tree_of(it).is_ok());
            let commit = merge.or(tip).unwrap_or_else(|| pushed.commit.clone());
            // A push that came after the merge has not landed.
            let mut pushes = job.landings().iter();
            let merged = pushes
                .rfind(|it| it.commit == pull.head_commit)
                .unwrap_or(pushed);
            let landing = Landing {
                tree: Some(repo.tree_of(&commit)?),
                commit,
                up_to: merged.up_to,
                on: LandedOn::Branch(branch.clone()),
                merged_in: Some(pull.url.clone()),
            };
            let dir = self.checkout.project.folder_of(&job.brief().name)?;
            if log::load_job(&dir)?.pushed().is_some() {
                client::tell(self.session, &dir, JobCommand::Landed(Box::new(landing)))?;
            }
        }
        Ok(fate)
    }

    /// Also returns the last pull request that the work went into.
    fn follow(&self, job: &Focus, pull: &Pull, depth: usize) -> Result<(PullFate, Pull)> {
        let into_a_job = pull.state == PullState::Merged && pull.base.starts_with(JOBS_BRANCHES);
        let next = if into_a_job {
            self.gh.pull_request_from(&pull.base)?
        } else {
            None
        };
        let Some(next) = next else {
            let fate = match pull.state {
                PullState::Open => PullFate::Open(pull.branch.clone()),
                PullState::Closed => PullFate::Closed,
                PullState::Merged => PullFate::Landed(pull.base.clone()),
            };
            return Ok((fate, pull.clone()));
        };
        let depth = depth
            .checked_sub(1)
            .context("its pull requests were merged into each other")?;
        let (theirs, last) = self.follow(job, &next, depth)?;
        let tip = match &theirs {
            PullFate::Landed(branch) => self.remote.fetch(branch)?,
            _ => None,
        };
        let has_it = |tip: &CommitId| self.checkout.has_landed_below(job, tip).unwrap_or(false);
        let went_along = || pull.was_merged_before(&next) || tip.as_ref().is_some_and(has_it);
        Ok((
            PullFate::of_merge_into(&pull.base, theirs, went_along),
            last,
        ))
    }
}
