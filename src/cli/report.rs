//! `report`, as Markdown, as a page or as JSON.

use anyhow::Result;

use super::checkout::Checkout;
use super::chosen;
use super::diff;
use crate::engine::{CommitId, Focus};
use crate::report::html;
use crate::report::json::Report;
use crate::report::page::{self, Form};
use crate::store::FocusDir;
use crate::workspace::change::Change;
use crate::{agent, text};

/// How much diff a page holds for the whole change, and for all its steps together.
const DIFF_ROOM: usize = 1_000_000;

pub fn run(dir: &FocusDir, as_html: bool, pull_request: bool) -> Result<()> {
    let focus = chosen::load(dir)?;
    if as_html {
        let diffs = diffs(dir, &focus).unwrap_or_else(|error| {
            vec![("The diffs cannot be shown".into(), format!("{error:#}"))]
        });
        dir.write("REPORT.html", html::render(&focus, &diffs)?)?;
        say!("{}", dir.path().join("REPORT.html").display());
    } else {
        let form = if pull_request {
            Form::PullRequest
        } else {
            Form::File
        };
        say!("{}", page::markdown(&focus, form).trim_end());
    }
    Ok(())
}

pub fn json(dir: &FocusDir) -> Result<()> {
    let focus = chosen::load(dir)?;
    say!("{}", serde_json::to_string_pretty(&Report::of(&focus))?);
    Ok(())
}

fn diffs(dir: &FocusDir, focus: &Focus) -> Result<Vec<(String, String)>> {
    let Ok((base, last)) = diff::built(focus) else {
        return Ok(vec![]);
    };
    let mut checkout = Checkout::open(&dir.project)?;
    agent::learn_secrets(&mut checkout.env, &checkout.home, &dir.project);
    let (repo, secrets) = (&checkout.repo, checkout.env.secrets());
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
    let steps = focus.stages.iter().flat_map(|stage| {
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
                stage.dir,
                text::count(to.latest.files, "file")
            ),
            show(&from.commit, &to.commit, DIFF_ROOM / steps.len())?,
        ));
    }
    Ok(diffs)
}
