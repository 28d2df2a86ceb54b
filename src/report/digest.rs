//! One page for all of a project's jobs: what can land, what needs a decision, and what failed.

use anyhow::Result;
use serde::Serialize;

use super::cost::Cost;
use super::html;
use super::view::{JobView, heading, markdown};
use crate::engine::{Focus, Standing};
use crate::text::{self, cell};

/// Counts the jobs of each standing, as in `ready to land: 2, needs a decision: 1`.
pub fn counts(standings: impl Iterator<Item = Standing>) -> String {
    let mut standings: Vec<_> = standings.collect();
    standings.sort();
    let count = |same: &[Standing]| format!("{}: {}", heading(same[0]).to_lowercase(), same.len());
    text::list(standings.chunk_by(PartialEq::eq).map(count), ", ")
}

/// The views of a project's jobs. Its fields are those of `report --all --json`.
#[derive(Serialize)]
pub struct Digest {
    pub project: String,
    pub summary: String,
    /// In the order of their standings, and then oldest first.
    pub jobs: Vec<JobView>,
}

impl Digest {
    pub fn of<'a>(project: &str, jobs: impl IntoIterator<Item = (&'a Focus, JobView)>) -> Self {
        let (focuses, mut jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        jobs.sort_by_key(|job| job.standing);
        let calls = || focuses.iter().flat_map(|focus| focus.calls());
        let summary = match jobs.len() {
            0 => "There is no job to show.".into(),
            all => format!(
                "{} ({}). {}; cost {}.",
                text::count(all, "job"),
                counts(jobs.iter().map(|job| job.standing)),
                text::count(calls().count(), "call"),
                Cost::of(calls())
            ),
        };
        Self {
            project: text::line(project, 80),
            summary,
            jobs,
        }
    }

    pub fn html(&self) -> Result<String> {
        html::fill(include_str!("digest.html"), &serde_json::to_value(self)?)
    }

    pub fn markdown(&self) -> String {
        let mut page = format!("# {}\n\n{}\n", cell(&self.project, 80), self.summary);
        for group in self.jobs.chunk_by(|a, b| a.standing == b.standing) {
            page += &format!("\n## {}\n", group[0].heading);
            for job in group {
                page += &format!(
                    "\n### {}: {} ({})\n\n",
                    job.name,
                    cell(&job.title, 100),
                    job.status
                );
                page.extend(
                    job.account
                        .iter()
                        .map(|it| markdown::item(&it.labelled(), it)),
                );
                page += &format!("- {}\n", job.figures);
                page.extend(job.next.iter().map(|it| format!("- Next: `{it}`\n")));
            }
        }
        page
    }
}
