//! Opens or updates a job's pull request, on the base that its stack gives it.

use anyhow::{Result, bail, ensure};

use super::job::LandingJob;
use super::pushing::{BaseBranch, Pushing};
use super::request::{LandOutcome, Landed};
use super::together;
use crate::app::shared::description::Description;
use crate::app::shared::pull_fates::{JOBS_BRANCHES, PullFates};
use crate::engine::{LandedOn, PullFate, PullRequest, PullState};
use crate::forge::{Gh, Pull};
use crate::store::{log, slug};
use crate::text;
use crate::workspace::landing::Remote;

const WORKFLOWS: &str = ".github/workflows";

pub fn land(job: &LandingJob) -> Result<Landed> {
    let gh = job.checkout.gh()?;
    let fates = PullFates {
        session: job.session,
        checkout: job.checkout,
        remote: &Remote::of_pull_requests(job.git, |url| gh.is_at(url))?,
        gh: &gh,
    };
    let fate = fates.of_job(&job.focus)?;
    // That may have recorded a merge.
    let job = &job.with_focus(match fate {
        Some(PullFate::Landed(_)) => log::load_job(&job.dir)?,
        _ => job.focus.clone(),
    });
    let outcome = match job
        .focus
        .landed_on_a_branch()
        .filter(|_| job.focus.merged_in().is_some())
    {
        Some((landing, _)) => LandOutcome::Earlier(landing.clone()),
        None => open_or_update(job, &fates, fate)?,
    };
    Ok(Landed {
        job: job.dir.name.clone(),
        outcome,
        cleanup: Ok(None),
    })
}

fn open_or_update(
    job: &LandingJob,
    fates: &PullFates,
    fate: Option<PullFate>,
) -> Result<LandOutcome> {
    let gh = fates.gh;
    job.require_landable()?;
    require_a_token_that_may_push(job, gh)?;
    let (branch, existing) = branch_and_pull(job, gh, fate)?;
    let remote = Remote::of(job.git)?;
    let base = base(
        job,
        fates,
        existing.as_ref(),
        remote.name != fates.remote.name,
    )?;
    let pushing = Pushing {
        job,
        remote,
        branch: &branch,
        base: &base,
    };
    let commit = pushing.push()?;

    let mut description =
        Description::of(job.session, &job.dir, Some(job.is_as_first_built(&commit)?))?;
    let clash = together::clash(job, gh, &base, &commit)?;
    if let Some(clash) = &clash {
        job.session
            .progress(format!("warning: {}: {clash}", job.dir.name));
        description.warn(clash);
    }
    let is_update = existing.is_some();
    let pull = match existing {
        Some(pull) => {
            gh.update_pull_request(pull.number, &base.name, &description.renewing(&pull.body))?;
            pull
        }
        None => gh.open_pull_request(
            &branch,
            &base.name,
            &title(job),
            &description.with_markers(),
        )?,
    };
    let pull = PullRequest {
        number: pull.number,
        url: pull.url,
        branch,
        base: base.name,
    };
    job.record(commit, LandedOn::PullRequest(pull.clone()))?;
    Ok(if is_update {
        LandOutcome::PullRequestUpdated(pull)
    } else {
        LandOutcome::PullRequestOpened(pull)
    })
}

/// GitHub would refuse the push only after the tests have run, and would not say why in words that
/// help.
fn require_a_token_that_may_push(job: &LandingJob, gh: &Gh) -> Result<()> {
    for span in job.focus.ranges_from(job.focus.unlanded_from()) {
        let entries = job.checkout.repo.entries(&span.from, &span.to)?;
        let changes_one = entries.iter().any(|it| it.path.starts_with(WORKFLOWS));
        ensure!(
            !changes_one || !gh.has_the_token_of_actions()?,
            "it changes a file in {WORKFLOWS}, which the GITHUB_TOKEN of Actions cannot push; set GH_TOKEN to a token that may write workflows"
        );
    }
    Ok(())
}

/// Returns the job's branch on the remote, and its open pull request. The name is the same on every
/// run, and differs from that of any other job on any machine. A branch whose pull request has been
/// merged is never pushed to again.
fn branch_and_pull(
    job: &LandingJob,
    gh: &Gh,
    fate: Option<PullFate>,
) -> Result<(String, Option<Pull>)> {
    let brief = job.focus.brief();
    let usual = format!(
        "{JOBS_BRANCHES}{}-{}",
        slug(brief.name.slug()),
        slug(text::head(brief.uid.as_str(), 6))
    );
    let mut branch = job
        .focus
        .pushed()
        .map_or(usual.clone(), |(_, pull)| pull.branch.clone());
    let needs_another =
        matches!(fate, Some(PullFate::Stranded(_))) || job.focus.was_merged_in_part();
    loop {
        match gh.pull_request_from(&branch)? {
            Some(pull) if pull.state == PullState::Merged && needs_another => {
                branch = format!("{usual}-after-{}", pull.number)
            }
            existing => {
                existing.iter().try_for_each(Pull::require_open)?;
                return Ok((branch, existing));
            }
        }
    }
}

fn title(job: &LandingJob) -> String {
    let alphas = job.focus.whole_from(job.focus.unlanded_from()).message;
    let message = job.request.message.as_ref().unwrap_or(&alphas);
    text::line(message.trim().lines().next().unwrap_or_default(), 200)
}

/// Returns the branch that the pull request is to be merged into.
fn base(
    job: &LandingJob,
    fates: &PullFates,
    existing: Option<&Pull>,
    is_from_a_fork: bool,
) -> Result<BaseBranch> {
    let before = job.predecessor()?;
    let mut decided = None;
    if let Some(before) = &before
        && let Some(fate) = fates.of_job(before)?
    {
        decided = job
            .stack_on(before)
            .pull_request_base(fate, is_from_a_fork)?;
    }
    if let Some(name) = decided.or(existing.map(|pull| pull.base.clone())) {
        return first_of(fates.remote, vec![name]);
    }
    let base = first_of(fates.remote, usual_bases(job, fates))?;
    if let Some(before) = &before
        && !job.checkout.has_landed_below(before, &base.tip)?
    {
        job.stack_on(before).require_parent_in(&base.name)?;
    }
    Ok(base)
}

/// Returns the job's `--base`, its target, the current branch and the default branch.
fn usual_bases(job: &LandingJob, fates: &PullFates) -> Vec<String> {
    let start = job.focus.brief().start.as_ref();
    let named = start.and_then(|start| start.base.as_deref());
    let of_remote = format!("{}/", fates.remote.name);
    let named = named.map(|name| name.strip_prefix(&of_remote).unwrap_or(name).to_owned());
    let target = job.focus.target().map(|it| it.name);
    let default = fates.gh.repository().default_branch.clone();
    let names = [named, target, job.git.branch(), Some(default)]
        .into_iter()
        .flatten();
    // Only a stack decides on another job's branch, since only there is its fate known.
    names.filter(|it| !it.starts_with(JOBS_BRANCHES)).collect()
}

/// Returns the first of these branches that the remote has.
fn first_of(remote: &Remote, names: Vec<String>) -> Result<BaseBranch> {
    for name in &names {
        if let Some(tip) = remote.fetch(name)? {
            return Ok(BaseBranch {
                tracked_as: format!("{}/{name}", remote.name),
                name: name.clone(),
                tip,
            });
        }
    }
    bail!(
        "{} has no branch {}; push that first",
        remote.name,
        names.last().map_or("", String::as_str)
    )
}
