//! Each unfinished job's folder in the per-user folder, and the list of projects that have had a
//! job.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::env::{Env, WithheldVariables};
use super::files::{self, Lock};
use super::home::Home;
use super::project::{FocusDir, Project};
use crate::engine::{CallId, CheckId, FocusName, JobUid, Time};

/// What a new daemon needs to pick a job up.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResumeRecord {
    pub v: u32,
    pub project: PathBuf,
    pub focus: FocusName,
    /// Set when the job was running, not stopped, when it was last seen.
    pub active: bool,
    /// The time at which the job began to wait in line for the project's tree.
    pub since: Time,
    /// The set of the project's sandboxes that the job uses. Only format 1 stores it here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
    pub env: Env,
    pub withheld: WithheldVariables,
}

impl ResumeRecord {
    pub fn dir(&self) -> anyhow::Result<FocusDir> {
        Project::at(self.project.clone()).folder_of(&self.focus)
    }
}

/// One job's folder inside the per-user folder.
#[derive(Clone, Debug)]
pub struct JobDir(PathBuf);

impl JobDir {
    pub fn of(home: &Home, uid: &JobUid) -> anyhow::Result<Self> {
        let uid = uid.as_str();
        anyhow::ensure!(
            !uid.is_empty() && uid.chars().all(|c| c.is_ascii_hexdigit()),
            "the log's uid is damaged"
        );
        Ok(Self(home.jobs().join(uid)))
    }

    pub fn at(folder: &Path) -> Self {
        Self(folder.into())
    }

    pub fn all(home: &Home) -> Vec<(JobDir, ResumeRecord)> {
        let dirs = files::names(&home.jobs())
            .into_iter()
            .filter_map(|uid| Self::of(home, &uid.as_str().into()).ok());
        let mut jobs: Vec<_> = dirs
            .filter_map(|dir| dir.resume_record().map(|record| (dir, record)))
            .collect();
        jobs.sort_by_key(|(_, record)| record.since);
        jobs
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn resume_record(&self) -> Option<ResumeRecord> {
        files::read_json(&self.0.join("job.json"))
    }

    pub fn save(&self, record: &ResumeRecord) -> io::Result<()> {
        files::write_synced(&self.0.join("job.json"), serde_json::to_vec(record)?)
    }

    /// Takes the lock that lets one process run the job. Returns `None` if another process has it.
    pub fn claim(&self) -> io::Result<Option<Lock>> {
        std::fs::create_dir_all(&self.0)?;
        Lock::try_take(&self.0.join("running.lock"))
    }

    pub fn is_claimed(&self) -> bool {
        self.0.is_dir() && Lock::try_take(&self.0.join("running.lock")).is_ok_and(|it| it.is_none())
    }

    pub fn events(&self) -> PathBuf {
        self.0.join("events.jsonl")
    }

    /// The file that says which set of the project's sandboxes the job has taken.
    pub fn lane(&self) -> PathBuf {
        self.0.join("lane.json")
    }

    /// The file that says that the job uses the copies in which tickets are sized.
    pub fn sizing_mark(&self) -> PathBuf {
        self.0.join("sizing")
    }

    /// The copy that a job with no branch works in. It is alone in its folder, which leaves room
    /// for links to the folders beside the checkout.
    pub fn copy(&self) -> PathBuf {
        self.0.join("work").join("copy")
    }

    /// The file with hashes of the user's files that no checkpoint holds.
    pub fn private(&self) -> PathBuf {
        self.0.join("private.json")
    }

    /// The folder for the index through which the job reads the user's checkout.
    pub fn checkout(&self) -> PathBuf {
        self.0.join("checkout")
    }

    pub fn set_up(&self, copy: &str) -> PathBuf {
        self.0.join(format!("set-up-{copy}"))
    }

    /// The folder for copies of the `--context` files.
    pub fn attachments(&self) -> PathBuf {
        self.0.join("attachments")
    }

    /// The file with the project's instructions and deny rules as they were at the base.
    pub fn rules(&self) -> PathBuf {
        self.0.join("rules.json")
    }

    pub fn call(&self, id: CallId) -> PathBuf {
        self.0.join(format!("call-{}", id.0))
    }

    /// The folder that holds each agent's temporary folder. A CLI may tell its model that path, so
    /// a new path for every call would stop the vendor from caching the prompt.
    pub fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// An agent's scratch folder for one stage. `stage` is the name of the stage's folder.
    pub fn scratch(&self, stage: &str, agent: &str) -> PathBuf {
        self.0.join("scratch").join(stage).join(agent)
    }

    pub fn check(&self, id: CheckId) -> PathBuf {
        self.0.join(format!("check-{}", id.0))
    }
}

pub fn remember(home: &Home, project: &Project) -> io::Result<()> {
    let path = home.project(project.root()).join("root.json");
    if path.exists() {
        Ok(())
    } else {
        files::write_json(&path, &project.root())
    }
}

/// Returns every project that has had a job and is still in the same place.
pub fn projects(home: &Home) -> Vec<Project> {
    let roots = files::names(&home.projects())
        .into_iter()
        .filter_map(|key| files::read_json(&home.projects().join(key).join("root.json")));
    let mut projects: Vec<_> = roots
        .map(Project::at)
        .filter(|project| project.dir().is_dir())
        .collect();
    projects.sort();
    projects
}

/// Returns whether any process is running the job in this folder.
pub fn is_running(home: &Home, dir: &FocusDir) -> bool {
    let job = super::log::uid(&dir.events()).and_then(|uid| JobDir::of(home, &uid).ok());
    job.is_some_and(|job| job.is_claimed())
}
