//! The looks that `queue --label` makes itself, while its user or its runner waits.

use std::time::Duration;

use anyhow::Result;
use chrono::Utc;

use super::context::load_jobs;
use super::label::{self, jobs_of_label};
use super::look::Look;
use super::pull;
use crate::app::session::Session;
use crate::engine::{Focus, State};
use crate::store::watches::{PullWatch, Watches};
use crate::store::{Project, jobs};
use crate::text;

pub const WAITING: &str = "waiting for a look at GitHub to end";
/// How often the jobs' logs are read.
const POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
pub enum WaitsFor {
    Nothing,
    TheQuestions,
    TheWork,
}

struct AttendedLabel<'a> {
    session: &'a Session,
    project: &'a Project,
    name: &'a str,
    waits_for: WaitsFor,
}

/// Looks now, and again whenever an awaited job has news. A failure does not end the wait, since
/// other jobs may be at work. The last look's failure is returned.
pub fn look(session: &Session, project: &Project, name: &str, waits_for: WaitsFor) -> Result<()> {
    let label = AttendedLabel {
        session,
        project,
        name,
        waits_for,
    };
    loop {
        let seen = label.news_in(&load_jobs(project));
        let looked = label.look_now();
        if !label.wait_for_news(&seen) {
            looked?.iter().for_each(|line| session.progress(line));
            return Ok(());
        }
    }
}

impl AttendedLabel<'_> {
    /// Returns false once no job is awaited, and none has news.
    fn wait_for_news(&self, seen: &str) -> bool {
        loop {
            let jobs = load_jobs(self.project);
            if self.news_in(&jobs) != seen {
                return true;
            }
            if !jobs_of_label(&jobs, self.name).any(|job| self.awaits(job)) {
                return false;
            }
            std::thread::sleep(POLL);
        }
    }

    /// Returns a text that changes when there is a reason for another look.
    fn news_in(&self, jobs: &[Focus]) -> String {
        let own = || jobs_of_label(jobs, self.name);
        let of_pulls = || text::list(own().map(|job| pull::jobs_digest(job, jobs)), "");
        match self.waits_for {
            WaitsFor::Nothing => String::new(),
            WaitsFor::TheQuestions => label::jobs_digest(own()),
            WaitsFor::TheWork => label::jobs_digest(own()) + &of_pulls(),
        }
    }

    fn awaits(&self, job: &Focus) -> bool {
        let is_meant = match self.waits_for {
            WaitsFor::Nothing => false,
            WaitsFor::TheQuestions => job.awaits_size(),
            WaitsFor::TheWork => true,
        };
        let goes_on = matches!(job.state(), State::Queued | State::Running | State::Waiting);
        let is_run = |dir| jobs::is_running(&self.session.home, &dir);
        is_meant
            && goes_on
            && !job.is_at_rest()
            && self.project.folder_of(&job.brief().name).is_ok_and(is_run)
    }

    /// Returns a line for each issue that is not taken.
    fn look_now(&self) -> Result<Vec<String>> {
        let Self {
            session,
            project,
            name,
            ..
        } = *self;
        let _alone = Watches::lock(&session.home, project, || session.progress(WAITING))?;
        let mut watches = Watches::read(&session.home, project)?;
        let is_of_the_label = |it: &PullWatch| it.label.as_deref() == Some(name);
        if let Some(label) = watches.labels.get_mut(name) {
            label.pace.hurry();
        }
        for pull in watches.pulls.values_mut().filter(|it| is_of_the_label(it)) {
            pull.pace.hurry();
        }
        watches.limited_until = None;
        let mut look = Look::begin(session, project, watches, Utc::now());
        look.at_label(name)?;
        look.at_pulls(is_of_the_label)?;
        look.failures.into_iter().next().map_or(Ok(()), Err)?;
        let label = look.watches.labels.get(name);
        Ok(label.into_iter().flat_map(label::passed_over).collect())
    }
}
