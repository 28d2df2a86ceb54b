//! `report`: a job's verdict, its change, and what the user has to decide.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::checkpoints;
use super::shared::description::Description;
use crate::engine::{CommitId, Focus};
use crate::report::html;
use crate::report::json::ReportJson;
use crate::report::page;
use crate::store::{FocusDir, log};
use crate::text;
use crate::workspace::change::Change;

const HTML_FILE: &str = "REPORT.html";
/// The most bytes of diff on a page for the whole change. Its steps together get as much again.
const DIFF_ROOM: usize = 1_000_000;

pub fn markdown(dir: &FocusDir) -> Result<String> {
    Ok(page::markdown(&log::load_job(dir)?))
}

pub fn pull_request(session: &Session, dir: &FocusDir) -> Result<String> {
    Ok(Description::of(session, dir, None)?.without_markers())
}

pub fn json(dir: &FocusDir) -> Result<serde_json::Value> {
    Ok(serde_json::to_value(ReportJson::of(&log::load_job(dir)?))?)
}

/// Writes REPORT.html, and returns its path.
pub fn write_html(session: &Session, dir: &FocusDir) -> Result<PathBuf> {
    let focus = log::load_job(dir)?;
    let explain = |error| vec![("The diffs cannot be shown".into(), format!("{error:#}"))];
    let diffs = diffs(session, dir, &focus).unwrap_or_else(explain);
    dir.write(HTML_FILE, html::render(&focus, &diffs)?)?;
    Ok(dir.path().join(HTML_FILE))
}

/// Returns the diffs for the HTML report, each with its heading.
fn diffs(session: &Session, dir: &FocusDir, focus: &Focus) -> Result<Vec<(String, String)>> {
    let Ok((base, last)) = checkpoints::built(focus) else {
        return Ok(vec![]);
    };
    let checkout = Checkout::open(session, &dir.project)?;
    let (repo, secrets) = (&checkout.repo, checkout.secrets());
    let show = |from: &CommitId, to: &CommitId, room| {
        Change::between(repo, from, to).map(|change| secrets.redact(&change.show(room).text))
    };
    let mut diffs = vec![(
        "The whole change".into(),
        show(
            &base.commit,
            &last.last_checkpoint().unwrap_or(base).commit,
            DIFF_ROOM,
        )?,
    )];
    let steps = focus.stages().iter().flat_map(|stage| {
        stage.version_ids().filter_map(move |number| {
            Some((
                stage,
                number,
                stage.checkpoint(number.previous())?,
                stage.checkpoint(number)?,
            ))
        })
    });
    let steps: Vec<_> = steps.collect();
    if steps.len() == 1 {
        return Ok(diffs);
    }
    for (stage, number, from, to) in &steps {
        diffs.push((
            format!(
                "{}, iteration {number}: {}",
                stage.dir(),
                text::count(to.latest.files, "file")
            ),
            show(&from.commit, &to.commit, DIFF_ROOM / steps.len())?,
        ));
    }
    Ok(diffs)
}
