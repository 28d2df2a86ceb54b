//! `stats`: what each agent found, and what it cost.

use anyhow::Result;

use super::session::Session;
use super::status;
use crate::report::stats::{self, Row};
use crate::store::{FocusDir, Project, log};

/// The jobs that are counted.
pub enum StatsScope {
    Job(FocusDir),
    Project,
    AllProjects,
}

/// Returns a row for each agent. A job whose log cannot be read is left out.
pub fn run(session: &Session, scope: StatsScope) -> Result<Vec<Row>> {
    let jobs_of = |projects: Vec<Project>| projects.iter().flat_map(Project::focuses).collect();
    let dirs = match scope {
        StatsScope::Job(dir) => vec![dir],
        StatsScope::Project => jobs_of(status::projects(session, false)?),
        StatsScope::AllProjects => jobs_of(status::projects(session, true)?),
    };
    let leave_out = |error: &anyhow::Error| session.progress(format!("left out: {error:#}"));
    let jobs = dirs
        .iter()
        .filter_map(|dir| log::load(dir).inspect_err(leave_out).ok()?);
    Ok(stats::of(jobs))
}
