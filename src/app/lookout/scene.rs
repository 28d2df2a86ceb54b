//! What all the steps of one look share.

use anyhow::Result;

use crate::app::session::Session;
use crate::app::shared::client;
use crate::daemon::protocol::JobCommand;
use crate::engine::{Focus, Refusal, Time, TrackerNote, budget_left};
use crate::forge::Gh;
use crate::store::{FocusDir, Project};

pub struct Scene<'a> {
    pub session: &'a Session,
    pub project: &'a Project,
    pub gh: &'a Gh,
    /// The project's jobs as they were when this step began, oldest first.
    pub jobs: &'a [Focus],
    pub now: Time,
}

impl Scene<'_> {
    pub fn dir(&self, job: &Focus) -> Result<FocusDir> {
        self.project.folder_of(&job.brief().name)
    }

    /// Records the notes that the job does not have yet.
    pub fn note(&self, job: &Focus, notes: Vec<TrackerNote>) -> Result<()> {
        let new = job.unnoted(notes);
        for note in &new {
            self.session
                .progress(format!("job {}: {}", job.brief().name.short(), note.text));
        }
        if !new.is_empty() {
            client::tell(self.session, &self.dir(job)?, JobCommand::Note(new))?;
        }
        Ok(())
    }

    /// Tells the user, once for each state of the job.
    pub fn call_for_help(&self, job: &Focus, text: String) -> Result<()> {
        let about = format!("{} {} {text}", job.stages().len(), job.landings().len());
        let key = format!("help:{}", &crate::text::sha256(about)[..12]);
        self.note(job, vec![TrackerNote::call_for_help(key, text)])
    }

    /// Returns the most that the job may have cost after its next follow-up.
    pub fn allowance(&self, job: &Focus, budget: Option<f64>) -> Result<Option<f64>, Refusal> {
        let left = budget_left(
            budget,
            self.jobs.iter().filter(|it| it.shares_a_budget_with(job)),
        )?;
        Ok(left.map(|left| job.cost_usd().unwrap_or_default() + left))
    }
}
