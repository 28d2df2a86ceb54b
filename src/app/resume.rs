//! `resume`: lifts a job's gates, or carries on one that was stopped or cut off.

use anyhow::Result;

use super::session::Session;
use super::shared::client;
use crate::daemon::protocol::JobCommand;
use crate::report::status::Summary;
use crate::store::FocusDir;

/// With `retry`, agents are tried even if their quota has not reset. Returns lines for the user.
pub fn run(session: &Session, dir: &FocusDir, retry: bool) -> Result<Vec<String>> {
    let mut lines = client::tell(session, dir, JobCommand::Resume { retry })?;
    let summary = Summary::read(dir);
    lines.push(format!("{} is {}", dir.name, summary.state_and_detail()));
    Ok(lines)
}
