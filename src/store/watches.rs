//! What is watched on GitHub for one project. It is kept in the per-user folder, out of an agent's
//! reach. What has been done is not here: that is in the jobs' logs, and on GitHub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::env::{Env, WithheldVariables};
use super::files::{self, Lock};
use super::home::Home;
use super::project::Project;
use crate::engine::{Choices, FocusName, JobUid, Pace, QueueId, Repairs, RepositoryName, Time};

const MOST_BYTES: usize = 32_000_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Watches {
    pub repository: Option<RepositoryName>,
    pub labels: BTreeMap<String, LabelWatch>,
    pub pulls: BTreeMap<JobUid, PullWatch>,
    /// The environment of whoever last asked for a watch, without its secrets.
    pub env: Env,
    pub withheld: WithheldVariables,
    /// No request is made before this time, because of GitHub's rate limit.
    pub limited_until: Option<Time>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LabelWatch {
    pub terms: LabelTerms,
    pub queue: QueueId,
    pub pace: Pace,
    /// Each open issue's pulse, as of its last reading.
    pub issues: BTreeMap<u64, String>,
    /// The jobs whose pull requests are no longer watched.
    pub unwatched: BTreeSet<JobUid>,
    /// The jobs whose issues are closed, or have lost the label.
    pub withdrawn: BTreeSet<JobUid>,
    /// Why each of these issues is not taken.
    pub passed_over: BTreeMap<u64, String>,
    /// Why its looks keep failing, if they do.
    pub problem: Option<String>,
}

/// What the user has asked for a label's tickets.
#[derive(Clone, Serialize, Deserialize)]
pub struct LabelTerms {
    /// Set when the daemon looks. Otherwise only `queue --label` does.
    pub is_standing: bool,
    pub opens_pull_requests: bool,
    pub choices: Choices,
    pub context: Vec<PathBuf>,
    pub base: Option<String>,
    pub at: Option<Time>,
    /// The folder in which the user stood.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PullWatch {
    pub job: FocusName,
    pub is_standing: bool,
    /// The label whose issue the job is for.
    pub label: Option<String>,
    /// What the job and those of its queue may spend together.
    pub budget: Option<f64>,
    pub repairs: Repairs,
    pub pace: Pace,
    /// How the other jobs and the base stood when the branch was last found to fit.
    pub fitted: Option<String>,
}

impl Watches {
    fn path(home: &Home, project: &Project) -> PathBuf {
        home.project(project.root()).join("watches.json")
    }

    pub fn read(home: &Home, project: &Project) -> Result<Self> {
        let path = Self::path(home, project);
        let Some(text) = files::read_text(&path, MOST_BYTES)? else {
            return Ok(Self::default());
        };
        serde_json::from_str(&text).with_context(|| format!("fix or remove {}", path.display()))
    }

    /// Takes the lock under which the watches are changed. Calls `waiting` if a look has to end
    /// first.
    pub fn lock(home: &Home, project: &Project, waiting: impl FnOnce()) -> Result<Lock> {
        let path = Self::path(home, project).with_extension("lock");
        std::fs::create_dir_all(home.project(project.root()))?;
        if let Some(lock) = Lock::try_take(&path)? {
            return Ok(lock);
        }
        waiting();
        Ok(Lock::wait(&path)?)
    }

    pub fn save(&self, home: &Home, project: &Project) -> Result<()> {
        Ok(files::write_synced(
            &Self::path(home, project),
            serde_json::to_vec_pretty(self)?,
        )?)
    }

    /// Ends the watch of a job's pull request, so that its label does not begin that again.
    pub fn end_for(&mut self, job: &JobUid) {
        let label = self.pulls.remove(job).and_then(|it| it.label);
        if let Some(label) = label.and_then(|name| self.labels.get_mut(&name)) {
            label.unwatched.insert(job.clone());
        }
    }

    pub fn is_rate_limited(&self, now: Time) -> bool {
        self.limited_until.is_some_and(|until| until > now)
    }

    /// Returns when the daemon is to look next. `None` if it has nothing to watch.
    pub fn next_look(&self, now: Time) -> Option<Time> {
        let labels = self
            .labels
            .values()
            .filter(|it| it.terms.is_standing)
            .map(|it| &it.pace);
        let pulls = self
            .pulls
            .values()
            .filter(|it| it.is_standing)
            .map(|it| &it.pace);
        let due = labels.chain(pulls).map(|pace| pace.due(now)).min()?;
        Some(due.max(self.limited_until.unwrap_or(due)))
    }
}
