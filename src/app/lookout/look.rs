//! One look: each watch that is due gets its step, and a failure of one holds up no other.

use anyhow::{Context, Error, Result};

use super::context::{LookContext, load_jobs};
use super::label::{self, jobs_of_label};
use super::pull::{self, PullUpkeep};
use crate::app::session::Session;
use crate::engine::{Focus, JobUid, Pace, Time};
use crate::forge::{Gh, RateLimited};
use crate::store::Project;
use crate::store::watches::{LabelWatch, PullWatch, Watches};
use crate::text;

/// Does what is due at this time for the watches that the daemon keeps. A failure is recorded with
/// its watch, which is tried again later.
pub fn look(session: &Session, now: Time) -> Result<()> {
    session.refuse_agents("look at GitHub")?;
    let project = session.project()?;
    let _alone = Watches::lock(&session.home, &project, || {})?;
    let watches = Watches::read(&session.home, &project)?;
    if watches.is_rate_limited(now) {
        return Ok(());
    }
    let mut look = Look::begin(session, &project, watches, now);
    let labels = look
        .watches
        .labels
        .iter()
        .filter(|(_, it)| it.terms.is_standing);
    for name in labels.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        look.at_label(&name)?;
    }
    look.at_pulls(|watch| watch.is_standing)
}

/// A look that is under way. Its caller holds the lock on the watches.
pub struct Look<'a> {
    session: &'a Session,
    project: &'a Project,
    now: Time,
    jobs: Vec<Focus>,
    pub watches: Watches,
    /// What has failed in this look.
    pub failures: Vec<Error>,
}

impl<'a> Look<'a> {
    pub fn begin(session: &'a Session, project: &'a Project, watches: Watches, now: Time) -> Self {
        Self {
            session,
            project,
            now,
            jobs: load_jobs(project),
            watches,
            failures: vec![],
        }
    }

    pub fn at_label(&mut self, name: &str) -> Result<()> {
        let mut watch = self
            .watches
            .labels
            .get(name)
            .context("that label is not watched")?
            .clone();
        let is_over = watch
            .terms
            .choices
            .until
            .is_some_and(|until| until <= self.now);
        watch
            .pace
            .notice(label::jobs_digest(jobs_of_label(&self.jobs, name)));
        if is_over {
            watch.terms.is_standing = false;
            self.watches
                .pulls
                .retain(|_, it| it.label.as_deref() != Some(name));
        } else if self.is_due(&watch.pace) {
            let stepped = self.step(|context| label::step(context, name, &mut watch));
            if stepped.is_ok() && watch.terms.opens_pull_requests {
                self.watch_pulls_of(name, &watch);
            }
            watch.problem = stepped
                .err()
                .and_then(|error| self.fail(&mut watch.pace, error));
        } else {
            return Ok(());
        }
        self.watches.labels.insert(name.into(), watch);
        self.save()
    }

    fn watch_pulls_of(&mut self, name: &str, watch: &LabelWatch) {
        for job in jobs_of_label(&self.jobs, name) {
            let uid = &job.brief().uid;
            let is_left = watch.unwatched.contains(uid) || watch.withdrawn.contains(uid);
            if job.is_wanted_in_a_pull_request() && !is_left {
                self.watches
                    .pulls
                    .entry(uid.clone())
                    .or_insert_with(|| PullWatch {
                        label: Some(name.into()),
                        is_standing: watch.terms.is_standing,
                        ..pull::new_watch(job, watch.terms.choices.budget)
                    });
            }
        }
    }

    /// Parents come first, since their jobs are older.
    pub fn at_pulls(&mut self, is_meant: impl Fn(&PullWatch) -> bool) -> Result<()> {
        let uids: Vec<_> = self
            .jobs
            .iter()
            .map(|job| job.brief().uid.clone())
            .collect();
        let count = self.watches.pulls.len();
        self.watches.pulls.retain(|uid, _| uids.contains(uid));
        if self.watches.pulls.len() < count {
            self.save()?;
        }
        for uid in uids {
            if let Some(watch) = self.watches.pulls.get(&uid).filter(|it| is_meant(it)) {
                self.at_pull(uid, watch.clone())?;
            }
        }
        Ok(())
    }

    fn at_pull(&mut self, uid: JobUid, mut watch: PullWatch) -> Result<()> {
        let Some(job) = self.jobs.iter().find(|it| it.brief().uid == uid).cloned() else {
            return Ok(());
        };
        watch.pace.notice(pull::jobs_digest(&job, &self.jobs));
        if !self.is_due(&watch.pace) {
            return Ok(());
        }
        let stepped = self.step(|context| pull::step(context, &job, &mut watch));
        let is_over = matches!(stepped, Ok(PullUpkeep::Over));
        if let Some(problem) = stepped
            .err()
            .and_then(|error| self.fail(&mut watch.pace, error))
        {
            let told = self.step(|context| {
                context.call_for_help(
                    &job,
                    format!("Its pull request cannot be looked after: {problem}"),
                )
            });
            self.failures.extend(told.err());
        }
        if is_over {
            self.watches.end_for(&uid);
        } else {
            self.watches.pulls.insert(uid, watch);
        }
        self.save()
    }

    fn is_due(&self, pace: &Pace) -> bool {
        pace.due(self.now) <= self.now && !self.watches.is_rate_limited(self.now)
    }

    fn step<T>(&mut self, step: impl FnOnce(&LookContext) -> Result<T>) -> Result<T> {
        let Session { home, env, .. } = self.session;
        let named = self
            .watches
            .repository
            .clone()
            .context("the watch has no repository; start it again")?;
        let result = step(&LookContext {
            session: self.session,
            project: self.project,
            gh: &Gh::of(named, home, self.project.root(), env)?,
            jobs: &self.jobs,
            now: self.now,
        });
        self.jobs = load_jobs(self.project);
        result
    }

    /// Puts the next look off. Returns the error in words, once it keeps coming.
    fn fail(&mut self, pace: &mut Pace, error: Error) -> Option<String> {
        // The step may have taken long, and a pause counts from its end.
        let ended = self.now.max(chrono::Utc::now());
        if let Some(limit) = error.downcast_ref::<RateLimited>() {
            self.watches.limited_until = Some(ended + limit.wait());
        }
        pace.after_a_failure(ended);
        let words = text::line(
            &self.session.env.secrets().redact(&format!("{error:#}")),
            500,
        );
        self.failures.push(error);
        pace.keeps_failing().then_some(words)
    }

    fn save(&self) -> Result<()> {
        self.watches.save(&self.session.home, self.project)
    }
}
