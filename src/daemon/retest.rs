//! Tests a commit that holds a job's change in a throw-away copy, for the train and for `land`.

use std::path::PathBuf;

use anyhow::Result;

use super::context::ref_prefix;
use super::dry_run::DryRun;
use super::process::Process;
use crate::agent;
use crate::call::{CallDir, Supervisors};
use crate::engine::{CheckResult, CommitId, Focus, StageKind, TreeId, Worktree};
use crate::store::{Home, Project, concealed, files};
use crate::workspace::copy::worktree;
use crate::workspace::{ChangedFile, Head, JobCopy, Repo, checkpoint};

/// The name of the folder for the supervisors of the tests.
const RUNS: &str = "runs";

/// A set of copies in which commits are tried. They are removed when this is dropped.
pub struct RetestCopies<'a> {
    process: Process,
    project: &'a Project,
    repo: &'a Repo,
    /// The start of their folders' names. No focus's name starts with it.
    prefix: String,
    is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

/// How a retest went.
pub struct RetestResult {
    pub ran: CheckResult,
    /// The project's files that the tests rewrote. The result is then not about the commit.
    pub rewritten: Vec<String>,
}

impl RetestResult {
    pub fn proves_the_commit(&self) -> bool {
        self.ran.passed() && self.rewritten.is_empty()
    }
}

/// Returns the name of the ref which records that this retest has passed on this tree.
pub fn proof_ref(retest: &Focus, tree: &TreeId) -> String {
    format!(
        "{}/proven/{}-{tree}",
        ref_prefix(retest.brief()),
        retest.retest_mark()
    )
}

/// Returns whether this retest of the job has passed on this tree before.
pub fn is_proven(repo: &Repo, job: &Focus, retest: &Focus, tree: &TreeId) -> bool {
    let recorded = || repo.resolve(&format!("refs/paircode/{}", proof_ref(retest, tree)));
    job.has_passed(retest, tree) || recorded().is_some()
}

/// Removes an owner's copies. The caller must hold that owner's lock.
pub fn remove_copies(home: &Home, project: &Project, repo: &Repo, owner: &str) -> Result<()> {
    worktree::remove_folders(repo, &home.worktrees(project.root()), &format!("_{owner}-"))
}

/// Ends the tests that a killed owner has left running. They could hold a port that ours need.
fn end_abandoned_runs(process: &Process, project: &Project, owner: &str) -> Result<()> {
    let (parent, prefix) = (process.home.worktrees(project.root()), format!("_{owner}-"));
    let names = files::names(&parent).into_iter();
    for runs in names
        .filter(|it| it.starts_with(&prefix) && it.ends_with(RUNS))
        .map(|it| parent.join(it))
    {
        let supervisors = Supervisors::new(process.program.clone(), runs.clone());
        let dirs = files::names(&runs)
            .into_iter()
            .map(|name| CallDir(runs.join(name)));
        for dir in dirs.filter(CallDir::started) {
            dir.cancel()?;
            supervisors.attend(&dir, &process.env);
        }
    }
    Ok(())
}

impl<'a> RetestCopies<'a> {
    /// `owner` is one word for who makes the copies. The caller must hold that owner's lock.
    pub fn begin(
        process: Process,
        project: &'a Project,
        repo: &'a Repo,
        owner: &str,
        is_interrupted: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self> {
        end_abandoned_runs(&process, project, owner)?;
        remove_copies(&process.home, project, repo, owner)?;
        // The name has our pid, since a test or a hook may still run in a killed owner's copy.
        let prefix = format!("_{owner}-{}-", std::process::id());
        Ok(Self {
            process,
            project,
            repo,
            prefix,
            is_interrupted,
        })
    }

    fn parent(&self) -> PathBuf {
        self.process.home.worktrees(self.project.root())
    }

    fn folder(&self, purpose: &str) -> PathBuf {
        self.parent().join(format!("{}{purpose}", self.prefix))
    }

    /// Makes a copy at this commit. What an earlier copy for the same purpose installed is kept.
    pub fn make(&self, purpose: &str, commit: &CommitId) -> Result<JobCopy> {
        let copy = JobCopy::at(self.repo, self.folder(purpose))?;
        let head = Head {
            commit: Some(commit.clone()),
            branch: None,
        };
        copy.fill(commit, &head)?;
        Ok(copy)
    }

    /// Installs the dependencies in a copy, and returns what runs the tests there.
    pub fn set_up(&self, retest: &Focus, copy: &JobCopy) -> Result<DryRun<'_>> {
        let mut process = self.process.clone();
        let command = retest.choices().verify.as_deref().unwrap_or_default();
        concealed::find_in(&self.process.env, command, &mut process.env);
        let machine = agent::machine(&process.env);
        let isolation = machine.isolation(&retest.settings().project);
        isolation
            .check_flow(&[StageKind::Execute])
            .map_err(anyhow::Error::msg)?;

        let scratch = self.folder(RUNS);
        files::empty(&scratch)?;
        let worktree = Worktree {
            path: copy.repo().root(),
            branch: String::new(),
        };
        let retest = retest.clone().in_worktree(worktree);
        let dry_run = DryRun::new(process, self.project, retest, &scratch, self.is_interrupted)?;
        dry_run.set_up_worktree()?;
        Ok(dry_run)
    }

    /// Runs the tests on a commit. A pass is recorded in a ref.
    pub fn test(&self, retest: &Focus, commit: &CommitId) -> Result<RetestResult> {
        let copy = self.make("test", commit)?;
        let ran = self.set_up(retest, &copy)?.run_twice_if_red()?;
        let after = checkpoint::take(copy.repo(), None, "Compare the tree that was tested")?;
        let mut changed = self.repo.entries(commit, &after.commit)?;
        changed.retain(|entry| !entry.added());
        let rewritten = changed.iter().map(ChangedFile::name).collect();
        let result = RetestResult { ran, rewritten };
        if result.proves_the_commit() {
            self.repo
                .keep(&proof_ref(retest, &self.repo.tree_of(commit)?), commit)?;
        }
        Ok(result)
    }
}

impl Drop for RetestCopies<'_> {
    fn drop(&mut self) {
        // The next retest, or `clean`, removes whatever is left.
        let _ = worktree::remove_folders(self.repo, &self.parent(), &self.prefix);
    }
}
