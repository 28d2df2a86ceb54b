//! `pause`, `resume`, `stop` and `steer`. Each returns lines, so that `watch` and `mcp` can use it
//! too.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::caller::refuse_agents;
use super::client::{self, Client, wait_until};
use super::exit::Usage;
use crate::daemon::protocol::Command;
use crate::report::status::Summary;
use crate::store::env::Env;
use crate::store::{FocusDir, Home, files, gates};
use crate::text;

const GATE: &str = "HUMAN-GATE.md";

/// A gate file, like any other; it needs no daemon.
pub fn pause(dir: &FocusDir, steering: &str) -> Result<Vec<String>> {
    refuse_agents("pause it")?;
    within_limit(steering)?;
    let state = Summary::read(dir).state;
    ensure!(
        state.is_live(),
        "{} is {state}, so there is nothing to pause",
        dir.name
    );
    let before = files::read_text(&dir.inside(GATE)?, files::SETTINGS_LIMIT)?
        .unwrap_or_else(|| gates::content("you ran `paircode pause`", ""));
    let content = format!(
        "{}\n{}\n",
        before.trim_end(),
        Env::current().secrets().redact(steering)
    );
    dir.write(GATE, content)?;
    let home = Home::find()?;
    if let Some((client, status)) = Client::find(&home)? {
        client
            .up_to_date(&home, &status)?
            .tell(dir, Command::Wake)?;
    }
    Ok(vec![format!(
        "{} is paused; calls in flight will finish. `paircode resume`, or removing {}, goes on",
        dir.name,
        dir.shown(GATE)
    )])
}

pub fn resume(dir: &FocusDir, now: bool) -> Result<Vec<String>> {
    let mut lines = client::tell(dir, Command::Resume { retry: now })?;
    let summary = Summary::read(dir);
    lines.push(format!("{} is {}", dir.name, summary.state_and_detail()));
    Ok(lines)
}

pub fn stop(dir: &FocusDir) -> Result<Vec<String>> {
    let lines = client::tell(dir, Command::Stop)?;
    let home = Home::find()?;
    // A job leaves the daemon when the last thing that it started is gone.
    let has_left = || Ok(Client::find(&home)?.is_none_or(|(_, status)| status.job(dir).is_none()));
    let ended =
        wait_until(Duration::from_secs(20), has_left)? && !Summary::read(dir).state.is_live();
    Ok(if ended {
        lines
    } else {
        vec![format!("{} is stopping", dir.name)]
    })
}

pub fn steer(dir: &FocusDir, words: &str) -> Result<Vec<String>> {
    within_limit(words)?;
    if words.trim().is_empty() {
        Err(Usage(
            "there is nothing to say; use `paircode steer \"text\"`".into(),
        ))?;
    }
    client::tell(
        dir,
        Command::Steer {
            text: words.trim().into(),
        },
    )
}

fn within_limit(words: &str) -> Result<(), Usage> {
    let too_long = || {
        Usage(format!(
            "steering is limited to {}; make it shorter",
            text::size(gates::STEERING_LIMIT)
        ))
    };
    if words.len() > gates::STEERING_LIMIT {
        Err(too_long())
    } else {
        Ok(())
    }
}
