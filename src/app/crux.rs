//! `crux`: the disputes that the user decides. Reading needs no daemon, but every change goes
//! through the daemon.

use std::time::Duration;

use anyhow::{Context, Result};

use super::session::Session;
use super::shared::client::{self, wait_until};
use crate::daemon::protocol::JobCommand;
use crate::engine::{CruxRuling, Finding, FindingId};
use crate::report::crux;
use crate::store::{FocusDir, files, log};

/// Returns the findings that have a crux.
pub fn list(dir: &FocusDir) -> Result<Vec<Finding>> {
    let focus = log::load_job(dir)?;
    let disputed = focus.ledger().iter().filter(|it| it.crux().is_some());
    Ok(disputed.cloned().collect())
}

/// The text of a crux's file, with the user's edits.
pub fn show(dir: &FocusDir, id: FindingId) -> Result<String> {
    let focus = log::load_job(dir)?;
    let finding = focus.ledger().get(id);
    let as_written = finding.and_then(|finding| crux::render(&focus, finding));
    let on_disk = files::read_text(&dir.inside(&crux::path(id))?, 4 * files::SETTINGS_LIMIT)?;
    let text = on_disk.or(as_written);
    text.with_context(|| format!("{id} is not a crux; `paircode crux list` shows them"))
}

/// The result of answering a crux.
pub struct Clarified {
    pub lines: Vec<String>,
    /// The finding, if both sides have replied by now.
    pub finding: Option<Finding>,
}

/// Hands the user's answer to both sides. If the job has ended, this waits for their replies.
pub fn clarify(
    session: &Session,
    dir: &FocusDir,
    id: FindingId,
    text: String,
) -> Result<Clarified> {
    let mut lines = client::tell(session, dir, JobCommand::Clarify { id, text })?;
    let focus = log::load_job(dir)?;
    let mut finding = None;
    if focus.end().is_none() {
        lines.push("they will take it up at the end of the stage under way".into());
        return Ok(Clarified { lines, finding });
    }
    let is_written_up = |it: &Finding| it.crux().is_some_and(|crux| crux.drawn().is_some());
    let two_calls = Duration::from_secs(2 * focus.choices().call_timeout() + 30);
    wait_until(two_calls, || {
        let focus = log::load_job(dir)?;
        finding = focus.ledger().get(id).cloned().filter(is_written_up);
        Ok(finding.is_some())
    })?;
    Ok(Clarified { lines, finding })
}

/// Records the user's decision on a crux. Returns lines for the user.
pub fn decide(session: &Session, dir: &FocusDir, ruling: CruxRuling) -> Result<Vec<String>> {
    client::tell(session, dir, JobCommand::Decide(ruling))
}

/// Writes every accepted decision out again. Returns lines for the user.
pub fn sync(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    client::tell(session, dir, JobCommand::Sync)
}
