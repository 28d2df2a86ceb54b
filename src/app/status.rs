//! `status`: where each job stands. It is read from the disk, and the daemon is asked only about
//! jobs that should be running.

use std::cell::LazyCell;

use anyhow::Result;

use super::session::Session;
use super::shared::client::Client;
use crate::daemon::protocol::DaemonStatus;
use crate::engine::State;
use crate::report::listing::ListedJob;
use crate::report::status::Summary;
use crate::store::{FocusDir, Project, jobs};

/// Lists this project's jobs, oldest first. With `all`, the jobs of other projects come first.
pub fn run(session: &Session, all: bool) -> Result<Vec<ListedJob>> {
    let daemon = LazyCell::new(|| Some(Client::find(&session.home).ok()??.1));
    let mut listed = vec![];
    for dir in projects(session, all)?.iter().flat_map(Project::focuses) {
        let mut summary = Summary::read(&dir);
        if summary.state.is_live() {
            add_who_runs_it(session, daemon.as_ref(), &dir, &mut summary);
        }
        let project = dir.project.root().into();
        listed.push(ListedJob { summary, project });
    }
    Ok(listed)
}

/// Returns this project, and with `all` every other project that has had a job.
pub(super) fn projects(session: &Session, all: bool) -> Result<Vec<Project>> {
    let here = session.project()?;
    let mut projects = if all {
        jobs::projects(&session.home)
    } else {
        vec![]
    };
    projects.retain(|project| *project != here);
    projects.push(here);
    Ok(projects)
}

fn add_who_runs_it(
    session: &Session,
    daemon: Option<&DaemonStatus>,
    dir: &FocusDir,
    summary: &mut Summary,
) {
    let in_daemon = daemon.and_then(|status| status.job(dir));
    match in_daemon.map(|job| &job.stuck) {
        Some(Some(why)) => {
            summary.state = State::Paused;
            summary.detail =
                format!("cannot write to the disk ({why}); it goes on by itself once it can");
        }
        Some(None) => {}
        None if jobs::is_running(&session.home, dir) => summary.detail += "; in the foreground",
        None => summary.detail += "; no daemon is running it, and `paircode resume` continues it",
    }
}
