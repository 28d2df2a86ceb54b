//! Reads a commit's CI results: its check runs, and the older kind, commit statuses.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::feedback::{Complaint, PullFeedback, TITLE_LENGTH, cleaned};
use super::job_log;
use super::repository::Repository;
use crate::text;

/// The conclusions that count as a failure: those of `gh pr checks`, and a workflow that could not
/// start. A cancelled run does not count, since one failure cancels the rest of its matrix.
const FAILING: &[&str] = &["failure", "timed_out", "action_required", "startup_failure"];

#[derive(Deserialize)]
struct WorkflowRuns {
    check_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: String,
    /// How the run ended. `None` until it is complete.
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<CheckOutput>,
    app: Option<App>,
}

#[derive(Default, Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CommitStatuses {
    statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
struct CommitStatus {
    id: u64,
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

/// Returns the commit's failing checks, and counts the pending ones. GitHub gives only the latest
/// run of each check, and the latest status of each context.
pub fn of_commit(repository: &Repository, commit: &str) -> Result<PullFeedback> {
    let failed = "cannot read the pull request's checks";
    let runs: Vec<WorkflowRuns> = repository
        .pages(&format!("commits/{commit}/check-runs"), &[])
        .context(failed)?;
    let statuses: Vec<CommitStatuses> = repository
        .pages(&format!("commits/{commit}/status"), &[])
        .context(failed)?;
    let mut feedback = PullFeedback::default();
    for run in runs.into_iter().flat_map(|page| page.check_runs) {
        match run.conclusion.as_deref() {
            None => feedback.pending_checks += 1,
            Some(conclusion) if FAILING.contains(&conclusion) => {
                feedback.complaints.push(failed_run(repository, run)?);
            }
            Some(_) => {}
        }
    }
    for status in statuses.into_iter().flat_map(|page| page.statuses) {
        match status.state.as_str() {
            "pending" => feedback.pending_checks += 1,
            "failure" | "error" => feedback.complaints.push(failed_status(status)),
            _ => {}
        }
    }
    Ok(feedback)
}

fn failed_run(repository: &Repository, run: WorkflowRun) -> Result<Complaint> {
    let app = run.app.and_then(|app| app.slug);
    let log = match app.as_deref() {
        // A GitHub Actions job has the same id as its check run.
        Some("github-actions") => job_log::read(repository, run.id)?,
        _ => None,
    };
    let report = run.output.unwrap_or_default();
    let summary = paragraphs([report.title, report.summary, report.text]);
    let room = if log.is_some() { 500 } else { job_log::ROOM };
    let summary = text::head(&summary, room).to_owned();
    let detail = paragraphs([Some(summary), run.html_url, log]);
    Ok(complaint(format!("check:{}", run.id), &run.name, detail))
}

fn failed_status(status: CommitStatus) -> Complaint {
    let detail = paragraphs([status.description, status.target_url]);
    complaint(format!("status:{}", status.id), &status.context, detail)
}

fn complaint(key: String, name: &str, detail: String) -> Complaint {
    let name = text::line(name, TITLE_LENGTH - 20);
    Complaint {
        key,
        title: format!("The check \"{name}\" fails"),
        detail,
        place: String::new(),
    }
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let given = parts.into_iter().flatten().filter(|part| !part.is_empty());
    cleaned(&text::list(given, "\n\n"))
}
