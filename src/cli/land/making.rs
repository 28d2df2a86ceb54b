//! Lays the change on today's commit in a copy, tests it there, and has the user's git commit it.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::job::Job;
use crate::cli::checkout::Checkout;
use crate::cli::trust;
use crate::daemon::dry_run::DryRun;
use crate::engine::{Check, CommitId, Focus, Light, NamedCommand, Part, Worktree};
use crate::store::env::Env;
use crate::store::{concealed, focus_file};
use crate::text;
use crate::workspace::Entry;
use crate::workspace::copy::worktree;
use crate::workspace::landing::Rejected;
use crate::workspace::merge::{self, Merged};

/// The names of these copies begin so. No focus's does.
const COPY_PREFIX: &str = "_landing-";
const HOOKS_LOG: &str = "logs/commit.log";
/// How much of a failing test's output is shown.
const SHOWN_OUTPUT: usize = 3000;

/// A commit to land on.
pub struct Target<'a> {
    pub commit: &'a CommitId,
    /// What `--base` would call it.
    pub name: &'a str,
}

/// All of the change on top of the target, in a commit of our own.
pub fn lay_on(job: &Job, parts: &[Part], target: &Target) -> Result<Merged> {
    let spans: Vec<_> = parts.iter().flat_map(|part| part.spans.clone()).collect();
    let merged = merge::lay_on(&job.checkout.repo, &spans, target.commit)?;
    let fix = match job.focus.brief.worktree {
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

fn how_to_update(job: &Job, target: &Target) -> String {
    let base = shlex::try_quote(target.name).unwrap_or_default();
    format!(
        "`paircode drive --continue --focus {} --base {base}` has alpha bring it up to date, to be \
         reviewed again. If it builds on uncommitted work of yours, commit that instead",
        job.dir.name
    )
}

/// Returns the last of the user's commits. No branch leads to it yet.
pub fn commit(job: &Job, parts: &[Part], target: &Target, merged: &Merged) -> Result<CommitId> {
    let Checkout {
        home,
        project,
        repo,
        ..
    } = job.checkout;
    job.git.require_name()?;
    trust::require(home, project, &job.focus.settings)?;
    let copy = LandingCopy::make(job.checkout, &merged.commit)?;
    let (focus, env) = as_tested(job, &copy);
    let mut dry_run = DryRun::new(home, project, &focus, &copy.scratch, &env)?;
    dry_run.set_up_worktree()?;
    verify(job, &focus, &mut dry_run, target)?;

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
                .commit(repo, &copy.top, &head, &step.commit, &part.message);
            head = made.or_else(|error| explain(job, error))?;
        }
    }
    if repo.tree_of(&head)? != merged.tree {
        let edited = repo.entries(&merged.commit, &head)?;
        let edited = text::list(edited.iter().map(Entry::name), ", ");
        note!("a hook has edited {}", text::line(&edited, 300));
        verify(job, &focus, &mut dry_run, target)?;
    }
    ensure!(!job.interrupt.came(), "interrupted; nothing was landed");
    Ok(head)
}

/// What a hook has to say is kept where alpha can be given it.
fn explain(job: &Job, error: anyhow::Error) -> Result<CommitId> {
    let Rejected(printed) = error.downcast()?;
    let printed = job.checkout.env.secrets().redact(&text::clean(&printed));
    job.dir.write(HOOKS_LOG, &printed)?;
    note!("{printed}");
    let log = job.dir.path().join(HOOKS_LOG);
    bail!(
        "a hook or the signing failed, and nothing was landed; if the change is at fault, `paircode \
         drive --continue --focus {} --context {} \"Mend what the hook reports\"` has alpha mend it",
        job.dir.name,
        shlex::try_quote(&log.to_string_lossy())?
    )
}

/// The job as if the copy were its worktree, with the commands by which it was tested.
fn as_tested(job: &Job, copy: &LandingCopy) -> (Focus, Env) {
    let mut settings = job.focus.settings.clone();
    let mut checkpoints = job.focus.stages.iter().flat_map(|it| it.checkpoints());
    let detected = checkpoints.find_map(|it| it.detected.clone());
    settings.detected = settings.detected.or(detected);
    if let Some(command) = &job.args.verify {
        settings.choices.verify = Some(focus_file::verify(command));
    }
    let mut env = job.checkout.env.clone();
    let command = settings.choices.verify.as_deref().unwrap_or_default();
    concealed::find_in(&job.checkout.env, command, &mut env);
    let mut brief = job.focus.brief.clone();
    brief.start = None;
    brief.worktree = Some(Worktree {
        path: copy
            .top
            .join(&job.checkout.repo.prefix)
            .components()
            .collect(),
        branch: String::new(),
    });
    (Focus::open(brief, settings, job.focus.opened), env)
}

fn verify(job: &Job, focus: &Focus, dry_run: &mut DryRun, target: &Target) -> Result<()> {
    if !focus.has_verify() {
        note!("{}: there is no test command to run", job.dir.name);
        return Ok(());
    }
    let command = text::line(&NamedCommand::joined(&focus.verify_commands()), 200);
    note!(
        "{}: running `{command}` on {} with the change",
        job.dir.name,
        target.name
    );
    let ran = dry_run.run_twice_if_red(&Check::Trial, || job.interrupt.came())?;
    let fix = match (ran.light, &job.focus.brief.worktree) {
        (Light::Green, _) => return Ok(()),
        (Light::Red, Some(_)) => how_to_update(job, target),
        (Light::Red, None) => format!(
            "if it needs uncommitted work of yours, commit that first; if not, `paircode drive \
             --continue --focus {} \"…\"` has alpha mend it",
            job.dir.name
        ),
        (Light::NotRun, _) => {
            "name what a fresh copy needs under `setup` or `copy` in .paircode/config.yaml, or give \
             --verify"
                .into()
        }
    };
    note!(
        "{}",
        job.checkout
            .env
            .secrets()
            .redact(text::tail(ran.output.trim_end(), SHOWN_OUTPUT))
    );
    bail!(
        "verify is {} on {} with the change; {fix}",
        ran.light,
        target.name
    )
}

/// A worktree on no branch, which lasts as long as this.
struct LandingCopy<'a> {
    checkout: &'a Checkout,
    top: PathBuf,
    scratch: PathBuf,
}

impl<'a> LandingCopy<'a> {
    fn make(checkout: &'a Checkout, commit: &CommitId) -> Result<Self> {
        remove_copies(checkout)?;
        // A test or a hook may still be running in one that a killed `land` left.
        let name = format!("{COPY_PREFIX}{}", std::process::id());
        let folder = checkout.home.worktrees(checkout.project.root());
        let copy = Self {
            checkout,
            top: folder.join(&name),
            scratch: folder.join(name + "-runs"),
        };
        std::fs::create_dir_all(&copy.scratch)?;
        worktree::create_detached(&checkout.repo, &copy.top, commit)?;
        Ok(copy)
    }
}

impl Drop for LandingCopy<'_> {
    fn drop(&mut self) {
        // What is left goes with the next `land` or `clean`.
        let _ = remove_copies(self.checkout);
    }
}

/// Only for whoever holds the lock on landing.
pub fn remove_copies(checkout: &Checkout) -> Result<()> {
    let folder = checkout.home.worktrees(checkout.project.root());
    worktree::remove_folders(&checkout.repo, &folder, COPY_PREFIX)
}
