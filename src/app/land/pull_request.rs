//! Pushes a change as a branch of its own, and opens or updates its pull request.

use anyhow::{Context, Result, bail, ensure};

use super::commits::{self, Target};
use super::job::LandingJob;
use super::request::{LandOutcome, Landed};
use crate::app::shared::description::Description;
use crate::engine::{CommitId, LandedOn, ParentPull, PullRequest, StageId};
use crate::forge::{Gh, Pull};
use crate::store::slug;
use crate::text;
use crate::workspace::landing::Remote;

/// The ref that records that someone else has pushed commits to the branch.
const OTHERS_REF: &str = "pushed-by-others";

struct Pushing<'a> {
    job: &'a LandingJob<'a>,
    gh: Gh,
    remote: Remote<'a>,
    branch: String,
}

pub fn land(job: &LandingJob) -> Result<Landed> {
    job.require_landable()?;
    let pushing = Pushing {
        gh: Gh::ready(job.checkout.project.root(), &job.checkout.env)?,
        remote: Remote::of(job.git)?,
        branch: branch_name(job),
        job,
    };
    let Pushing { gh, branch, .. } = &pushing;
    let existing = gh.pull_request_from(branch)?;
    existing.iter().try_for_each(Pull::require_open)?;
    let base = pushing.base(existing.as_ref())?;
    let commit = pushing.push(&base)?;
    let version = job.is_as_first_built(&commit)?;
    let description = Description::of(job.session, &job.dir, Some(version))?;
    let is_update = existing.is_some();
    let pull = match existing {
        Some(pull) => {
            let body = description.renewing(&pull.body);
            gh.update_pull_request(pull.number, &base, &body)?;
            pull
        }
        None => gh.open_pull_request(branch, &base, &title(job), &description.with_markers())?,
    };
    let pull = PullRequest {
        number: pull.number,
        url: pull.url,
        branch: branch.clone(),
        base,
    };
    job.record(commit, LandedOn::PullRequest(pull.clone()))?;
    let outcome = if is_update {
        LandOutcome::PullRequestUpdated(pull)
    } else {
        LandOutcome::PullRequestOpened(pull)
    };
    Ok(Landed {
        job: job.dir.name.clone(),
        outcome,
        cleanup: Ok(None),
    })
}

/// Returns the name of the job's branch on the remote. It is the same on every run, and differs
/// from that of any other job on any machine.
fn branch_name(job: &LandingJob) -> String {
    let brief = job.focus.brief();
    let words = brief.name.slug();
    let usual = format!(
        "paircode/{}-{}",
        slug(words),
        slug(text::head(brief.uid.as_str(), 6))
    );
    job.focus
        .pushed()
        .map_or(usual, |(_, pull)| pull.branch.clone())
}

fn title(job: &LandingJob) -> String {
    let alphas = job.focus.whole_from(job.focus.unlanded_from()).message;
    let message = job.request.message.as_ref().unwrap_or(&alphas);
    text::line(message.trim().lines().next().unwrap_or_default(), 200)
}

impl Pushing<'_> {
    /// The branch that the pull request is to be merged into.
    fn base(&self, existing: Option<&Pull>) -> Result<String> {
        let job = self.job;
        let before = job.predecessor()?;
        if let Some(before) = &before
            && let Some((_, theirs)) = before.pushed()
            && let Some(pull) = self.gh.pull_request_from(&theirs.branch)?
        {
            let pull = ParentPull {
                state: pull.state,
                base: pull.base,
            };
            if let Some(base) = job.stack_on(before).pull_request_base(pull)? {
                return Ok(base);
            }
        }
        if let Some(pull) = existing {
            return Ok(pull.base.clone());
        }
        let (base, tip) = self.usual_base()?;
        if let Some(before) = &before
            && !job.checkout.has_landed_below(before, &tip)?
        {
            job.stack_on(before).require_parent_in(&base)?;
        }
        Ok(base)
    }

    /// Returns the name and tip of the first of these branches that the remote has: the job's
    /// `--base`, its target, the current branch, the default branch.
    fn usual_base(&self) -> Result<(String, CommitId)> {
        let start = self.job.focus.brief().start.as_ref();
        let named = start.and_then(|start| start.base.as_deref());
        let of_remote = format!("{}/", self.remote.name);
        let named = named.map(|name| name.strip_prefix(&of_remote).unwrap_or(name).to_owned());
        let target = self.job.focus.target().map(|it| it.name);
        let default = self.gh.default_branch();
        for branch in [named, target, self.job.git.branch(), Some(default.into())]
            .into_iter()
            .flatten()
        {
            if let Some(tip) = self.remote.fetch(&branch)? {
                return Ok((branch, tip));
            }
        }
        bail!(
            "{} has no branch {default}; push that first",
            self.remote.name
        )
    }

    /// Pushes the job's latest work, unless the remote has it. Returns the commit that holds it.
    fn push(&self, base: &str) -> Result<CommitId> {
        let Pushing {
            job,
            remote,
            branch,
            ..
        } = self;
        let tip = remote.fetch(branch)?;
        let intent = intent_ref(job.up_to());
        if let (Some(commit), Some(tip)) = (job.kept(&intent), &tip)
            && job.checkout.repo.is_ancestor(&commit, tip)?
        {
            return Ok(commit);
        }
        let last = job.focus.pushed().map(|(landing, _)| landing);
        let commit = match (last, &tip) {
            (Some(last), Some(tip)) if !job.focus.has_rebuilt_before(last.up_to) => {
                if !self.is_ours(tip) {
                    job.keep(OTHERS_REF, tip)?;
                }
                self.commit_on(branch, tip, last.up_to)?
            }
            _ => {
                ensure!(
                    tip.as_ref()
                        .is_none_or(|tip| self.is_ours(tip) && job.kept(OTHERS_REF).is_none()),
                    "the change has been built anew, and would replace commits that others have \
                     pushed to {branch}; merge the two by hand"
                );
                let base_tip = remote.fetch(base)?;
                let base_tip =
                    base_tip.with_context(|| format!("{} has no branch {base}", remote.name))?;
                let commit = self.commit_on(base, &base_tip, job.focus.unlanded_from())?;
                ensure!(commit != base_tip, "{base} has all of the change already");
                commit
            }
        };
        job.keep(&intent, &commit)?;
        if Some(&commit) != tip.as_ref() {
            remote.push(&commit, branch, tip.as_ref())?;
        }
        Ok(commit)
    }

    fn is_ours(&self, commit: &CommitId) -> bool {
        let mut stages = (0..=self.job.up_to().0).map(StageId);
        stages.any(|stage| self.job.kept(&intent_ref(stage)).as_ref() == Some(commit))
    }

    /// Commits the job's work from stage `first` on, on top of a branch of the remote.
    fn commit_on(&self, branch: &str, tip: &CommitId, first: StageId) -> Result<CommitId> {
        let target = Target {
            commit: tip,
            name: &format!("{}/{branch}", self.remote.name),
        };
        let change = commits::fit(self.job, first, &target, |_| Ok(()))?;
        if change.merged.commit == *tip {
            return Ok(change.merged.commit);
        }
        commits::commit(self.job, &change, &target)
    }
}

/// The name of the ref that records the commit pushed for the stages before `up_to`.
fn intent_ref(up_to: StageId) -> String {
    format!("pushing-{}", up_to.0)
}
