//! Applies a change to the target commit in a copy, and tests it there. The user's git then commits
//! it in a second copy, in which no test has run.

use anyhow::Context;
use anyhow::{Result, bail, ensure};

use super::job::LandingJob;
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::daemon::retest::{self, RetestCopies, RetestResult};
use crate::engine::{
    CheckStatus, CommitId, CommitPlan, CommitRange, Focus, Misfit, NamedCommand, StageId,
};
use crate::text;
use crate::workspace::ChangedFile;
use crate::workspace::landing::CommitRejected;
use crate::workspace::merge::{self, Merged};
use crate::workspace::run_by_git::RunByGit;

/// The name of these copies.
const LANDING: &str = "landing";
const HOOKS_LOG: &str = "logs/commit.log";
/// How much of a failing test's output is shown.
const SHOWN_OUTPUT: usize = 3000;

/// A commit to land on.
pub struct Target<'a> {
    pub commit: &'a CommitId,
    /// The target's name, as it would be given to `--base`.
    pub name: &'a str,
}

/// Applies the whole change on top of the target, in an internal commit. Fails on a conflict.
fn lay_on(job: &LandingJob, parts: &[CommitPlan], target: &Target) -> Result<Merged> {
    let spans: Vec<_> = parts.iter().flat_map(|part| part.spans.clone()).collect();
    let merged = merge::lay_on(&job.checkout.repo, &spans, target.commit)?;
    let fix = match job.focus.brief().worktree {
        Some(_) => how_to_update(job, target),
        None => "where it builds on uncommitted work of yours, commit the two by hand".into(),
    };
    ensure!(
        merged.conflicts.is_empty(),
        "the change conflicts with {} in {}; {fix}",
        target.name,
        text::line(&merged.conflicts.join(", "), 300)
    );
    Ok(merged)
}

/// A version of the change that fits on the target.
pub struct FittingChange {
    pub parts: Vec<CommitPlan>,
    pub merged: Merged,
}

/// Returns the first version of the job's work from stage `first` on that applies to the target,
/// and passes the tests there. `check` may refuse a commit before it is tested.
pub fn fit(
    job: &LandingJob,
    first: StageId,
    target: &Target,
    check: impl Fn(&CommitId) -> Result<()>,
) -> Result<FittingChange> {
    let try_version = |version: &Focus| {
        version.may_land(job.request.force)?;
        let parts = job.parts_from(version, first)?;
        let merged = lay_on(job, &parts, target)?;
        if merged.commit != *target.commit {
            check(&merged.commit)?;
            job.git.require_name()?;
            prove(job, version, &merged.commit, target)?;
        }
        if version.tip() != job.focus.tip() {
            job.session.progress(format!(
                "{}: this is the change as it was before the train had it rebuilt",
                job.dir.name
            ));
        }
        job.tell_holds(version);
        Ok(FittingChange { parts, merged })
    };
    let mut first_refusal = None;
    for version in job.versions(target.commit)? {
        require_not_interrupted(job)?;
        match try_version(version) {
            Ok(change) => return Ok(change),
            Err(refusal) => _ = first_refusal.get_or_insert(refusal),
        }
    }
    Err(first_refusal.context("the job has no change to land")?)
}

/// Returns why this change does not fit on a commit, if the fault is the change's.
pub fn misfit(job: &LandingJob, spans: &[CommitRange], onto: &CommitId) -> Result<Option<Misfit>> {
    let (repo, retest) = (&job.checkout.repo, job.retest()?);
    let merged = merge::lay_on(repo, spans, onto)?;
    if !merged.conflicts.is_empty() {
        return Ok(Some(Misfit::Conflict(merged.conflicts)));
    }
    if !retest.has_verify() || retest::is_proven(repo, &job.focus, &retest, &merged.tree) {
        return Ok(None);
    }
    let RetestResult { ran, rewritten } = job.copies.test(&retest, &merged.commit)?;
    let misfit = Misfit::of_run(&ran, rewritten, || {
        anyhow::Ok(job.copies.test(&retest, onto)?.ran)
    })?;
    require_not_interrupted(job)?;
    Ok(misfit.filter(Misfit::lies_in_the_change))
}

fn how_to_update(job: &LandingJob, target: &Target) -> String {
    let base = shlex::try_quote(target.name).unwrap_or_default();
    format!(
        "`paircode revise {} --base {base}` has alpha bring it up to date, to be \
         reviewed again. If it builds on uncommitted work of yours, commit that instead",
        job.dir.name.short()
    )
}

/// Fails unless the job's tests pass on `commit`, which is the target with the change. They are run
/// only if they have not passed on that tree before.
fn prove(job: &LandingJob, version: &Focus, commit: &CommitId, target: &Target) -> Result<()> {
    let (name, repo) = (&job.dir.name, &job.checkout.repo);
    let retest = job.retest()?;
    if !retest.has_verify() {
        job.session
            .progress(format!("{name}: there is no test command to run"));
        return Ok(());
    }
    let command = text::line(&NamedCommand::joined(&retest.verify_commands()), 200);
    if retest::is_proven(repo, version, &retest, &repo.tree_of(commit)?) {
        job.session.progress(format!(
            "{name}: `{command}` has passed on these very files"
        ));
        return Ok(());
    }
    job.session.progress(format!(
        "{name}: running `{command}` on {} with the change",
        target.name
    ));
    let RetestResult { ran, rewritten } = job.copies.test(&retest, commit)?;
    require_not_interrupted(job)?;
    let fix = match (ran.status, job.focus.is_plain()) {
        (CheckStatus::NotRun, _) => "name what a fresh copy needs under `setup` or `copy` in .paircode/config.yaml, or give --verify".into(),
        (_, false) => how_to_update(job, target),
        (_, true) => format!(
            "if it needs uncommitted work of yours, commit that first; if not, `paircode revise \
             {} \"…\"` has alpha fix it", name.short()
        ),
    };
    if !ran.passed() {
        let output = text::tail(ran.output.trim_end(), SHOWN_OUTPUT);
        job.session
            .progress(job.checkout.env.secrets().redact(output));
        bail!(
            "verify is {} on {} with the change; {fix}",
            ran.status,
            target.name
        );
    }
    ensure!(
        rewritten.is_empty() || job.request.force,
        "verify rewrites {} on {} with the change, so it did not pass on what would be committed; {fix}",
        text::line(&rewritten.join(", "), 300),
        target.name
    );
    Ok(())
}

/// Commits a change that is proven, with the user's git. Returns the last commit, which no branch
/// points to yet.
pub fn commit(job: &LandingJob, change: &FittingChange, target: &Target) -> Result<CommitId> {
    let FittingChange { parts, merged } = change;
    let repo = &job.checkout.repo;
    let run_by_git = RunByGit::of(repo);
    let copy = job.copies.make("commit", &merged.commit)?;
    if run_by_git.has_hooks {
        job.copies.set_up(&job.retest()?, &copy)?;
    }
    copy.hand_to_the_user(repo, target.commit)?;
    let mut head = target.commit.clone();
    for part in parts {
        let step = merge::lay_on(repo, &part.spans, &head)?;
        ensure!(
            step.conflicts.is_empty(),
            "its tasks cannot be landed one by one; leave out --by-task"
        );
        if step.commit != head {
            let made = job
                .git
                .commit(&run_by_git, copy.repo(), &head, &step.commit, &part.message);
            head = made.or_else(|error| explain(job, error))?;
        }
    }
    if repo.tree_of(&head)? != merged.tree {
        let edited = repo.entries(&merged.commit, &head)?;
        let edited = text::list(edited.iter().map(ChangedFile::name), ", ");
        job.session
            .progress(format!("a hook has edited {}", text::line(&edited, 300)));
        prove(job, &job.focus, &head, target)?;
    }
    require_not_interrupted(job)?;
    Ok(head)
}

fn require_not_interrupted(job: &LandingJob) -> Result<()> {
    ensure!(
        !job.cancellation.is_requested(),
        "interrupted; nothing was landed"
    );
    Ok(())
}

/// Turns a rejected commit into an error for the user. The hook's output is saved in a file that
/// can be given to alpha.
fn explain(job: &LandingJob, error: anyhow::Error) -> Result<CommitId> {
    // Ctrl-C also ends a hook that is running.
    require_not_interrupted(job)?;
    let CommitRejected(printed) = error.downcast()?;
    let printed = job.checkout.secrets().redact(&text::clean(&printed));
    job.dir.write(HOOKS_LOG, &printed)?;
    job.session.progress(printed);
    let log = job.dir.path().join(HOOKS_LOG);
    bail!(
        "a hook or the signing failed, and nothing was landed; if the change is at fault, `paircode \
         revise {} --context {} \"Fix what the hook reports\"` has alpha fix it",
        job.dir.name.short(),
        shlex::try_quote(&log.to_string_lossy())?
    )
}

/// Returns the copies for one landing. The caller must hold the landing lock.
pub fn copies<'a>(
    session: &Session,
    checkout: &'a Checkout,
    is_interrupted: &'a (dyn Fn() -> bool + Sync),
) -> Result<RetestCopies<'a>> {
    RetestCopies::begin(
        session.process(),
        &checkout.project,
        &checkout.repo,
        LANDING,
        is_interrupted,
    )
}

/// Removes the copies of all landings. The caller must hold the landing lock.
pub fn remove_copies(checkout: &Checkout) -> Result<()> {
    retest::remove_copies(&checkout.home, &checkout.project, &checkout.repo, LANDING)
}
