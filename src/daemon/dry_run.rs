//! Runs a project's tests as a job would, with no job and no daemon, for `doctor` and `land`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::context::JobContext;
use super::run::worker::Worker;
use super::run::{check, ready};
use crate::call;
use crate::engine::{Check, CheckId, Focus, Light, Ran};
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::workspace::Interrupt;

pub struct DryRun<'a> {
    focus: &'a Focus,
    worker: Worker,
    checks: usize,
}

impl<'a> DryRun<'a> {
    /// All that the runs make, copies and logs too, is in `scratch`.
    pub fn new(
        home: &Home,
        project: &Project,
        focus: &'a Focus,
        scratch: &Path,
        env: &Env,
    ) -> Result<Self> {
        let program = std::env::current_exe()?;
        let context = JobContext::in_scratch(home, program, project, focus, scratch, env)?;
        Ok(Self {
            worker: Worker::new(Arc::new(context), Interrupt::default(), focus),
            focus,
            checks: 0,
        })
    }

    /// Gives the focus's worktree its dependencies, which a commit's hooks may need too.
    pub fn set_up_worktree(&self) -> Result<()> {
        let failure = ready::worktree(&self.worker, None)?;
        match failure.filter(|failure| failure.is_fatal) {
            Some(failure) => bail!("{}\n{}", failure.what, failure.output),
            None => Ok(()),
        }
    }

    /// As in a job, a failure counts only if it comes again. It gives up, and ends what it runs,
    /// once `is_interrupted` holds.
    pub fn run_twice_if_red(
        &mut self,
        check: &Check,
        is_interrupted: impl Fn() -> bool + Sync,
    ) -> Result<Ran> {
        match self.run(check, &is_interrupted)? {
            ran if ran.light == Light::Red => self.run(check, &is_interrupted),
            ran => Ok(ran),
        }
    }

    fn run(&mut self, check: &Check, is_interrupted: impl Fn() -> bool + Sync) -> Result<Ran> {
        self.checks += 1;
        let spec = self.focus.spec_of(CheckId(self.checks), check);
        let (dir, interrupt) = (
            self.worker.context.check_dir(spec.id),
            self.worker.interrupt.clone(),
        );
        let end_it = || {
            if is_interrupted() {
                interrupt.raise();
                let _ = dir.cancel();
            }
        };
        let report = call::meanwhile(end_it, || check::run(&self.worker, &spec))?;
        Ok(Ran::of(
            check,
            &spec,
            report.context("the tests were ended")?,
        ))
    }
}
