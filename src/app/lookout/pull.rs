//! Looks after one pull request: pushes what is proven, has what is red repaired, and records the
//! merge. It merges nothing.

use anyhow::Result;

use super::scene::Scene;
use crate::app::continue_job::{self, ContinueJobRequest};
use crate::app::land::{self, LandRequest, NeedsAnUpdate};
use crate::app::shared::checkout::Checkout;
use crate::app::shared::pull_fates::PullFates;
use crate::app::shared::pull_feedback::{self, PullFeedback};
use crate::engine::{CiCheck, Focus, Pace, PullFate, PullState, waits_for_checks};
use crate::forge::Pull;
use crate::store::watches::{PullWatch, Watches};
use crate::text;
use crate::workspace::landing::{Remote, UsersGit};

/// Whether a pull request still needs looking after.
pub enum PullUpkeep {
    GoesOn,
    Over,
}

struct Minder<'a> {
    scene: &'a Scene<'a>,
    job: &'a Focus,
    watch: &'a mut PullWatch,
}

pub fn new_watch(job: &Focus, budget: Option<f64>) -> PullWatch {
    PullWatch {
        job: job.brief().name.clone(),
        is_standing: true,
        label: None,
        budget,
        repairs: Default::default(),
        pace: Pace::default(),
        fitted: None,
    }
}

/// Returns a text that changes when there may be something to do, whatever GitHub says.
pub fn jobs_mark(job: &Focus, jobs: &[Focus]) -> String {
    let own = (
        job.stages().len(),
        job.landings().len(),
        job.taken_up(),
        job.is_at_rest(),
        job.is_dropped(),
    );
    format!("{own:?} {}", neighbours_mark(job, jobs))
}

/// Returns a text that changes when another job is merged, or the one before this is pushed.
fn neighbours_mark(job: &Focus, jobs: &[Focus]) -> String {
    let merged = jobs.iter().filter(|it| it.merged_in().is_some()).count();
    let parent = job.unlanded_parent(jobs).map(|it| it.landings().len());
    format!("{merged} {parent:?}")
}

pub fn step(scene: &Scene, job: &Focus, watch: &mut PullWatch) -> Result<PullUpkeep> {
    if job.landed_on_a_branch().is_some() {
        return Ok(PullUpkeep::Over);
    }
    let mut minder = Minder { scene, job, watch };
    if !job.is_at_rest() || job.is_dropped() {
        return Ok(minder.rest(String::new()));
    }
    let Some((_, pushed)) = job.pushed() else {
        minder.push()?;
        return Ok(minder.rest(String::new()));
    };
    let pull = scene.gh.pull_request(pushed.number)?;
    if pull.state != PullState::Open {
        return minder.after_its_end(&pull);
    }
    let checks = scene.gh.checks(&pull.head_commit)?;
    let states: Vec<_> = checks.iter().map(|it| (&it.key, it.state)).collect();
    let pulse = text::sha256(format!(
        "{:?}",
        (
            &pull.pulse,
            &pull.head_commit,
            &pull.base,
            pull.has_conflicts,
            states
        )
    ));
    let is_put_off = minder.watch.pace.needs_reading(&pulse, scene.now)
        && !minder.tend(&pull, &checks, &pulse)?;
    let upkeep = minder.rest(pulse);
    if is_put_off {
        watch.pace.read_again();
    }
    Ok(upkeep)
}

impl Minder<'_> {
    fn rest(&mut self, pulse: String) -> PullUpkeep {
        self.watch
            .pace
            .after_a_look(pulse, self.scene.now, Pace::OF_A_PULL_REQUEST);
        PullUpkeep::GoesOn
    }

    fn with_fates<T>(&self, act: impl FnOnce(&PullFates) -> Result<T>) -> Result<T> {
        let Scene {
            session,
            project,
            gh,
            ..
        } = *self.scene;
        let checkout = &Checkout::open(session, project)?;
        let git = UsersGit::lock(&checkout.repo, &checkout.env, || {})?;
        let remote = &Remote::of_pull_requests(&git, |url| gh.is_at(url))?;
        act(&PullFates {
            session,
            checkout,
            gh,
            remote,
        })
    }

    fn after_its_end(&mut self, pull: &Pull) -> Result<PullUpkeep> {
        let (scene, job) = (self.scene, self.job);
        match self.with_fates(|fates| fates.settle(job, pull))? {
            PullFate::Landed(branch) => {
                scene
                    .session
                    .progress(format!("{} has been merged into {branch}", pull.url));
                if !job.is_landed() {
                    let number = job.brief().name.short();
                    scene.call_for_help(job, format!("{} was merged without the latest work; `paircode land {number} --pr` opens another.", pull.url))?;
                }
                return Ok(PullUpkeep::Over);
            }
            PullFate::Closed => {
                scene.call_for_help(
                    job,
                    format!("{} has been closed, and is no longer watched.", pull.url),
                )?;
                return Ok(PullUpkeep::Over);
            }
            PullFate::Stranded(_) => self.push()?,
            PullFate::Open(_) => {}
        }
        Ok(self.rest(pull.pulse.clone()))
    }

    /// Does what an open pull request needs. Returns false if that has to wait.
    fn tend(&mut self, pull: &Pull, checks: &[CiCheck], pulse: &str) -> Result<bool> {
        let (scene, job) = (self.scene, self.job);
        if job.has_pushed_since(&pull.head_commit) {
            return Ok(false);
        }
        let mut feedback = PullFeedback::read(scene.gh, job, pull, checks)?;
        scene.note(job, std::mem::take(&mut feedback.notes))?;
        if let Some(parent) = job.unlanded_parent(scene.jobs)
            && self.with_fates(|fates| fates.of_job(parent))? == Some(PullFate::Closed)
        {
            let number = parent.brief().name.short();
            scene.call_for_help(
                job,
                format!("It builds on job {number}, whose pull request has been closed."),
            )?;
            return Ok(true);
        }
        let conflict = pull.has_conflicts.then_some(&pull.base_commit);
        let neighbours = format!("{} {conflict:?}", neighbours_mark(job, scene.jobs));
        let has_new_neighbours = self
            .watch
            .fitted
            .as_ref()
            .map_or(conflict.is_some() || job.after().is_some(), |it| {
                *it != neighbours
            });
        if !job.is_all_pushed() || !job.agreed() || has_new_neighbours {
            self.push()?;
            self.watch.fitted = Some(neighbours);
            // What was read may be about the commit before.
            return Ok(job.may_be_pushed_unasked().is_err());
        }
        self.watch.fitted = Some(neighbours);
        if feedback.count() == 0 {
            let still_red = feedback.unrepaired.iter().map(|it| {
                pull_feedback::about(it, "still fails, and alpha found nothing to change")
            });
            scene.note(job, still_red.collect())?;
        } else if waits_for_checks(
            feedback.pending_checks,
            self.watch.pace.quiet_for(pulse, scene.now),
        ) {
            return Ok(false);
        } else {
            self.repair(
                None,
                &format!("has {}", text::count(feedback.count(), "new finding")),
            )?;
        }
        Ok(true)
    }

    /// Brings the pull request in line with the job and with its base.
    fn push(&mut self) -> Result<()> {
        let (scene, job) = (self.scene, self.job);
        if let Err(why) = job.may_be_pushed_unasked() {
            return scene.call_for_help(job, format!("Its latest work is not pushed: {why}."));
        }
        let request = LandRequest {
            as_pull_request: true,
            is_for_a_watch: true,
            ..LandRequest::default()
        };
        match land::one(scene.session, Some(job.brief().name.as_str()), &request) {
            Ok(landed) => landed
                .lines()
                .iter()
                .for_each(|line| scene.session.progress(line)),
            Err(error) => match error.downcast_ref::<NeedsAnUpdate>() {
                Some(update) => self.repair(Some(update.base.clone()), &update.why)?,
                None => return Err(error),
            },
        }
        Ok(())
    }

    /// Starts a follow-up, which takes up the feedback. `what` says why, after "It".
    fn repair(&mut self, base: Option<String>, what: &str) -> Result<()> {
        let (scene, job) = (self.scene, self.job);
        let allowed = scene
            .allowance(job, self.watch.budget)
            .and_then(|allowance| {
                self.watch.repairs.count_one(job)?;
                Ok(allowance)
            });
        let mut request = ContinueJobRequest {
            base,
            ..ContinueJobRequest::default()
        };
        request.options.choices.budget = match allowed {
            Ok(allowance) => allowance,
            Err(why) => {
                return scene.call_for_help(job, format!("It {what}, and is not repaired: {why}."));
            }
        };
        // It is counted on disk first, so that no crash buys another.
        let mut watches = Watches::read(&scene.session.home, scene.project)?;
        watches
            .pulls
            .insert(job.brief().uid.clone(), self.watch.clone());
        watches.save(&scene.session.home, scene.project)?;
        continue_job::run(scene.session, scene.dir(job)?, request)?;
        scene.session.progress(format!(
            "job {} {what}, and is being repaired",
            job.brief().name.short()
        ));
        Ok(())
    }
}
