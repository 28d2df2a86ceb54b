//! `land`: makes a job's change the user's commit, on their branch or in a pull request.
//!
//! Before each step that others can see, a ref is written that names the step's commit. The job's
//! log is updated last. A second run can therefore tell how far a killed run got.

mod by_task;
mod commits;
mod job;
mod on_branch;
mod pull_request;
mod pushing;
pub mod request;
mod together;

use anyhow::{Result, bail, ensure};

pub(super) use self::commits::remove_copies;
use self::job::LandingJob;
pub(super) use self::pushing::NeedsAnUpdate;
pub use self::request::{LandRequest, Landed};
use super::session::{Cancellation, Session};
use super::shared::checkout::Checkout;
use crate::engine::{self, Focus, Selection};
use crate::store::{FocusDir, log};
use crate::text;
use crate::workspace::landing::UsersGit;

/// Lands the job with this number, folder or slug. With no name, it lands the latest job. A job
/// that is named lands again if the user has taken its landing off the branch.
pub fn one(session: &Session, name: Option<&str>, request: &LandRequest) -> Result<Landed> {
    let lander = Lander::begin(session, request)?;
    let dir = session.job(name)?;
    if name.is_some() {
        return lander.land_by_name(&dir);
    }
    let focus = log::load_job(&dir)?;
    lander.with_job(dir, focus, land)
}

/// Lands these jobs in the order that the train has tested, and passes each result to `tell`.
/// If one job fails, the later ones are still tried. If a name is unknown, none is.
pub fn named(
    session: &Session,
    names: &[String],
    request: &LandRequest,
    mut tell: impl FnMut(&FocusDir, Result<Landed>),
) -> Result<()> {
    let dirs = session.jobs(names)?;
    let lander = Lander::begin(session, request)?;
    let project = &lander.checkout.project;
    let jobs: Vec<_> = log::load_all(project).map(|(_, job)| job).collect();
    let names = dirs.into_iter().map(|dir| dir.name).collect();
    for name in engine::in_landing_order(names, &jobs, &lander.git.branch().unwrap_or_default()) {
        let dir = project.folder_of(&name)?;
        ensure!(!lander.cancellation.is_requested(), "interrupted");
        tell(&dir, lander.land_by_name(&dir));
    }
    Ok(())
}

/// Lands every job that is ready, and passes each result to `tell`. If one job fails, the later
/// ones are still tried.
pub fn all(
    session: &Session,
    request: &LandRequest,
    mut tell: impl FnMut(&FocusDir, Result<Landed>),
) -> Result<()> {
    let lander = Lander::begin(session, request)?;
    let mut has_tried = false;
    for (dir, focus) in lander.ready_jobs()? {
        ensure!(!lander.cancellation.is_requested(), "interrupted");
        lander.with_job(dir, focus, |job| {
            match require_its_turn(job) {
                Ok(()) => {
                    has_tried = true;
                    tell(&job.dir, land(job));
                }
                Err(why) => session.progress(format!("not landed: {why:#}")),
            }
            Ok(())
        })?;
    }
    if has_tried {
        return Ok(());
    }
    let mut pushed = log::load_all(&lander.checkout.project)
        .filter(|(_, job)| job.pushed().is_some())
        .peekable();
    if request.then_watches && pushed.peek().is_some() {
        return Ok(());
    }
    match pushed.find(|(_, job)| job.is_ready_to_land()) {
        Some((dir, _)) if !request.as_pull_request => bail!(
            "what is ready has a pull request; `paircode land {} --pr` updates it",
            dir.name.short()
        ),
        _ => bail!("no job is ready to land; see `paircode list`"),
    }
}

fn land(job: &LandingJob) -> Result<Landed> {
    if job.request.as_pull_request {
        pull_request::land(job)
    } else {
        on_branch::land(job)
    }
}

/// Fails for a ready job that `--all` leaves: one for another branch, or one that builds on a job
/// which has not landed.
fn require_its_turn(job: &LandingJob) -> Result<()> {
    let here = job.git.branch().zip(job.checkout.repo.head().commit);
    if let Some((branch, head)) = here.filter(|_| !job.request.as_pull_request) {
        job.require_its_branch(&branch, Selection::All)?;
        job.require_parent_below(&head)?;
    }
    Ok(())
}

/// What the landings of one request share. It holds the lock on the user's git.
struct Lander<'a> {
    session: &'a Session,
    request: &'a LandRequest,
    checkout: Checkout,
    git: UsersGit,
    cancellation: Cancellation,
}

impl<'a> Lander<'a> {
    fn begin(session: &'a Session, request: &'a LandRequest) -> Result<Self> {
        session.refuse_agents("land a change")?;
        let checkout = Checkout::open(session, &session.project()?)?;
        ensure!(
            !checkout.repo.private,
            "this folder is not in a git repository, so there is nothing to commit to; run `git init`"
        );
        let waiting = || session.progress("waiting for another `paircode land` to end");
        let git = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
        let cancellation = session.front_end.cancellation(Cancellation::SHORT_GRACE)?;
        Ok(Self {
            session,
            request,
            checkout,
            git,
            cancellation,
        })
    }

    fn land_by_name(&self, dir: &FocusDir) -> Result<Landed> {
        let focus = self.checkout.without_undone_landings(log::load_job(dir)?)?;
        self.with_job(dir.clone(), focus, land)
    }

    fn with_job<T>(
        &self,
        dir: FocusDir,
        focus: Focus,
        act: impl FnOnce(&LandingJob) -> Result<T>,
    ) -> Result<T> {
        let cancellation = &self.cancellation;
        let is_interrupted = || cancellation.is_requested();
        act(&LandingJob {
            session: self.session,
            checkout: &self.checkout,
            git: &self.git,
            cancellation,
            copies: &commits::copies(self.session, &self.checkout, &is_interrupted)?,
            request: self.request,
            focus,
            dir,
        })
    }

    /// The jobs to land, oldest first, so that each comes after the one that it builds on. A job
    /// that is in a pull request is landed only there.
    fn ready_jobs(&self) -> Result<Vec<(FocusDir, Focus)>> {
        let mut ready = vec![];
        for (dir, focus) in log::load_all(&self.checkout.project) {
            let is_for_here = self.request.as_pull_request || focus.pushed().is_none();
            if focus.is_ready_to_land() && is_for_here && self.checkout.has_refs_of(&focus)? {
                ready.push((dir, focus));
            }
        }
        Ok(ready)
    }
}

/// Lands these jobs, or with no name all that are ready, for a front end that shows nothing until
/// the end. What became of each job goes to the session's progress.
pub fn unattended(
    session: &Session,
    names: &[String],
    request: &LandRequest,
) -> Result<Vec<String>> {
    let mut refused = 0;
    let tell = |dir: &FocusDir, landed: Result<Landed>| {
        let finished = landed.and_then(|landed| {
            landed
                .lines()
                .iter()
                .for_each(|line| session.progress(line));
            landed.cleanup
        });
        if let Err(error) = finished {
            session.progress(format!("job {}: {error:#}", dir.name.short()));
            refused += 1;
        }
    };
    if names.is_empty() {
        all(session, request, tell)?;
    } else {
        named(session, names, request, tell)?;
    }
    ensure!(refused == 0, "Not done: {}.", text::count(refused, "job"));
    Ok(vec![])
}
