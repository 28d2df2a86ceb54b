//! `doctor`.

use anyhow::Result;

use super::exit::ExitStatus;
use crate::app::Session;
use crate::app::doctor::{self, Diagnostic};

pub fn run(session: &Session) -> Result<ExitStatus> {
    let mut status = ExitStatus::Success;
    doctor::run(session, |diagnostic| match diagnostic {
        Diagnostic::Fine(text) => say!("ok       {text}"),
        Diagnostic::Note(text) => say!("note     {text}"),
        Diagnostic::Problem(text) => {
            say!("PROBLEM  {text}");
            status = ExitStatus::Error;
        }
    })?;
    Ok(status)
}
