//! `daemon run|start|stop|status`.

use anyhow::Result;
use serde_json::json;

use super::args::DaemonAction;
use super::client::Client;
use crate::store::Home;
use crate::text;

pub fn run(action: DaemonAction) -> Result<()> {
    let home = Home::find()?;
    match action {
        DaemonAction::Run { detached } => {
            super::refuse_agents("start a daemon")?;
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
                client.stop(&home, false)?;
                let jobs =
                    format!("; {} will go on when it starts again", text::count(status.jobs.len(), "job"));
                say!("the daemon has stopped{}", if status.jobs.is_empty() { "" } else { &jobs });
            }
            None => say!("the daemon is not running"),
        },
        DaemonAction::Status { json } => match (Client::find(&home)?, json) {
            (Some((_, status)), true) => super::print_json(
                &json!({"running": true, "pid": status.pid, "version": status.build.version, "jobs": status.jobs.len()}),
            )?,
            (None, true) => super::print_json(&json!({"running": false, "pid": null}))?,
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
