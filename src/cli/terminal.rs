//! The session of a command: this process's environment and folder, and the user at its terminal.

use std::collections::BTreeSet;
use std::io::{IsTerminal, stderr, stdin};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::signals;
use crate::app::{Cancellation, FrontEnd, Session};
use crate::store::Home;
use crate::store::env::Env;

pub fn session() -> Result<Session> {
    Ok(Session {
        home: home()?,
        env: environment(),
        program: std::env::current_exe()?,
        folder: std::env::current_dir().ok(),
        named_project: None,
        front_end: Arc::new(Terminal),
    })
}

fn home() -> Result<Home> {
    if let Some(root) = std::env::var_os("PAIRCODE_HOME").filter(|root| !root.is_empty()) {
        return Ok(Home::at(std::path::absolute(root)?));
    }
    let folders = etcetera::base_strategy::choose_native_strategy();
    let folders = folders.context("no home folder; set PAIRCODE_HOME")?;
    let state = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Ok(Home::at(state.join("paircode")))
}

/// This process's variables, without any that are not Unicode.
fn environment() -> Env {
    let unicode = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Env(unicode.collect())
}

struct Terminal;

impl FrontEnd for Terminal {
    fn progress(&self, text: &str) {
        note!("{text}");
    }

    fn allows(&self, commands: &BTreeSet<String>) -> Result<Option<bool>> {
        if !stdin().is_terminal() || !stderr().is_terminal() {
            return Ok(None);
        }
        note!("This project's files name these commands and grants:");
        for command in commands {
            note!("  {command}");
        }
        eprint!("Allow them? [y/N] ");
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        Ok(Some(matches!(
            answer.trim().to_lowercase().as_str(),
            "y" | "yes"
        )))
    }

    fn cancellation(&self, grace: Duration) -> Result<Cancellation> {
        signals::catch(grace, || {})
    }
}
