//! `list` and `report --all`: the views of all of the project's jobs.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::shared::survey::Survey;
use super::show;
use crate::report::digest::Digest;
use crate::store::files;

/// Which jobs are listed.
#[derive(Clone, Copy, PartialEq)]
pub enum ListScope {
    /// Those that are not landed or dropped, and no finished review.
    Open,
    All,
}

/// How much is found out about each job.
#[derive(Clone, Copy, PartialEq)]
pub enum ListDepth {
    /// Its status, and the reason.
    Status,
    /// Also its conflicts with other jobs, and the code of its holds.
    Whole,
}

pub fn run(session: &Session, scope: ListScope, depth: ListDepth) -> Result<Digest> {
    of(&mut Survey::take(session)?, scope, depth)
}

pub(super) fn of(survey: &mut Survey, scope: ListScope, depth: ListDepth) -> Result<Digest> {
    let is_wanted = |index: &usize| scope == ListScope::All || survey.is_listed(*index);
    let wanted: Vec<_> = (0..survey.jobs.len()).filter(is_wanted).collect();
    let views = match depth {
        ListDepth::Status => wanted.iter().map(|it| survey.view(*it)).collect(),
        ListDepth::Whole => show::views_with_code(survey, &wanted)?,
    };
    let jobs = wanted.iter().map(|it| &survey.jobs[*it]);
    Ok(Digest::of(&survey.project_name(), jobs.zip(views)))
}

/// Writes the digest to REPORT.html in `.paircode/`, and returns that path.
pub fn write_html(session: &Session) -> Result<PathBuf> {
    let html = run(session, ListScope::All, ListDepth::Whole)?.html()?;
    let project = session.project()?;
    project.init()?;
    let path = project.inside("REPORT.html")?;
    files::write(&path, html)?;
    Ok(path)
}
