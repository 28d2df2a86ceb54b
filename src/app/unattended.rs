//! The front end of a server, which can ask no question and tells of its progress afterwards.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::session::{Cancellation, FrontEnd, Session};
use crate::locked;

/// The lines that one request has for the user.
#[derive(Default)]
pub struct Transcript {
    lines: Mutex<Vec<String>>,
    cancellation: Cancellation,
}

/// All that an operation said, and whether it succeeded.
#[derive(serde::Serialize)]
pub struct Told {
    pub ok: bool,
    pub lines: Vec<String>,
}

impl Transcript {
    /// Runs an operation. Returns its progress, and then its lines or its error.
    pub fn of(
        session: &Session,
        cancellation: Cancellation,
        operation: impl FnOnce(&Session) -> Result<Vec<String>>,
    ) -> Told {
        let transcript = Arc::new(Self {
            lines: Mutex::default(),
            cancellation,
        });
        let result = operation(&Session {
            front_end: transcript.clone(),
            ..session.clone()
        });
        let ok = result.is_ok();
        let mut lines = std::mem::take(&mut *locked(&transcript.lines));
        lines.extend(result.unwrap_or_else(|error| vec![format!("{error:#}")]));
        Told { ok, lines }
    }
}

impl FrontEnd for Transcript {
    fn progress(&self, text: &str) {
        locked(&self.lines).push(text.into());
    }

    fn allows(&self, _: &BTreeSet<String>) -> Result<Option<bool>> {
        Ok(None)
    }

    fn cancellation(&self, _: Duration) -> Result<Cancellation> {
        Ok(self.cancellation.clone())
    }
}
