//! The description of a pull request: the job's report, between two markers.

use super::job::LandingJob;
use crate::forge::inert;
use crate::report::page::{self, Form};
use crate::text;

const BEGIN: &str = "<!-- paircode: what is between these marks is replaced on each push -->";
const END: &str = "<!-- paircode: end -->";
/// The most bytes of the report to include. GitHub allows 65,536 characters, and people add their
/// own text.
const LIMIT: usize = 50_000;

pub fn of(job: &LandingJob) -> String {
    let checkout = job.checkout;
    let mut report = page::markdown(&job.focus, Form::PullRequest);
    let worktree = job
        .focus
        .brief()
        .worktree
        .iter()
        .map(|it| it.path.as_path());
    for folder in worktree.chain([checkout.project.root()]) {
        report = report.replace(&*folder.to_string_lossy(), ".");
    }
    if let Some(home) = checkout.env.get("HOME").filter(|home| home.len() > 1) {
        report = report.replace(&format!("{home}/"), "~/");
    }
    let report = checkout.env.secrets().redact(&report);
    let issue = job.focus.brief().issue.as_ref();
    let closes = issue.map_or(String::new(), |it| format!("Closes #{}.\n\n", it.number));
    format!(
        "{BEGIN}\n{closes}{}\n{END}",
        inert(text::head(report.trim_end(), LIMIT))
    )
}

/// Replaces the marked part of an old description with `ours`, and keeps the text around it. A
/// description without the markers is returned unchanged.
pub fn renewed(old: &str, ours: &str) -> String {
    let parts = old
        .split_once(BEGIN)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    match parts {
        Some((before, after)) => format!("{before}{ours}{after}"),
        None => old.into(),
    }
}
