//! What all the steps of one look share.

use anyhow::Result;

use crate::app::session::Session;
use crate::app::shared::client;
use crate::daemon::protocol::JobCommand;
use crate::engine::{Focus, Time, TrackerNote};
use crate::forge::Gh;
use crate::store::{FocusDir, Project, log};

/// Whether a step has done all that there was to do.
#[derive(Clone, Copy, PartialEq)]
pub enum StepOutcome {
    Done,
    /// The next look has to read all of it again.
    PutOff,
}

pub struct LookContext<'a> {
    pub session: &'a Session,
    pub project: &'a Project,
    pub gh: &'a Gh,
    /// The project's jobs as they were when this step began, oldest first.
    pub jobs: &'a [Focus],
    pub now: Time,
}

impl LookContext<'_> {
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
}

pub fn load_jobs(project: &Project) -> Vec<Focus> {
    log::load_all(project).map(|(_, job)| job).collect()
}
