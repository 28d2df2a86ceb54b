//! `watch`: the jobs of all projects, kept up to date by reading only what their logs have added.

use std::collections::BTreeMap;

use anyhow::Result;

use super::session::Session;
use super::{follow, status};
use crate::engine::{Fate, Finding, Focus};
use crate::report::status::Summary;
use crate::store::FocusDir;
use crate::store::log::{LogRecord, Replay};
use crate::{report, text};

/// How many of each project's latest jobs are listed even if they have ended.
const ENDED_SHOWN: usize = 5;
const LINES_KEPT: usize = 100;

/// Follows the logs of jobs, and remembers how far each has been read.
#[derive(Default)]
pub struct JobMonitor {
    followed: BTreeMap<FocusDir, Followed>,
}

/// One job in the list that `watch` shows.
pub struct WatchedJob {
    pub dir: FocusDir,
    pub summary: Summary,
}

/// What one job is doing, as lines of text.
#[derive(Default)]
pub struct JobDetail {
    pub agents: Vec<String>,
    pub findings: Vec<String>,
    pub journey: Vec<String>,
}

#[derive(Default)]
struct Followed {
    replay: Replay,
    lines: Vec<String>,
}

impl JobMonitor {
    /// Lists the live jobs, and then the latest of each project that have ended.
    pub fn scan(&mut self, session: &Session) -> Result<Vec<WatchedJob>> {
        let mut jobs = vec![];
        for project in status::projects(session, true)? {
            for (age, dir) in project.focuses().into_iter().rev().enumerate() {
                let followed = self.followed.get_mut(&dir);
                let focus = followed.and_then(|followed| followed.update(&dir));
                let summary = focus.map_or_else(|| Summary::read(&dir), Summary::of);
                if summary.state.is_live() {
                    self.followed.entry(dir.clone()).or_default();
                }
                if summary.state.is_live() || age < ENDED_SHOWN {
                    jobs.push(WatchedJob { dir, summary });
                }
            }
        }
        jobs.sort_by_key(|job| !job.summary.state.is_live());
        Ok(jobs)
    }

    /// Brings the job's summary up to date, and returns its detail.
    pub fn refresh(&mut self, session: &Session, job: &mut WatchedJob) -> JobDetail {
        let followed = self.followed.entry(job.dir.clone()).or_default();
        let Some(focus) = followed.update(&job.dir) else {
            return JobDetail::default();
        };
        job.summary = Summary::of(focus);
        let mut agents = follow::activities(session, focus);
        for (agent, availability) in focus.availabilities() {
            let out = availability.out.iter();
            agents.extend(out.map(|out| format!("{agent} · sitting out · {}", out.why)));
        }
        let disputed = focus.ledger().with_fate(Fate::Disputed);
        let unsettled = disputed.chain(focus.ledger().with_fate(Fate::Open));
        JobDetail {
            agents,
            findings: unsettled.map(finding_line).collect(),
            journey: followed.lines.clone(),
        }
    }
}

fn finding_line(finding: &Finding) -> String {
    let words = text::unescaped(&report::finding(finding));
    format!("{} {words}", finding.fate())
}

impl Followed {
    fn update(&mut self, dir: &FocusDir) -> Option<&Focus> {
        let keep_lines = |_: &Focus, record: &LogRecord| {
            let items = record.told.iter().filter_map(|it| it.strip_prefix("- "));
            self.lines.extend(items.map(text::unescaped));
            let surplus = self.lines.len().saturating_sub(LINES_KEPT);
            self.lines.drain(..surplus);
        };
        self.replay.read(&dir.events(), keep_lines).ok()?;
        self.replay.focus.as_ref()
    }
}
