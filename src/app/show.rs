//! `show`: all that is needed to decide on a job.

use anyhow::Result;

use super::session::Session;
use super::shared::survey::Survey;
use crate::report::result;
use crate::report::view::JobView;
use crate::report::view::diff::FileDiff;
use crate::store::FocusDir;

pub struct ShownJob {
    pub view: JobView,
    /// The answers or the document of a job that changes no file.
    pub results: Vec<String>,
    pub diff: Vec<FileDiff>,
}

pub fn run(session: &Session, dir: &FocusDir) -> Result<ShownJob> {
    let mut survey = Survey::take(session)?;
    let index = survey.index_of(dir)?;
    of(&mut survey, index)
}

pub(super) fn of(survey: &mut Survey, index: usize) -> Result<ShownJob> {
    survey.look_closer(&[index])?;
    let (view, diff) = survey.view_with_diff(index)?;
    let results = if diff.is_empty() {
        result::documents(&survey.jobs[index])
    } else {
        vec![]
    };
    Ok(ShownJob {
        view,
        results,
        diff,
    })
}

/// Returns these jobs' views. A diff is read only for an open job that names a place in it.
pub(super) fn views_with_code(survey: &mut Survey, wanted: &[usize]) -> Result<Vec<JobView>> {
    survey.look_closer(wanted)?;
    let view = |index: &usize| {
        let view = survey.view(*index);
        let names_a_place = view.account.iter().any(|it| !it.excerpts.is_empty());
        if names_a_place && survey.is_listed(*index) {
            return Ok(survey.view_with_diff(*index)?.0);
        }
        Ok(view)
    };
    wanted.iter().map(view).collect()
}
