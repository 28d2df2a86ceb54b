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
use crate::daemon::settings::Sources;
use crate::daemon::trial::{self, TrialCopies};
use crate::engine::{self, CheckStatus, CommitId, Focus, FocusName, OpResult, RepairRequest};
use crate::store::files::Lock;
use crate::store::{FocusDir, log, trust};
use crate::text;
use crate::workspace::merge;

/// The name of the train's copies.
const TRAIN: &str = "train";
/// How much of a failing run's output alpha is shown.
const SHOWN_OUTPUT: usize = 8000;

/// Why a change does not fit on the train.
enum Misfit {
    Conflict(Vec<String>),
    /// The tests fail. This is what they printed.
    Red(String),
    /// The tests rewrite these files.
    Stale(Vec<String>),
    /// Alpha could do nothing about it, for this reason.
    NotItsFault(&'static str),
}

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
    copies: TrialCopies<'a>,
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
    let (Some(_alone), Some(start)) = (lock, repo.branch_tip(target)) else {
        return Ok(OpResult::WrappedUp(vec![]));
    };
    let refs = repo.all_kept()?;
    let jobs = log::load_all(&context.dir.project).map(|(_, job)| job);
    let jobs: Vec<_> = jobs.filter(|job| has_refs(&refs, job)).collect();
    let mut train = Train {
        copies: TrialCopies::begin(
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

impl Train<'_> {
    fn couple(&mut self, job: &Focus) -> Result<Coupling> {
        let parent = job.unlanded_parent(self.jobs);
        if parent.is_some_and(|it| !self.ahead.contains(&it.brief().name)) {
            return Ok(Coupling::LeftOff);
        }
        let Ok(trial) = self.trial_of(job) else {
            return Ok(Coupling::LeftOff);
        };
        let step = format!(
            "{} {:?} {}",
            self.head,
            job.tip().map(|tip| &tip.commit),
            trial.trial_mark()
        );
        let step = format!(
            "{}/train/{}",
            ref_prefix(job.brief()),
            &text::sha256(step)[..16]
        );
        // A driver that may send the job back tries again where one that may not has given up.
        let left_off = match self.driver.may_send_back(job) {
            true => format!("{step}-left-off"),
            false => format!("{step}-passed-over"),
        };
        if let Some(commit) = self.refs.get(&step) {
            return Ok(Coupling::Fits(commit.clone()));
        } else if self.refs.contains_key(&left_off) {
            return Ok(Coupling::LeftOff);
        }

        let (name, repo) = (&job.brief().name, self.worker.checkout()?);
        let misfit = match self.try_versions(job, &trial)? {
            Ok(commit) => {
                repo.keep(&step, &commit)?;
                self.notes
                    .push(format!("the train: {name} fits on {}", self.place()));
                return Ok(Coupling::Fits(commit));
            }
            Err(misfit) => misfit,
        };
        let what = format!(
            "the train: {name} {} on {}",
            misfit.in_words(),
            self.place()
        );
        let refusal = match self.send_back(job, &trial, misfit, &what)? {
            Ok(()) => return Ok(Coupling::SentBack),
            Err(why) => why,
        };
        ensure!(!self.worker.interrupt.is_raised(), "it was ended");
        self.notes
            .push(format!("{what}, and is left off: {refusal}"));
        repo.keep(&left_off, &self.head)?;
        Ok(Coupling::LeftOff)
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

    /// Returns the job's trial as `land` would make it. Fails if the user does not trust it.
    fn trial_of(&self, job: &Focus) -> Result<Focus> {
        let JobContext { home, dir, env, .. } = &*self.worker.context;
        let sources = Sources::read(home, &dir.project)?;
        let settings = sources.with_todays_tests(&self.dir_of(job)?, job.settings(), env)?;
        ensure!(
            settings
                .untrusted(&trust::allowed(home, &dir.project))
                .is_empty()
        );
        Ok(job.for_a_trial(settings))
    }

    /// Returns the train with the first version of the change that fits, or why the latest does not.
    fn try_versions(&self, job: &Focus, trial: &Focus) -> Result<Result<CommitId, Misfit>> {
        let has_landed = |name: &FocusName| {
            self.jobs
                .iter()
                .any(|it| it.brief().name == *name && it.is_landed())
        };
        let mut of_the_latest = Misfit::NotItsFault("it has no change");
        for version in job.versions_to_land(|name| self.ahead.contains(name) || has_landed(name)) {
            match self.try_on(&self.head, version, trial)? {
                Ok(commit) => return Ok(Ok(commit)),
                Err(misfit) if version.tip() == job.tip() => of_the_latest = misfit,
                Err(_) => {}
            }
        }
        Ok(Err(of_the_latest))
    }

    fn try_on(
        &self,
        onto: &CommitId,
        job: &Focus,
        trial: &Focus,
    ) -> Result<Result<CommitId, Misfit>> {
        let repo = self.worker.checkout()?;
        let merged = merge::lay_on(repo, &job.ranges_from(job.unlanded_from()), onto)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(Misfit::Conflict(merged.conflicts)));
        }
        let needs_no_run = merged.commit == *onto || !trial.has_verify();
        if needs_no_run || trial::is_proven(repo, job, trial, &merged.tree) {
            return Ok(Ok(merged.commit));
        }
        let result = self.copies.test(trial, &merged.commit)?;
        let fails_without_it = || {
            anyhow::Ok(
                result
                    .ran
                    .fails_only_as(&self.copies.test(trial, onto)?.ran),
            )
        };
        Ok(match result.ran.status {
            CheckStatus::Green if result.rewritten.is_empty() => Ok(merged.commit),
            CheckStatus::Green => Err(Misfit::Stale(result.rewritten)),
            CheckStatus::NotRun => Err(Misfit::NotItsFault("the tests cannot start")),
            CheckStatus::Red if fails_without_it()? => {
                Err(Misfit::NotItsFault("the tests fail without it too"))
            }
            CheckStatus::Red => Err(Misfit::Red(
                text::tail(&result.ran.output, SHOWN_OUTPUT).into(),
            )),
        })
    }

    /// Has alpha rebuild the change on the train. The inner error says why that is not done.
    fn send_back(
        &self,
        job: &Focus,
        trial: &Focus,
        misfit: Misfit,
        why: &str,
    ) -> Result<Result<(), String>> {
        let repo = self.worker.checkout()?;
        let failure = match misfit {
            Misfit::NotItsFault(why) => return Ok(Err(why.into())),
            Misfit::Conflict(_) => None,
            Misfit::Red(output) => Some(output),
            Misfit::Stale(files) => Some(format!("The tests rewrite {}.", files.join(", "))),
        };
        if !self.driver.may_send_back(job) {
            return Ok(Err("this job may start no call for it".into()));
        }
        if self.needs_uncommitted_work(job, trial)? {
            return Ok(Err("it needs work that you had not committed".into()));
        }
        if repo.branch_tip(self.target).as_ref() != Some(&self.start) {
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
            tried: job.tip().context("it has no change")?.commit.clone(),
            why: why.into(),
            failure,
        };
        let told = self.courier.tell(
            &self.dir_of(job)?,
            &self.worker.context.env,
            JobCommand::SendBack(request),
        );
        Ok(told.map(drop).map_err(|error| format!("{error:#}")))
    }

    /// Returns whether the change would fit if the user committed what the job began with.
    fn needs_uncommitted_work(&self, job: &Focus, trial: &Focus) -> Result<bool> {
        let repo = self.worker.checkout()?;
        let began_with = job.brief().start.as_ref().and_then(|it| it.from.as_ref());
        let Some(work) = began_with.and_then(|commit| repo.uncommitted_work_in(commit)) else {
            return Ok(false);
        };
        let with_it = merge::lay_on(repo, &[work], &self.head)?;
        let is_lacking = with_it.conflicts.is_empty() && with_it.commit != self.head;
        Ok(is_lacking && self.try_on(&with_it.commit, job, trial)?.is_ok())
    }
}

impl Misfit {
    fn in_words(&self) -> String {
        match self {
            Self::Conflict(files) => {
                format!("has conflicts ({})", text::line(&files.join(", "), 200))
            }
            Self::Red(_) => "fails the tests".into(),
            Self::Stale(files) => {
                format!("leaves {} out of date", text::line(&files.join(", "), 200))
            }
            Self::NotItsFault(_) => "is not proven".into(),
        }
    }
}
