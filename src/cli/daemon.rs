//! `daemon run`, `start`, `stop` and `status`.

use anyhow::Result;
use serde_json::json;

use super::args::DaemonAction;
use super::print;
use crate::app::{self, Session};
use crate::text;

const NOT_RUNNING: &str = "the daemon is not running";

pub fn run(session: &Session, action: DaemonAction) -> Result<()> {
    match action {
        DaemonAction::Run { detached } => become_the_daemon(session, detached),
        DaemonAction::Start => {
            app::daemon::start(session)?;
            status(session)
        }
        DaemonAction::Look => app::lookout::look(session, chrono::Utc::now()),
        DaemonAction::Stop => stop(session),
        DaemonAction::Status { json: false } => status(session),
        DaemonAction::Status { json: true } => status_as_json(session),
    }
}

fn become_the_daemon(session: &Session, detached: bool) -> Result<()> {
    session.refuse_agents("start a daemon")?;
    if detached {
        // It leaves the terminal's session, so that closing the terminal ends nothing.
        nix::unistd::setsid()?;
    }
    crate::daemon::run(session.process())
}

fn stop(session: &Session) -> Result<()> {
    match app::daemon::stop(session)? {
        None => say!("{NOT_RUNNING}"),
        Some(0) => say!("the daemon has stopped"),
        Some(jobs) => {
            let jobs = text::count(jobs, "job");
            say!("the daemon has stopped; {jobs} will go on when it starts again");
        }
    }
    Ok(())
}

fn status(session: &Session) -> Result<()> {
    match app::daemon::status(session)? {
        Some(status) => say!(
            "the daemon is running: pid {}, {}, logs in {}",
            status.pid,
            text::count(status.jobs.len(), "job"),
            session.home.logs().display()
        ),
        None => say!("{NOT_RUNNING}"),
    }
    Ok(())
}

fn status_as_json(session: &Session) -> Result<()> {
    print::json(&match app::daemon::status(session)? {
        Some(status) => json!({
            "running": true,
            "pid": status.pid,
            "version": status.build.version,
            "jobs": status.jobs.len(),
        }),
        None => json!({"running": false, "pid": null}),
    })
}
