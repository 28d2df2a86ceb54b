//! `daemon run|start|stop|status`.

use anyhow::Result;
use serde_json::json;

use super::args::DaemonAction;
use super::caller::refuse_agents;
use super::chosen;
use super::client::Client;
use super::print;
use crate::daemon::protocol::JobStatus;
use crate::store::{Home, Project};
use crate::text;

pub fn run(action: DaemonAction) -> Result<()> {
    let home = Home::find()?;
    match action {
        DaemonAction::Run { detached } => {
            refuse_agents("start a daemon")?;
            if detached {
                // Out of the terminal's session, so that closing it ends nothing.
                nix::unistd::setsid()?;
            }
            crate::daemon::run(home)?;
        }
        DaemonAction::Start => {
            Client::connect(&home)?;
            run(DaemonAction::Status { json: false })?;
        }
        DaemonAction::Stop => match Client::find(&home)? {
            Some((client, status)) => {
                client.stop(&home)?;
                match status.jobs.iter().filter(|job| !has_ended(job)).count() {
                    0 => say!("the daemon has stopped"),
                    jobs => say!(
                        "the daemon has stopped; {} will go on when it starts again",
                        text::count(jobs, "job")
                    ),
                }
            }
            None => say!("the daemon is not running"),
        },
        DaemonAction::Status { json } => match (Client::find(&home)?, json) {
            (Some((_, status)), true) => print::json(
                &json!({"running": true, "pid": status.pid, "version": status.build.version, "jobs": status.jobs.len()}),
            )?,
            (None, true) => print::json(&json!({"running": false, "pid": null}))?,
            (Some((_, status)), false) => say!(
                "the daemon is running: pid {}, {}, logs in {}",
                status.pid,
                text::count(status.jobs.len(), "job"),
                home.logs().display()
            ),
            (None, false) => say!("the daemon is not running"),
        },
    }
    Ok(())
}

/// A job stays loaded for a moment after its end.
fn has_ended(job: &JobStatus) -> bool {
    let focus = Project::at(job.project.clone())
        .focus(&job.focus)
        .and_then(|dir| chosen::load(&dir));
    focus.is_ok_and(|focus| focus.end.is_some())
}
