//! What the live page shows: the jobs, who is working on what, the journey and the quotas.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::Utc;
use serde::Serialize;

use super::list::{self, ListDepth, ListScope};
use super::session::Session;
use super::shared::survey::Survey;
use super::show::{self, ShownJob};
use super::{follow, journey};
use crate::engine::{AgentId, Circumstance, Focus, FocusName, Quota};
use crate::report::digest::Digest;
use crate::report::{clock, quota};
use crate::store::FocusDir;
use crate::text;

const JOURNEY_LINES: usize = 40;

/// The project at one moment.
#[derive(Serialize)]
pub struct LiveProject {
    pub digest: Digest,
    /// How many jobs are not in the digest, since they are settled.
    pub settled: usize,
    /// For each job that is running, what its agents are doing.
    pub activities: BTreeMap<FocusName, Vec<String>>,
    /// The latest lines of JOURNEY.md, newest first.
    pub journey: Vec<String>,
    pub quotas: Vec<QuotaLeft>,
}

/// What is left of one limit of an agent's account.
#[derive(Serialize)]
pub struct QuotaLeft {
    agent: AgentId,
    limit: String,
    percent: u32,
    until: String,
}

pub fn project(session: &Session, scope: ListScope) -> Result<LiveProject> {
    LiveProject::of(session, &mut Survey::take(session)?, scope, None)
}

/// Returns one job, and the project with only that job's journey.
pub fn job(session: &Session, dir: &FocusDir) -> Result<(ShownJob, LiveProject)> {
    let mut survey = Survey::take(session)?;
    let index = survey.index_of(dir)?;
    let project = LiveProject::of(session, &mut survey, ListScope::Open, Some(dir))?;
    Ok((show::of(&mut survey, index)?, project))
}

/// Returns a value that changes whenever a job does. It reads no log, so it can be asked often.
pub fn pulse(session: &Session) -> Result<(usize, u64)> {
    let dirs = session.project()?.focuses();
    let logs = dirs.iter().filter_map(|dir| dir.events().metadata().ok());
    Ok((dirs.len(), logs.map(|it| it.len()).sum()))
}

impl LiveProject {
    fn of(
        session: &Session,
        survey: &mut Survey,
        scope: ListScope,
        only: Option<&FocusDir>,
    ) -> Result<Self> {
        let digest = list::of(survey, scope, ListDepth::Status)?;
        let mut activities = BTreeMap::new();
        for (job, facts) in survey.jobs.iter().zip(&survey.facts) {
            if job.state().is_live() && facts.circumstance != Circumstance::CutOff {
                activities.insert(job.brief().name.clone(), follow::activities(session, job));
            }
        }
        Ok(Self {
            settled: survey.jobs.len() - digest.jobs.len(),
            journey: journey::latest(&survey.project, only, JOURNEY_LINES),
            quotas: quotas(&survey.jobs),
            digest,
            activities,
        })
    }
}

/// Returns what the latest calls of these jobs were told of each agent's limits.
fn quotas(jobs: &[Focus]) -> Vec<QuotaLeft> {
    let now = Utc::now();
    let mut calls: Vec<_> = jobs.iter().flat_map(Focus::calls).collect();
    calls.sort_by_key(|call| call.ended().unwrap_or(call.started()));
    let known: BTreeMap<AgentId, Quota> = quota::by_agent(calls);
    let mut all = vec![];
    for (agent, quota) in known {
        all.extend(quota.windows_at(now).map(|window| QuotaLeft {
            agent: agent.clone(),
            limit: text::line(&window.name, 40),
            percent: window.left_percent().round() as u32,
            until: clock(window.resets_at, now),
        }));
    }
    all
}
