//! Lands a change on the current branch.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::commits::{self, Target};
use super::job::LandingJob;
use super::request::{LandOutcome, Landed};
use crate::app::shared::checkout::Checkout;
use crate::daemon::job_worktree::WorktreeCleanup;
use crate::engine::{CommitId, DiffStat, LandedOn, Selection};
use crate::store::log;
use crate::text;
use crate::workspace::change::Change;
use crate::workspace::landing::{WorkingFiles, touched_files};
use crate::workspace::{ChangedFile, CheckpointPolicy, checkpoint, merge};

pub fn land(job: &LandingJob) -> Result<Landed> {
    let outcome = match job.focus.landed_on_a_branch() {
        Some((landing, _)) => LandOutcome::Earlier(landing.clone()),
        None => put_on_branch(job)?,
    };
    Ok(Landed {
        job: job.dir.name.clone(),
        outcome,
        cleanup: tidy_up(job),
    })
}

fn put_on_branch(job: &LandingJob) -> Result<LandOutcome> {
    job.checkout.repo.require_settled()?;
    let branch = job.git.branch();
    let branch = branch.context("HEAD is detached; switch to the branch to land on")?;
    let head = job.checkout.repo.head().commit;
    let head = head.context("this branch has no commit yet; make the first one yourself")?;
    let intent = format!("landing-{}", job.up_to().0);
    let repo = &job.checkout.repo;
    let (commit, stat) = match job.kept(&intent) {
        Some(commit) if repo.is_ancestor(&commit, &head)? => (commit, None),
        Some(commit) if job.git.has_half_advanced(repo, &head, &commit)? => {
            job.git
                .advance(repo, &branch, &head, &commit, WorkingFiles::Stay)?;
            (commit, None)
        }
        _ => commit_and_advance(job, &branch, &head, &intent)?,
    };
    job.record(commit.clone(), LandedOn::Branch(branch.clone()))?;
    Ok(LandOutcome::OnBranch {
        branch,
        commit,
        stat,
    })
}

/// Commits the change, and moves the branch to it. Returns the branch's commit, and the size of the
/// change if the branch moved.
fn commit_and_advance(
    job: &LandingJob,
    branch: &str,
    head: &CommitId,
    intent: &str,
) -> Result<(CommitId, Option<DiffStat>)> {
    job.require_landable()?;
    job.require_its_branch(branch, Selection::ByName)?;
    job.require_parent_below(head)?;
    let target = Target {
        commit: head,
        name: branch,
    };
    let spares_the_users_work =
        |new: &CommitId| what_becomes_of_the_files(job, head, new).map(drop);
    let change = commits::fit(
        job,
        job.focus.unlanded_from(),
        &target,
        spares_the_users_work,
    )?;
    if change.merged.commit == *head {
        job.session
            .progress(format!("{branch} has all of the change already"));
        return Ok((head.clone(), None));
    }
    let commit = commits::commit(job, &change, &target)?;
    // The user may have gone on working while the tests ran.
    let files = what_becomes_of_the_files(job, head, &commit)?;
    job.keep(intent, &commit)?;
    job.git
        .advance(&job.checkout.repo, branch, head, &commit, files)?;
    let stat = Change::between(&job.checkout.repo, head, &commit)?.stat();
    Ok((commit, Some(stat)))
}

fn what_becomes_of_the_files(
    job: &LandingJob,
    head: &CommitId,
    new: &CommitId,
) -> Result<WorkingFiles> {
    let listed = |files: &[String]| text::line(&files.join(", "), 300);
    // Open the checkout again: our index is a copy of the user's, which each landing changes.
    let checkout = Checkout::open(job.session, &job.checkout.project)?;
    let repo = checkout
        .repo
        .clone()
        .keeping(CheckpointPolicy::of(&job.focus));
    let staged = job.git.staged_in_the_way(&repo, head, new)?;
    ensure!(
        staged.is_empty(),
        "it would touch your uncommitted work in {}, which is staged; commit or unstage that",
        listed(&staged)
    );
    let touched = touched_files(&repo, head, new)?;
    if touched.is_empty() {
        return Ok(WorkingFiles::Follow);
    }
    ensure!(
        job.focus.is_plain() && job.focus.unmerged().is_none(),
        "it would touch your uncommitted work in {}; commit or stash that, or move it away",
        listed(&touched)
    );
    let on_disk = checkpoint::take(&repo, None, "Compare the project")?.commit;
    let spans = job.focus.ranges_from(job.focus.unlanded_from());
    let with_change = merge::lay_on(&repo, &spans, &on_disk)?;
    let lacking = repo.entries(&on_disk, &with_change.commit)?;
    let mut edited: BTreeSet<_> = lacking.iter().map(ChangedFile::name).collect();
    edited.extend(with_change.conflicts);
    ensure!(
        edited.is_empty(),
        "the change has been edited since the job ended, in {}; commit it yourself, or put its \
         files back as the job left them with {}",
        listed(&Vec::from_iter(edited)),
        job.restore_command()
    );
    Ok(WorkingFiles::Stay)
}

/// Removes the landing's copies and the job's worktree. The worktree is kept if the job has been
/// continued, or if the worktree has been edited meanwhile.
fn tidy_up(job: &LandingJob) -> Result<Option<WorktreeCleanup>> {
    commits::remove_copies(job.checkout)?;
    let focus = log::load_job(&job.dir)?;
    let is_through = focus.end().is_some() && focus.is_landed();
    let worktree = job.checkout.worktree_of(&focus)?;
    let Some(worktree) = worktree.filter(|_| is_through) else {
        return Ok(None);
    };
    worktree.remove_unless(worktree.why_it_stays()?).map(Some)
}
