//! All of a project's jobs, with what git and the daemon say of each.
//!
//! A job's standing must be cheap, since there may be hundreds. So git is asked about all jobs at
//! once, and a trial merge is made only where two changes meet.

mod fit;
mod rivals;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result};

use self::fit::UnlandedChange;
use super::checkout::Checkout;
use super::client::Client;
use crate::app::session::Session;
use crate::daemon::has_refs;
use crate::engine::{Circumstance, CommitId, CommitRange, DiffStat, Focus, StageId};
use crate::report::view::diff::{self, FileDiff};
use crate::report::view::{JobFacts, JobView};
use crate::store::secrets::Secrets;
use crate::store::{FocusDir, Project, jobs, log};
use crate::workspace::change::Change;
use crate::workspace::merge;

pub struct Survey {
    pub project: Project,
    /// Oldest first. `facts` has an entry for each.
    pub jobs: Vec<Focus>,
    pub facts: Vec<JobFacts>,
    /// `None` if no job has anything in git.
    pub checkout: Option<Checkout>,
    refs: BTreeMap<String, CommitId>,
    unlanded: Vec<UnlandedChange>,
    secrets: OnceCell<Secrets>,
}

impl Survey {
    /// Finds out all that the jobs' standings depend on.
    pub fn take(session: &Session) -> Result<Self> {
        let project = session.project()?;
        let (dirs, jobs): (Vec<_>, Vec<_>) = log::load_all_at_once(&project).into_iter().unzip();
        let mut survey = Self {
            facts: vec![JobFacts::default(); jobs.len()],
            checkout: None,
            refs: BTreeMap::new(),
            unlanded: vec![],
            secrets: OnceCell::new(),
            project,
            jobs,
        };
        survey.ask_the_daemon(session, &dirs);
        if survey.jobs.iter().any(Focus::has_had_refs) {
            let checkout = Checkout::open(session, &survey.project)?;
            survey.refs = checkout.repo.all_kept()?;
            survey.unlanded = fit::judge(&checkout, &survey.refs, &survey.jobs, &mut survey.facts)?;
            survey.checkout = Some(checkout);
        }
        Ok(survey)
    }

    fn ask_the_daemon(&mut self, session: &Session, dirs: &[FocusDir]) {
        let unfinished: Vec<_> = (0..dirs.len())
            .filter(|it| self.jobs[*it].end().is_none())
            .collect();
        if unfinished.is_empty() {
            return;
        }
        let daemon = Client::find(&session.home).ok().flatten();
        for index in unfinished {
            let dir = &dirs[index];
            let is_loaded = daemon.as_ref().is_some_and(|(_, it)| it.job(dir).is_some());
            // It may have ended since its log was read.
            let has_ended = || log::load_job(dir).is_ok_and(|it| it.end().is_some());
            if !is_loaded && !jobs::is_running(&session.home, dir) && !has_ended() {
                self.facts[index].circumstance = Circumstance::CutOff;
            }
        }
    }

    pub fn project_name(&self) -> String {
        let folder = self.project.root().file_name().unwrap_or_default();
        folder.to_string_lossy().into()
    }

    pub fn index_of(&self, dir: &FocusDir) -> Result<usize> {
        let index = self.jobs.iter().position(|it| it.brief().name == dir.name);
        if index.is_none() {
            // This says what is wrong with its log.
            log::load_job(dir)?;
        }
        index.context("the job has only just been opened; try again")
    }

    pub fn is_listed(&self, index: usize) -> bool {
        self.jobs[index].is_listed(self.facts[index].circumstance)
    }

    pub fn view(&self, index: usize) -> JobView {
        JobView::of(&self.jobs[index], &self.facts[index])
    }

    /// Adds what takes git longer to say of these jobs: their sizes, their conflicts with other
    /// jobs, and whether a landing was undone.
    pub fn look_closer(&mut self, wanted: &[usize]) -> Result<()> {
        let Some(checkout) = &self.checkout else {
            return Ok(());
        };
        for &index in wanted {
            let job = &self.jobs[index];
            if has_refs(&self.refs, job) {
                self.facts[index].size = Some(size(checkout, job, &self.shown_ranges(index))?);
                self.facts[index].is_landing_undone =
                    job.landed_on_a_branch().is_some() && !checkout.has_change_of(job);
            }
        }
        rivals::find(
            &checkout.repo,
            &self.jobs,
            &self.unlanded,
            wanted,
            &mut self.facts,
        )
    }

    /// Returns what would land, or all of the job's work once that has landed.
    fn shown_ranges(&self, index: usize) -> Vec<CommitRange> {
        let version = self.facts[index].version(&self.jobs[index]);
        match version.ranges_from(version.unlanded_from()) {
            unlanded if unlanded.is_empty() => version.ranges_from(StageId(0)),
            unlanded => unlanded,
        }
    }

    /// Returns the job's view with its lines of code, and its diff. That is empty if
    /// `paircode clean` has removed it.
    pub fn view_with_diff(&self, index: usize) -> Result<(JobView, Vec<FileDiff>)> {
        let (job, mut view) = (&self.jobs[index], self.view(index));
        let Some(checkout) = self.checkout.as_ref().filter(|_| has_refs(&self.refs, job)) else {
            return Ok((view, vec![]));
        };
        let secrets = self.secrets.get_or_init(|| checkout.secrets());
        let mut files = vec![];
        for mut file in change_in(checkout, &self.shown_ranges(index))?.files {
            file.patch = secrets.redact(&file.patch);
            files.push(FileDiff::read(&file));
        }
        let version = self.facts[index].version(job);
        diff::annotate(&mut files, version);
        view.quote(version, &files);
        Ok((view, files))
    }
}

fn change_in(checkout: &Checkout, ranges: &[CommitRange]) -> Result<Change> {
    let mut whole = Change::default();
    for range in merge::combined(&checkout.repo, ranges)? {
        let part = Change::between(&checkout.repo, &range.from, &range.to)?;
        whole.files.extend(part.files);
    }
    Ok(whole)
}

/// The log has the size of a change that one stage built.
fn size(checkout: &Checkout, job: &Focus, ranges: &[CommitRange]) -> Result<DiffStat> {
    let logged = job.stages().iter().find_map(|stage| {
        let (base, last) = stage.base().zip(stage.last_checkpoint())?;
        let is_all = matches!(ranges, [only] if only.from == base.commit && only.to == last.commit);
        is_all.then(|| last.total.clone())
    });
    match logged {
        Some(size) => Ok(size),
        None => Ok(change_in(checkout, ranges)?.stat()),
    }
}
