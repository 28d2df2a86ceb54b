//! `resume`: lifts a job's gates, or continues a job that was stopped or interrupted.

use anyhow::Result;

use super::session::Session;
use super::shared::client;
use crate::daemon::protocol::JobCommand;
use crate::report::status::Summary;
use crate::store::FocusDir;

/// Resumes the job, and returns lines for the user. With `retry`, agents are tried even if their
/// quota has not reset.
pub fn run(session: &Session, dir: &FocusDir, retry: bool) -> Result<Vec<String>> {
    let mut lines = client::tell(session, dir, JobCommand::Resume { retry })?;
    let summary = Summary::read(dir);
    lines.push(format!("{} is {}", dir.name, summary.state_and_detail()));
    Ok(lines)
}
