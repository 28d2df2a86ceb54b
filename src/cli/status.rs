//! `status`: read from the disk. The daemon is asked only about jobs that should be running.

use anyhow::Result;
use chrono::Utc;
use serde::Serialize;

use super::client::Client;
use super::print;
use crate::engine::State;
use crate::report::status::Summary;
use crate::report::{outcome_in_words, quota};
use crate::store::jobs::{self, JobDir};
use crate::store::{FocusDir, Home, Project, log};
use crate::text;

/// Without `--json`, older focuses are only counted.
const SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub summary: Summary,
    pub project: std::path::PathBuf,
}

pub fn run(json: bool, all: bool) -> Result<()> {
    let entries = gather(&projects(all)?);
    if json {
        #[derive(Serialize)]
        struct Status {
            focuses: Vec<Entry>,
        }
        return print::json(&Status { focuses: entries });
    }
    say!("{}", lines(&entries, all).join("\n"));
    Ok(())
}

/// This project, and with `all` every other that has had a job.
pub fn projects(all: bool) -> Result<Vec<Project>> {
    let here = Project::here()?;
    let mut projects = if all {
        jobs::projects(&Home::find()?)
    } else {
        vec![]
    };
    projects.retain(|project| *project != here);
    projects.push(here);
    Ok(projects)
}

/// Some process is running the job.
pub fn is_claimed(dir: &FocusDir) -> bool {
    let job = || JobDir::of(&Home::find().ok()?, &log::uid(&dir.events())?).ok();
    job().is_some_and(|job| job.is_claimed())
}

pub fn gather(projects: &[Project]) -> Vec<Entry> {
    let daemon = std::cell::LazyCell::new(|| Some(Client::find(&Home::find().ok()?).ok()??.1));
    let entry = |dir: FocusDir| {
        let mut summary = Summary::read(&dir);
        if summary.state.is_live() {
            let job = daemon.as_ref().and_then(|status| status.job(&dir));
            match job.map(|job| &job.stuck) {
                Some(Some(why)) => {
                    (summary.state, summary.detail) = (
                        State::Paused,
                        format!(
                            "cannot write to the disk ({why}); it goes on by itself once it can"
                        ),
                    )
                }
                Some(None) => {}
                None if is_claimed(&dir) => summary.detail += "; in the foreground",
                None => summary.detail += "; no daemon has it, and `paircode resume` carries it on",
            }
        }
        Entry {
            summary,
            project: dir.project.root().into(),
        }
    };
    projects
        .iter()
        .flat_map(Project::focuses)
        .map(entry)
        .collect()
}

pub fn lines(entries: &[Entry], all: bool) -> Vec<String> {
    if entries.is_empty() {
        return vec!["There is no focus here yet. Start one with: paircode drive \"topic\"".into()];
    }
    let mut lines = vec![];
    for project in entries.chunk_by(|a, b| a.project == b.project) {
        if all {
            lines.push(format!("{}:", project[0].project.display()));
        }
        let recent = |(index, entry): &(usize, &Entry)| {
            index + SHOWN >= project.len() || entry.summary.state.is_live()
        };
        let shown: Vec<_> = project.iter().enumerate().filter(recent).collect();
        if shown.len() < project.len() {
            lines.push(format!(
                "({} earlier; `paircode focus` lists them)",
                project.len() - shown.len()
            ));
        }
        for (index, Entry { summary, .. }) in shown {
            lines.push(format!("{}  {}", summary.name, summary.state_and_detail()));
            if !summary.stages.is_empty() {
                lines.push(format!("  {}", stages(summary)));
            }
            lines.push(format!("  {}", summary.totals()));
            // What an earlier job heard is out of date.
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
    let stage = |stage: &crate::report::status::StageSummary| {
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
