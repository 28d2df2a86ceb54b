//! A project's jobs as the lines of `status`.

use std::path::PathBuf;

use chrono::Utc;
use serde::Serialize;

use super::quota;
use super::status::{StageSummary, Summary};
use super::wording::outcome_in_words;
use crate::text;

/// The number of jobs that are shown. Older ones are only counted.
const SHOWN: usize = 10;

/// A job, as `status --json` has it.
#[derive(Serialize)]
pub struct ListedJob {
    #[serde(flatten)]
    pub summary: Summary,
    pub project: PathBuf,
}

/// Returns the lines that list these jobs. With `all`, each project's jobs come under its path.
pub fn lines(entries: &[ListedJob], all: bool) -> Vec<String> {
    if entries.is_empty() {
        return vec!["There is no focus here yet. Start one with: paircode drive \"topic\"".into()];
    }
    let mut lines = vec![];
    for project in entries.chunk_by(|a, b| a.project == b.project) {
        if all {
            lines.push(format!("{}:", project[0].project.display()));
        }
        let recent = |(index, entry): &(usize, &ListedJob)| {
            index + SHOWN >= project.len() || entry.summary.state.is_live()
        };
        let shown: Vec<_> = project.iter().enumerate().filter(recent).collect();
        if shown.len() < project.len() {
            lines.push(format!(
                "({} earlier; `paircode focus` lists them)",
                project.len() - shown.len()
            ));
        }
        for (index, ListedJob { summary, .. }) in shown {
            lines.push(format!("{}  {}", summary.name, summary.state_and_detail()));
            if !summary.stages.is_empty() {
                lines.push(format!("  {}", stages(summary)));
            }
            lines.push(format!("  {}", summary.totals()));
            // The quota that an earlier job saw is out of date.
            if summary.state.is_live() || index + 1 == project.len() {
                lines.extend(quotas(summary));
            }
        }
    }
    lines
}

fn quotas(summary: &Summary) -> Vec<String> {
    let line = |(agent, left)| Some(format!("  {agent}: {}", quota::left(left, Utc::now())?));
    summary.quota.iter().filter_map(line).collect()
}

pub fn stages(summary: &Summary) -> String {
    let stage = |stage: &StageSummary| {
        let tasks = stage.tasks.map_or(String::new(), |tasks| {
            format!(", {}/{} tasks", tasks.done, tasks.total)
        });
        match (stage.outcome, stage.rounds) {
            (Some(outcome), _) => format!("{} ({}{tasks})", stage.name, outcome_in_words(outcome)),
            (None, 0) => stage.name.to_string(),
            (None, _) => format!("{} (under way{tasks})", stage.name),
        }
    };
    text::list(summary.stages.iter().map(stage), " → ")
}
