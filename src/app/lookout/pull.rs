//! Looks after one pull request: pushes what is proven, has what is red repaired, and records the
//! merge. It merges nothing.

use anyhow::Result;

use super::context::{LookContext, StepOutcome};
use super::issue::IssueThread;
use crate::app::continue_job::{self, ContinueJobRequest};
use crate::app::land::{self, LandRequest, NeedsAnUpdate};
use crate::app::shared::checkout::Checkout;
use crate::app::shared::pull_fates::PullFates;
use crate::app::shared::pull_feedback::{self, PullFeedback};
use crate::engine::{
    CiCheck, Focus, FollowUpBudget, Pace, PullFate, PullState, may_be_lagging, waits_for_checks,
};
use crate::forge::Pull;
use crate::store::log;
use crate::store::watches::{PullWatch, Watches};
use crate::text;
use crate::workspace::landing::{Remote, UsersGit};

/// Whether a pull request still needs looking after.
pub enum PullUpkeep {
    GoesOn,
    Over,
}

struct PullStep<'a> {
    context: &'a LookContext<'a>,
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
pub fn jobs_digest(job: &Focus, jobs: &[Focus]) -> String {
    let own = (
        job.stages().len(),
        job.landings().len(),
        job.taken_up(),
        job.is_at_rest(),
        job.is_dropped(),
    );
    format!("{own:?} {}", neighbours_digest(job, jobs))
}

/// Returns a text that changes when another job is merged, or the one before this is pushed.
fn neighbours_digest(job: &Focus, jobs: &[Focus]) -> String {
    let merged = jobs.iter().filter(|it| it.merged_in().is_some()).count();
    let parent = job.unlanded_parent(jobs).map(|it| it.landings().len());
    format!("{merged} {parent:?}")
}

pub fn step(context: &LookContext, job: &Focus, watch: &mut PullWatch) -> Result<PullUpkeep> {
    if job.landed_on_a_branch().is_some() || job.is_dropped() {
        return Ok(PullUpkeep::Over);
    }
    let mut step = PullStep {
        context,
        job,
        watch,
    };
    if !job.is_at_rest() {
        return Ok(step.rest(String::new()));
    }
    let Some((_, pushed)) = job.pushed() else {
        step.push()?;
        return Ok(step.rest(String::new()));
    };
    let pull = context.gh.pull_request(pushed.number)?;
    if pull.state != PullState::Open {
        return step.after_its_end(&pull);
    }
    let checks = context.gh.checks(&pull.head_commit)?;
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
    let outcome = if step.watch.pace.needs_reading(&pulse, context.now) {
        step.tend(&pull, &checks, &pulse)?
    } else {
        StepOutcome::Done
    };
    let upkeep = step.rest(pulse);
    if outcome == StepOutcome::PutOff {
        watch.pace.read_again();
    }
    Ok(upkeep)
}

impl PullStep<'_> {
    fn rest(&mut self, pulse: String) -> PullUpkeep {
        self.watch
            .pace
            .after_a_look(pulse, self.context.now, Pace::OF_A_PULL_REQUEST);
        PullUpkeep::GoesOn
    }

    fn with_fates<T>(&self, act: impl FnOnce(&PullFates) -> Result<T>) -> Result<T> {
        let LookContext {
            session,
            project,
            gh,
            ..
        } = *self.context;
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
        let (context, job) = (self.context, self.job);
        match self.with_fates(|fates| fates.settle(job, pull))? {
            PullFate::Landed(branch) => {
                context
                    .session
                    .progress(format!("{} has been merged into {branch}", pull.url));
                let had_asked = self.watch.label.is_some() && job.open_questions().next().is_some();
                if let Some(issue) = job.brief().issue.as_ref().filter(|_| had_asked) {
                    IssueThread::read(context, issue.number)?.tell_of_late_replies(job)?;
                }
                if !log::load_job(&context.dir(job)?)?.is_landed() {
                    let number = job.brief().name.short();
                    context.call_for_help(job, format!("{} was merged without the latest work; `paircode land {number} --pr` opens another.", pull.url))?;
                }
                return Ok(PullUpkeep::Over);
            }
            PullFate::Closed => {
                context.call_for_help(
                    job,
                    format!("{} has been closed, and is no longer watched.", pull.url),
                )?;
                return Ok(PullUpkeep::Over);
            }
            PullFate::Stranded(_) => _ = self.push()?,
            PullFate::Open(_) => {}
        }
        Ok(self.rest(pull.pulse.clone()))
    }

    /// Does what an open pull request needs.
    fn tend(&mut self, pull: &Pull, checks: &[CiCheck], pulse: &str) -> Result<StepOutcome> {
        let (context, job) = (self.context, self.job);
        let quiet_for = self.watch.pace.quiet_for(pulse, context.now);
        if job.has_pushed_since(&pull.head_commit) {
            if may_be_lagging(quiet_for) {
                return Ok(StepOutcome::PutOff);
            }
            return self.call_for_help(
                "Someone has taken its last push back, so nothing is repaired.".into(),
            );
        }
        let mut feedback = PullFeedback::read(context.gh, job, pull, checks)?;
        context.note(job, std::mem::take(&mut feedback.notes))?;
        if let Some(parent) = job.unlanded_parent(context.jobs)
            && self.with_fates(|fates| fates.of_job(parent))? == Some(PullFate::Closed)
        {
            let number = parent.brief().name.short();
            return self.call_for_help(format!(
                "It builds on job {number}, whose pull request has been closed."
            ));
        }
        let conflict = pull.has_conflicts.then_some(&pull.base_commit);
        let neighbours = format!("{} {conflict:?}", neighbours_digest(job, context.jobs));
        let may_not_fit = match &self.watch.fitted {
            Some(fitted) => *fitted != neighbours,
            None => conflict.is_some() || job.after().is_some(),
        };
        if !job.is_all_pushed() || !job.agreed() || may_not_fit {
            if self.push()? == StepOutcome::Done {
                self.watch.fitted = Some(neighbours);
            }
            // After a push, what was read is about the commit before.
            let may_have_pushed = job.may_be_pushed_unasked().is_ok();
            return Ok(if may_have_pushed {
                StepOutcome::PutOff
            } else {
                StepOutcome::Done
            });
        }
        self.watch.fitted = Some(neighbours);
        if feedback.count() == 0 {
            let still_red = feedback.unrepaired.iter().map(|it| {
                pull_feedback::about(it, "still fails, and alpha found nothing to change")
            });
            context.note(job, still_red.collect())?;
            Ok(StepOutcome::Done)
        } else if waits_for_checks(feedback.pending_checks, quiet_for) {
            Ok(StepOutcome::PutOff)
        } else {
            self.repair(
                None,
                &format!("has {}", text::count(feedback.count(), "new finding")),
            )
        }
    }

    fn call_for_help(&self, text: String) -> Result<StepOutcome> {
        self.context.call_for_help(self.job, text)?;
        Ok(StepOutcome::Done)
    }

    /// Brings the pull request in line with the job and with its base.
    fn push(&mut self) -> Result<StepOutcome> {
        let (context, job) = (self.context, self.job);
        if let Err(why) = job.may_be_pushed_unasked() {
            return self.call_for_help(format!("Its latest work is not pushed: {why}."));
        }
        let request = LandRequest {
            as_pull_request: true,
            is_for_a_watch: true,
            ..LandRequest::default()
        };
        match land::one(context.session, Some(job.brief().name.as_str()), &request) {
            Ok(landed) => landed
                .lines()
                .iter()
                .for_each(|line| context.session.progress(line)),
            Err(error) => match error.downcast_ref::<NeedsAnUpdate>() {
                Some(update) => return self.repair(Some(update.base.clone()), &update.why),
                None => return Err(error),
            },
        }
        Ok(StepOutcome::Done)
    }

    /// Starts a follow-up, which takes up the feedback. `what` says why, after "It".
    fn repair(&mut self, base: Option<String>, what: &str) -> Result<StepOutcome> {
        let (context, job) = (self.context, self.job);
        let allowed = match job.follow_up_budget(self.watch.budget, context.jobs) {
            FollowUpBudget::UpTo(most) => self.watch.repairs.count_one(job).map(|()| most),
            FollowUpBudget::Later => return Ok(StepOutcome::PutOff),
            FollowUpBudget::Refused(why) => Err(why),
        };
        let mut request = ContinueJobRequest {
            base,
            ..ContinueJobRequest::default()
        };
        request.options.choices.budget = match allowed {
            Ok(allowance) => allowance,
            Err(why) => {
                return self.call_for_help(format!("It {what}, and is not repaired: {why}."));
            }
        };
        // It is counted on disk first, so that no crash buys another.
        let mut watches = Watches::read(&context.session.home, context.project)?;
        watches
            .pulls
            .insert(job.brief().uid.clone(), self.watch.clone());
        watches.save(&context.session.home, context.project)?;
        continue_job::run(context.session, context.dir(job)?, request)?;
        context.session.progress(format!(
            "job {} {what}, and is being repaired",
            job.brief().name.short()
        ));
        Ok(StepOutcome::Done)
    }
}
