//! Waits until tickets are sized, for a user who wants their questions before bed.

use std::time::Duration;

use anyhow::Context;
use anyhow::Result;

use crate::app::session::Cancellation;
use crate::app::session::Session;
use crate::engine::{Focus, State};
use crate::store::log::Replay;
use crate::store::{FocusDir, jobs};

const POLL: Duration = Duration::from_millis(50);

/// Returns the job once alpha has sized it. It returns early if the user cancels, or if the job
/// cannot be sized now.
pub fn wait_until_sized(
    session: &Session,
    dir: &FocusDir,
    cancellation: &Cancellation,
) -> Result<Focus> {
    let mut replay = Replay::default();
    loop {
        replay.read(&dir.events(), |_, _| {})?;
        let focus = replay.focus.as_ref().context("the job's log is gone")?;
        let is_under_way = matches!(focus.state(), State::Queued | State::Running)
            && jobs::is_running(&session.home, dir);
        if !focus.awaits_size() || !is_under_way || cancellation.is_requested() {
            return Ok(focus.clone());
        }
        std::thread::sleep(POLL);
    }
}
