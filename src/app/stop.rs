//! `stop`: ends a job's calls, and stops it.

use std::time::Duration;

use anyhow::Result;

use super::session::Session;
use super::shared::client::{self, Client, wait_until};
use crate::daemon::protocol::JobCommand;
use crate::report::status::Summary;
use crate::store::FocusDir;

const LONGEST_WAIT: Duration = Duration::from_secs(20);

/// Stops the job, and waits a while for it to leave the daemon. Returns lines for the user.
pub fn run(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    let lines = client::tell(session, dir, JobCommand::Stop)?;
    // A job leaves the daemon when the last thing that it started is gone.
    let has_left = || {
        let daemon = Client::find(&session.home)?;
        Ok(daemon.is_none_or(|(_, status)| status.job(dir).is_none()))
    };
    if wait_until(LONGEST_WAIT, has_left)? && !Summary::read(dir).state.is_live() {
        return Ok(lines);
    }
    Ok(vec![format!("{} is stopping", dir.name)])
}
