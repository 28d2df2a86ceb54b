//! `daemon start`, `stop` and `status`.

use anyhow::Result;

use super::session::Session;
use super::shared::client::Client;
use crate::daemon::protocol::{DaemonStatus, JobStatus};
use crate::store::{Project, log};

/// Returns the daemon's status, or `None` if it is not running.
pub fn status(session: &Session) -> Result<Option<DaemonStatus>> {
    Ok(Client::find(&session.home)?.map(|(_, status)| status))
}

/// Starts the daemon, unless this version of it is running.
pub fn start(session: &Session) -> Result<()> {
    Client::connect(session).map(drop)
}

/// Stops the daemon. Returns the number of jobs that will resume when it starts again, or `None` if
/// it was not running.
pub fn stop(session: &Session) -> Result<Option<usize>> {
    let Some((client, status)) = Client::find(&session.home)? else {
        return Ok(None);
    };
    client.stop(&session.home)?;
    let unfinished = status.jobs.iter().filter(|job| !has_ended(job));
    Ok(Some(unfinished.count()))
}

/// Returns whether the job has ended. This reads the log, since a job stays loaded for a moment
/// after it ends.
fn has_ended(job: &JobStatus) -> bool {
    let dir = Project::at(job.project.clone()).folder_of(&job.focus);
    let focus = dir.and_then(|dir| log::load_job(&dir));
    focus.is_ok_and(|focus| focus.end().is_some())
}
