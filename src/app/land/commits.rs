//! Applies a change to the target commit in a copy, and tests it there. The user's git then commits
//! it in a second copy, in which no test has run.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::job::LandingJob;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::trusted_commands;
use crate::daemon::Process;
use crate::daemon::dry_run::DryRun;
use crate::engine::{CheckStatus, CommitId, CommitPlan, Focus, NamedCommand, StageKind, Worktree};
use crate::store::env::Env;
use crate::store::{concealed, files, focus_file};
use crate::workspace::copy::worktree;
use crate::workspace::landing::CommitRejected;
use crate::workspace::merge::{self, Merged};
use crate::workspace::run_by_git::RunByGit;
use crate::workspace::{ChangedFile, Head, JobCopy};
use crate::{agent, text};

/// The prefix of the names of these copies. No focus's name starts with it.
const COPY_PREFIX: &str = "_landing-";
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
pub fn lay_on(job: &LandingJob, parts: &[CommitPlan], target: &Target) -> Result<Merged> {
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

fn how_to_update(job: &LandingJob, target: &Target) -> String {
    let base = shlex::try_quote(target.name).unwrap_or_default();
    format!(
        "`paircode drive --continue --focus {} --base {base}` has alpha bring it up to date, to be \
         reviewed again. If it builds on uncommitted work of yours, commit that instead",
        job.dir.name
    )
}

/// Tests the change, and commits it with the user's git. Returns the last commit, which no branch
/// points to yet.
pub fn commit(
    job: &LandingJob,
    parts: &[CommitPlan],
    target: &Target,
    merged: &Merged,
) -> Result<CommitId> {
    let Checkout { project, repo, .. } = job.checkout;
    job.git.require_name()?;
    trusted_commands::require(job.session, project, job.focus.settings())?;
    let copies = LandingCopies::begin(job.checkout)?;
    verify(job, &copies, &merged.commit, target)?;

    let run_by_git = RunByGit::of(repo);
    let (copy, worktree) = copies.make("commit", &merged.commit)?;
    if run_by_git.has_hooks {
        let is_interrupted = || job.cancellation.is_requested();
        dry_run(job, worktree, &copies, &is_interrupted)?.set_up_worktree()?;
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
        verify(job, &copies, &head, target)?;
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
    let mut env = job.checkout.env.clone();
    crate::agent::learn_secrets(&mut env, &job.checkout.home, &job.checkout.project);
    let printed = env.secrets().redact(&text::clean(&printed));
    job.dir.write(HOOKS_LOG, &printed)?;
    job.session.progress(printed);
    let log = job.dir.path().join(HOOKS_LOG);
    bail!(
        "a hook or the signing failed, and nothing was landed; if the change is at fault, `paircode \
         drive --continue --focus {} --context {} \"Fix what the hook reports\"` has alpha fix it",
        job.dir.name,
        shlex::try_quote(&log.to_string_lossy())?
    )
}

/// Returns a new focus that has this worktree and the job's test commands, and the environment to
/// run them in.
fn as_tested(job: &LandingJob, worktree: Option<Worktree>) -> (Focus, Env) {
    let mut settings = job.focus.settings().clone();
    settings.project = job.focus.project_settings();
    let mut checkpoints = job.focus.stages().iter().flat_map(|it| it.checkpoints());
    let detected = checkpoints.find_map(|it| it.detected.clone());
    settings.detected = settings.detected.or(detected);
    if let Some(command) = &job.request.verify {
        settings.choices.verify = Some(focus_file::verify(command));
    }
    let mut env = job.checkout.env.clone();
    let command = settings.choices.verify.as_deref().unwrap_or_default();
    concealed::find_in(&job.checkout.env, command, &mut env);
    let mut brief = job.focus.brief().clone();
    brief.start = None;
    brief.worktree = worktree;
    (Focus::open(brief, settings, job.focus.opened()), env)
}

fn dry_run<'a>(
    job: &LandingJob,
    worktree: Worktree,
    copies: &LandingCopies,
    is_interrupted: &'a (dyn Fn() -> bool + Sync),
) -> Result<DryRun<'a>> {
    let (focus, env) = as_tested(job, Some(worktree));
    let machine = agent::machine(&env);
    let isolation = machine.isolation(&focus.settings().project);
    isolation
        .check_flow(&[StageKind::Execute])
        .map_err(anyhow::Error::msg)?;
    let process = Process {
        env,
        ..job.session.process()
    };
    DryRun::new(
        process,
        &job.checkout.project,
        focus,
        &copies.scratch()?,
        is_interrupted,
    )
}

fn verify(
    job: &LandingJob,
    copies: &LandingCopies,
    commit: &CommitId,
    target: &Target,
) -> Result<()> {
    let (focus, _) = as_tested(job, None);
    if !focus.has_verify() {
        job.session
            .progress(format!("{}: there is no test command to run", job.dir.name));
        return Ok(());
    }
    let command = text::line(&NamedCommand::joined(&focus.verify_commands()), 200);
    job.session.progress(format!(
        "{}: running `{command}` on {} with the change",
        job.dir.name, target.name
    ));
    let (_, worktree) = copies.make("test", commit)?;
    let is_interrupted = || job.cancellation.is_requested();
    let mut dry_run = dry_run(job, worktree, copies, &is_interrupted)?;
    dry_run.set_up_worktree()?;
    let ran = dry_run.run_twice_if_red()?;
    let fix = match (ran.status, &job.focus.brief().worktree) {
        (CheckStatus::Green, _) => return Ok(()),
        (CheckStatus::Red, Some(_)) => how_to_update(job, target),
        (CheckStatus::Red, None) => format!(
            "if it needs uncommitted work of yours, commit that first; if not, `paircode drive \
             --continue --focus {} \"…\"` has alpha fix it",
            job.dir.name
        ),
        (CheckStatus::NotRun, _) => {
            "name what a fresh copy needs under `setup` or `copy` in .paircode/config.yaml, or give \
             --verify"
                .into()
        }
    };
    let output = text::tail(ran.output.trim_end(), SHOWN_OUTPUT);
    job.session
        .progress(job.checkout.env.secrets().redact(output));
    bail!(
        "verify is {} on {} with the change; {fix}",
        ran.status,
        target.name
    )
}

/// The copies that one landing uses. They are removed when this is dropped.
struct LandingCopies<'a> {
    checkout: &'a Checkout,
}

impl<'a> LandingCopies<'a> {
    fn begin(checkout: &'a Checkout) -> Result<Self> {
        remove_copies(checkout)?;
        Ok(Self { checkout })
    }

    fn folder(&self, purpose: &str) -> PathBuf {
        // The name has our pid, since a test or a hook may still run in a killed `land`'s copy.
        let name = format!("{COPY_PREFIX}{}-{purpose}", std::process::id());
        self.checkout
            .home
            .worktrees(self.checkout.project.root())
            .join(name)
    }

    /// An empty folder for logs and the like.
    fn scratch(&self) -> Result<PathBuf> {
        files::empty(&self.folder("runs"))?;
        Ok(self.folder("runs"))
    }

    /// Makes a copy at this commit. What an earlier copy for the same purpose installed is kept.
    fn make(&self, purpose: &str, commit: &CommitId) -> Result<(JobCopy, Worktree)> {
        let copy = JobCopy::at(&self.checkout.repo, self.folder(purpose))?;
        let head = Head {
            commit: Some(commit.clone()),
            branch: None,
        };
        copy.fill(commit, &head)?;
        let worktree = Worktree {
            path: copy.repo().root(),
            branch: String::new(),
        };
        Ok((copy, worktree))
    }
}

impl Drop for LandingCopies<'_> {
    fn drop(&mut self) {
        // The next `land` or `clean` removes whatever is left.
        let _ = remove_copies(self.checkout);
    }
}

/// Removes the copies of all landings. The caller must hold the landing lock.
pub fn remove_copies(checkout: &Checkout) -> Result<()> {
    let folder = checkout.home.worktrees(checkout.project.root());
    worktree::remove_folders(&checkout.repo, &folder, COPY_PREFIX)
}
