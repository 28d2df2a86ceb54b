//! Runs the train: lays the jobs on their target one after another, and tests each result.
//!
//! It keeps no state but refs. Each step's result is under a ref that is named after all that went
//! into the step, so a later run, or one after a crash, repeats nothing.

use std::collections::BTreeMap;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;

use super::worker::Worker;
use crate::daemon::context::{JobContext, has_refs, ref_prefix};
use crate::daemon::inbox::Courier;
use crate::daemon::protocol::JobCommand;
use crate::daemon::retest::{self, RetestCopies};
use crate::daemon::settings::Sources;
use crate::engine::{self, CommitId, Focus, FocusName, Misfit, OpResult, RepairRequest};
use crate::store::files::Lock;
use crate::store::{FocusDir, log, trust};
use crate::text;
use crate::workspace::{Repo, merge};

/// The name of the train's copies.
const TRAIN: &str = "train";
/// What became of one job.
enum Coupling {
    /// It fits, and this is the train with it.
    Fits(CommitId),
    LeftOff,
    SentBack,
}

struct Train<'a> {
    worker: &'a Worker,
    /// The ticket that runs the train.
    driver: &'a Focus,
    courier: &'a Courier,
    copies: RetestCopies<'a>,
    target: &'a str,
    /// The target's tip when the run began.
    start: CommitId,
    refs: BTreeMap<String, CommitId>,
    jobs: &'a [Focus],
    /// The jobs that fit so far, and the target with all of them.
    ahead: Vec<FocusName>,
    head: CommitId,
    notes: Vec<String>,
}

pub fn run(worker: &Worker, driver: &Focus, target: &str, courier: &Courier) -> Result<OpResult> {
    let (context, repo) = (&worker.context, worker.checkout()?);
    let interrupt = &worker.interrupt;
    let is_interrupted = || interrupt.is_raised();
    let lock = Lock::wait_unless(&context.state().join("train.lock"), is_interrupted)?;
    let (Some(_alone), Some(start)) = (lock, tip_of(repo, driver, target)?) else {
        return Ok(OpResult::WrappedUp(vec![]));
    };
    let refs = repo.all_kept()?;
    let jobs = log::load_all(&context.dir.project).map(|(_, job)| job);
    let jobs: Vec<_> = jobs.filter(|job| has_refs(&refs, job)).collect();
    let mut train = Train {
        copies: RetestCopies::begin(
            context.process(),
            &context.dir.project,
            repo,
            TRAIN,
            &is_interrupted,
        )?,
        head: start.clone(),
        jobs: &jobs,
        ahead: vec![],
        notes: vec![],
        worker,
        driver,
        courier,
        target,
        start,
        refs,
    };
    for job in engine::riders(&jobs, target) {
        match train.couple(job)? {
            Coupling::Fits(commit) => {
                train.head = commit;
                train.ahead.push(job.brief().name.clone());
            }
            Coupling::LeftOff => {}
            // That job runs the train again when it ends.
            Coupling::SentBack => break,
        }
    }
    Ok(OpResult::WrappedUp(train.notes))
}

/// A ticket from an issue begins at the remote's branch, which the user's own may be far behind.
fn tip_of(repo: &Repo, driver: &Focus, target: &str) -> Result<Option<CommitId>> {
    match driver.brief().issue {
        Some(_) => repo.newest_tip(target),
        None => Ok(repo.branch_tip(target)),
    }
}

impl Train<'_> {
    fn couple(&mut self, job: &Focus) -> Result<Coupling> {
        let parent = job.unlanded_parent(self.jobs);
        if parent.is_some_and(|it| !self.ahead.contains(&it.brief().name)) {
            return Ok(Coupling::LeftOff);
        }
        let Ok(retest) = self.retest_of(job) else {
            return Ok(Coupling::LeftOff);
        };
        let step = format!(
            "{} {:?} {}",
            self.head,
            job.tip().map(|tip| &tip.commit),
            retest.retest_mark()
        );
        let step = format!(
            "{}/train/{}",
            ref_prefix(job.brief()),
            &text::sha256(step)[..16]
        );
        // A driver that may send the job back tries again where one that may not has given up.
        let left_off = match self.driver.why_it_may_not_send_back(job) {
            None => format!("{step}-left-off"),
            Some(_) => format!("{step}-passed-over"),
        };
        if let Some(commit) = self.refs.get(&step) {
            self.record(job, None);
            return Ok(Coupling::Fits(commit.clone()));
        } else if self.refs.contains_key(&left_off) {
            return Ok(Coupling::LeftOff);
        }

        let (name, repo) = (&job.brief().name, self.worker.checkout()?);
        let misfit = match self.try_versions(job, &retest)? {
            Ok(commit) => {
                repo.keep(&step, &commit)?;
                self.record(job, None);
                self.notes
                    .push(format!("the train: {name} fits on {}", self.place()));
                return Ok(Coupling::Fits(commit));
            }
            Err(misfit) => misfit,
        };
        let what = misfit.in_words(&self.place());
        if misfit.lies_in_the_change() {
            let Err(refusal) = self.send_back(job, &retest, &misfit)? else {
                return Ok(Coupling::SentBack);
            };
            self.record(
                job,
                Some(format!("it {what}, and alpha was not called: {refusal}")),
            );
        } else {
            self.notes.push(format!("the train: {name} {what}"));
        }
        if misfit != Misfit::TestsCannotStart {
            repo.keep(&left_off, &self.head)?;
        }
        Ok(Coupling::LeftOff)
    }

    /// Tells a job why it is left off, or that it no longer is.
    fn record(&self, job: &Focus, why: Option<String>) {
        if why.as_deref() != job.left_off_the_train()
            && let Err(error) = self.tell(job, JobCommand::LeaveOff(why))
        {
            tracing::warn!("cannot tell {} of the train: {error:#}", job.brief().name);
        }
    }

    fn tell(&self, job: &Focus, command: JobCommand) -> Result<()> {
        self.courier
            .tell(&self.dir_of(job)?, &self.worker.context.env, command)?;
        Ok(())
    }

    fn place(&self) -> String {
        match self.ahead.len() {
            0 => self.target.into(),
            jobs => format!(
                "{} with {} before it",
                self.target,
                text::count(jobs, "job")
            ),
        }
    }

    fn dir_of(&self, job: &Focus) -> Result<FocusDir> {
        self.worker.context.dir.project.folder_of(&job.brief().name)
    }

    /// Returns the job's retest as `land` would make it. Fails if the user does not trust it.
    fn retest_of(&self, job: &Focus) -> Result<Focus> {
        let JobContext { home, dir, env, .. } = &*self.worker.context;
        let sources = Sources::read(home, &dir.project)?;
        let settings = sources.with_todays_tests(&self.dir_of(job)?, job.settings(), env)?;
        ensure!(
            settings
                .untrusted(&trust::allowed(home, &dir.project))
                .is_empty()
        );
        Ok(job.for_a_retest(settings))
    }

    /// Returns the train with the first version of the change that fits, or why the latest does
    /// not.
    fn try_versions(&self, job: &Focus, retest: &Focus) -> Result<Result<CommitId, Misfit>> {
        let has_landed = |name: &FocusName| {
            self.jobs
                .iter()
                .any(|it| it.brief().name == *name && it.is_landed())
        };
        let mut of_the_latest = None;
        for version in job.versions_to_land(|name| self.ahead.contains(name) || has_landed(name)) {
            match self.try_on(&self.head, version, retest)? {
                Ok(commit) => return Ok(Ok(commit)),
                Err(misfit) if version.tip() == job.tip() => of_the_latest = Some(misfit),
                Err(_) => {}
            }
        }
        Ok(Err(of_the_latest.context("the job has no change")?))
    }

    fn try_on(
        &self,
        onto: &CommitId,
        job: &Focus,
        retest: &Focus,
    ) -> Result<Result<CommitId, Misfit>> {
        let repo = self.worker.checkout()?;
        let merged = merge::lay_on(repo, &job.ranges_from(job.unlanded_from()), onto)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(Misfit::Conflict(merged.conflicts)));
        }
        let needs_no_run = merged.commit == *onto || !retest.has_verify();
        if needs_no_run || retest::is_proven(repo, job, retest, &merged.tree) {
            return Ok(Ok(merged.commit));
        }
        let result = self.copies.test(retest, &merged.commit)?;
        let without_it = || anyhow::Ok(self.copies.test(retest, onto)?.ran);
        let misfit = Misfit::of_run(&result.ran, result.rewritten, without_it)?;
        Ok(misfit.map_or(Ok(merged.commit), Err))
    }

    /// Has alpha rebuild the change on the train. The inner error says why that is not done.
    fn send_back(
        &self,
        job: &Focus,
        retest: &Focus,
        misfit: &Misfit,
    ) -> Result<Result<(), String>> {
        let repo = self.worker.checkout()?;
        if let Some(why) = self.driver.why_it_may_not_send_back(job) {
            return Ok(Err(why.into()));
        }
        if self.needs_uncommitted_work(job, retest)? {
            return Ok(Err("it needs work that you had not committed".into()));
        }
        // `land` may be committing this very job, or may have moved the branch.
        let _no_landing =
            Lock::wait_unless(&repo.landing_lock(), || self.worker.interrupt.is_raised())?;
        ensure!(!self.worker.interrupt.is_raised(), "it was ended");
        if tip_of(repo, self.driver, self.target)?.as_ref() != Some(&self.start) {
            return Ok(Err(format!("{} has moved meanwhile", self.target)));
        }
        let onto = format!(
            "{}/update-{}/onto",
            ref_prefix(job.brief()),
            job.stages().len()
        );
        repo.keep(&onto, &self.head)?;
        let request = RepairRequest {
            onto: self.head.clone(),
            ahead: self.ahead.clone(),
            tried: job.tip().context("the job has no change")?.commit.clone(),
            why: format!("it {}", misfit.in_words(&self.place())),
            failure: misfit.for_alpha(),
        };
        let told = self.tell(job, JobCommand::SendBack(Box::new(request)));
        Ok(told.map_err(|error| format!("{error:#}")))
    }

    /// Returns whether the change would fit if the user committed what the job began with.
    fn needs_uncommitted_work(&self, job: &Focus, retest: &Focus) -> Result<bool> {
        let repo = self.worker.checkout()?;
        let began_with = job.brief().start.as_ref().and_then(|it| it.from.as_ref());
        let Some(work) = began_with.and_then(|commit| repo.uncommitted_work_in(commit)) else {
            return Ok(false);
        };
        let with_it = merge::lay_on(repo, &[work], &self.head)?;
        let is_lacking = with_it.conflicts.is_empty() && with_it.commit != self.head;
        Ok(is_lacking && self.try_on(&with_it.commit, job, retest)?.is_ok())
    }
}
