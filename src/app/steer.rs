//! `steer`: adds the user's words to every later prompt of a job.

use anyhow::{Result, bail};

use super::session::Session;
use super::shared::client;
use super::usage_error::UsageError;
use crate::daemon::protocol::JobCommand;
use crate::store::{FocusDir, gates};
use crate::text;

/// Sends the words to the job. Returns lines for the user.
pub fn run(session: &Session, dir: &FocusDir, words: &str) -> Result<Vec<String>> {
    check_length(words)?;
    let text = words.trim().to_owned();
    if text.is_empty() {
        bail!(UsageError(
            "there is nothing to say; use `paircode steer \"text\"`".into()
        ));
    }
    client::tell(session, dir, JobCommand::Steer { text })
}

pub(super) fn check_length(words: &str) -> Result<()> {
    if words.len() > gates::STEERING_LIMIT {
        let limit = text::size(gates::STEERING_LIMIT);
        bail!(UsageError(format!(
            "steering is limited to {limit}; make it shorter"
        )));
    }
    Ok(())
}
