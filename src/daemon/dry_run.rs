//! Runs a project's tests as a job would, with no job and no daemon, for `doctor` and `land`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use chrono::Utc;

use super::context::JobContext;
use super::process::Process;
use super::run::worker::Worker;
use super::run::{check, diagnosis, ready};
use crate::engine::{
    CheckId, CheckReason, CheckReport, CheckResult, CheckSpec, CheckStatus, Event, Focus, Input,
    Op, OpResult, SetUpSpec,
};
use crate::store::Project;
use crate::workspace::Interrupt;
use crate::{agent, call};

/// Runs a project's set-up and tests outside any job. Each method stops its commands and gives up
/// once `is_interrupted` returns true.
pub struct DryRun<'a> {
    focus: Focus,
    context: Arc<JobContext>,
    is_interrupted: &'a (dyn Fn() -> bool + Sync),
    checks: usize,
}

impl<'a> DryRun<'a> {
    /// Creates a dry run that keeps everything it makes, including copies and logs, in `scratch`.
    pub fn new(
        process: Process,
        project: &Project,
        mut focus: Focus,
        scratch: &Path,
        is_interrupted: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self> {
        let Process { home, env, program } = process;
        let context = JobContext::in_scratch(&home, program, project, &focus, scratch, &env)?;
        let machine = agent::machine(&env);
        focus.apply(Utc::now(), &Event::MachineSeen { machine });
        Ok(Self {
            context: Arc::new(context),
            focus,
            is_interrupted,
            checks: 0,
        })
    }

    /// Installs the dependencies in the focus's worktree, which holds an agent's code.
    pub fn set_up_worktree(&self) -> Result<()> {
        let spec = SetUpSpec {
            commit: None,
            is_users_code: false,
            afresh: false,
        };
        let set_up = |worker: &Worker| ready::jobs_copy(worker, &worker.jobs_copy()?, &spec);
        match self
            .work(CheckId(0), set_up)?
            .filter(|failure| failure.is_fatal)
        {
            Some(failure) => bail!("{}\n{}", failure.what, failure.output),
            None => Ok(()),
        }
    }

    /// Runs verify, and once more if it fails. As in a job, a failure counts only if it repeats.
    pub fn run_twice_if_red(&mut self) -> Result<CheckResult> {
        match self.run_verify()? {
            ran if ran.status == CheckStatus::Red => self.run_verify(),
            ran => Ok(ran),
        }
    }

    /// Tries the tests exactly as a job does before its first stage, and returns the job's state
    /// after that.
    pub fn try_the_tests(mut self) -> Result<Focus> {
        loop {
            let now = Utc::now();
            let mut events = self.focus.handle(Input::Tick, now)?;
            let is_through = events
                .iter()
                .any(|it| matches!(it, Event::StageStarted { .. }));
            if is_through || self.focus.end().is_some() {
                return Ok(self.focus);
            }
            if events.is_empty() {
                let op = self
                    .focus
                    .poll(now)
                    .into_iter()
                    .next()
                    .context("there is nothing to try")?;
                let result = self.run(&op)?;
                events = self.focus.handle(Input::Finished(op.id(), result), now)?;
            }
            events.iter().for_each(|event| self.focus.apply(now, event));
        }
    }

    fn run(&self, op: &Op) -> Result<OpResult> {
        match op {
            Op::Check(spec) => Ok(OpResult::Checked(Some(self.check(spec)?))),
            Op::Diagnose(spec) => self.work(CheckId(0), |worker| diagnosis::run(worker, spec)),
            _ => bail!("there is nothing to try"),
        }
    }

    fn run_verify(&mut self) -> Result<CheckResult> {
        self.checks += 1;
        let spec = self
            .focus
            .spec_of(CheckId(self.checks), &CheckReason::Trial);
        Ok(CheckResult::of(
            &CheckReason::Trial,
            &spec,
            self.check(&spec)?,
        ))
    }

    fn check(&self, spec: &CheckSpec) -> Result<CheckReport> {
        self.work(spec.id, |worker| check::run(worker, spec))?
            .context("the tests were interrupted")
    }

    fn work<T>(&self, check: CheckId, work: impl FnOnce(&Worker) -> Result<T>) -> Result<T> {
        let (dir, interrupt) = (self.context.check_dir(check), Interrupt::default());
        let worker = Worker::new(self.context.clone(), interrupt.clone(), &self.focus);
        let is_interrupted = self.is_interrupted;
        let end_it = || {
            if is_interrupted() {
                interrupt.raise();
                let _ = dir.cancel();
            }
        };
        call::meanwhile(end_it, || work(&worker))
    }
}
