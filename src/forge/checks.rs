//! Reads a commit's CI results: its check runs, and the older kind, commit statuses.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::job_log;
use super::remark::cleaned;
use super::repository::Repository;
use crate::engine::{CiCheck, CiState, CommitId};
use crate::text;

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

/// Returns the commit's checks. GitHub gives only the latest run of each in its suite, and the
/// latest status of each context.
pub fn of_commit(repository: &Repository, commit: &CommitId) -> Result<Vec<CiCheck>> {
    let failed = "cannot read the pull request's checks";
    let runs: Vec<WorkflowRuns> = repository
        .pages(&format!("commits/{commit}/check-runs"), &[])
        .context(failed)?;
    let statuses: Vec<CommitStatuses> = repository
        .pages(&format!("commits/{commit}/status"), &[])
        .context(failed)?;
    let runs = runs.into_iter().flat_map(|page| page.check_runs);
    let statuses = statuses.into_iter().flat_map(|page| page.statuses);
    Ok(runs.map(of_run).chain(statuses.map(of_status)).collect())
}

/// Returns what a check says of its failure, and the end of its log.
pub fn account_of(repository: &Repository, check: &CiCheck) -> Result<String> {
    let log = check
        .actions_job
        .map(|job| job_log::read(repository, job))
        .transpose()?
        .flatten();
    let room = if log.is_some() { 500 } else { job_log::ROOM };
    Ok(paragraphs([
        Some(text::head(&check.report, room).into()),
        log,
    ]))
}

fn of_run(run: WorkflowRun) -> CiCheck {
    let state = match run.conclusion.as_deref() {
        None => CiState::Pending,
        Some("success" | "neutral" | "skipped" | "stale") => CiState::Passed,
        Some("cancelled") => CiState::Cancelled,
        Some("action_required") => CiState::NeedsAPerson,
        Some(_) => CiState::Failed,
    };
    let is_of_actions = run.app.and_then(|app| app.slug).as_deref() == Some("github-actions");
    let output = run.output.unwrap_or_default();
    CiCheck {
        key: format!("check:{}", run.id),
        name: text::line(&run.name, 100),
        state,
        report: paragraphs([run.html_url, output.title, output.summary, output.text]),
        // A job of Actions has the same id as its check run.
        actions_job: is_of_actions.then_some(run.id),
    }
}

fn of_status(status: CommitStatus) -> CiCheck {
    let state = match status.state.as_str() {
        "pending" => CiState::Pending,
        "success" => CiState::Passed,
        _ => CiState::Failed,
    };
    CiCheck {
        key: format!("status:{}", status.id),
        name: text::line(&status.context, 100),
        state,
        report: paragraphs([status.description, status.target_url]),
        actions_job: None,
    }
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let given = parts.into_iter().flatten().filter(|part| !part.is_empty());
    cleaned(&text::list(given, "\n\n"))
}
