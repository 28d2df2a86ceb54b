//! The jobs that are loaded, and what they must know of each other.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use super::inbox::{Inbox, Message};
use super::protocol::{Address, JobStatus};
use crate::engine::{Focus, FocusName, JobUid, StartSpec};
use crate::locked;
use crate::store::env::Env;
use crate::store::{FocusDir, Project, concealed};

struct LoadedJob {
    dir: FocusDir,
    inbox: Inbox,
    env: Env,
    stuck: Option<String>,
    /// The job's place in the line for the project's tree.
    place: Option<u64>,
    /// The job's start conditions, while it waits for its turn. Meanwhile, the only other job that
    /// concerns it is the one that it comes after.
    start: Option<StartSpec>,
}

/// The jobs that the daemon has loaded.
#[derive(Default)]
pub struct Registry {
    /// The loaded jobs, by uid.
    jobs: Mutex<BTreeMap<JobUid, LoadedJob>>,
    /// The secrets in the test commands of jobs that have left and may be continued, by uid. They
    /// are never written to disk.
    verify_secrets: Mutex<BTreeMap<JobUid, Env>>,
    /// Held during the loading or retiring of a job, so that no message goes to one that is
    /// leaving.
    pub loading: Mutex<()>,
}

impl Registry {
    pub fn add(&self, uid: &JobUid, dir: FocusDir, inbox: Inbox, env: Env) {
        let entry = LoadedJob {
            dir,
            inbox,
            env,
            stuck: None,
            place: None,
            start: None,
        };
        locked(&self.jobs).insert(uid.clone(), entry);
    }

    pub fn remove(&self, uid: &JobUid) {
        let Some(gone) = locked(&self.jobs).remove(uid) else {
            return;
        };
        let secrets = concealed::kept(&gone.env);
        if !secrets.0.is_empty() {
            locked(&self.verify_secrets).insert(uid.clone(), secrets);
        }
        for entry in locked(&self.jobs).values() {
            let follows_it = |start: &StartSpec| start.after.as_ref() == Some(&gone.dir.name);
            if entry.dir.project == gone.dir.project && entry.start.as_ref().is_none_or(follows_it)
            {
                entry.inbox.wake();
            }
        }
    }

    pub fn verify_secrets(&self, uid: &JobUid) -> Env {
        locked(&self.verify_secrets)
            .get(uid)
            .cloned()
            .unwrap_or_default()
    }

    pub fn uid_at(&self, dir: &FocusDir) -> Option<JobUid> {
        locked(&self.jobs)
            .iter()
            .find(|(_, entry)| entry.dir == *dir)
            .map(|(uid, _)| uid.clone())
    }

    pub fn dir_of(&self, uid: &JobUid) -> Option<FocusDir> {
        locked(&self.jobs).get(uid).map(|entry| entry.dir.clone())
    }

    pub fn send(&self, uid: &JobUid, message: Message) {
        if let Some(entry) = locked(&self.jobs).get(uid) {
            entry.inbox.send(message);
        }
    }

    pub fn set_env(&self, uid: &JobUid, env: Env) {
        if let Some(entry) = locked(&self.jobs).get_mut(uid) {
            entry.env = env;
        }
    }

    /// Records whether a job waits for its turn, and why it cannot write if it cannot.
    pub fn publish(&self, focus: &Focus, stuck: Option<&str>) {
        let mut jobs = locked(&self.jobs);
        let Some(entry) = jobs.get_mut(&focus.brief().uid) else {
            return;
        };
        entry.stuck = stuck.map(String::from);
        entry.start = focus.brief().start.clone().filter(|_| focus.awaits_turn());
    }

    /// Wakes the jobs of the project that contains `path`. If the path is in a focus's folder, only
    /// that job is woken.
    pub fn wake_project(&self, path: &Path) {
        for entry in locked(&self.jobs).values() {
            let project = &entry.dir.project;
            let owner = project.focus_holding(path);
            if path.starts_with(project.root()) && owner.is_none_or(|owner| owner == entry.dir) {
                entry.inbox.wake();
            }
        }
    }

    pub fn count_in(&self, project: &Project) -> usize {
        locked(&self.jobs)
            .values()
            .filter(|entry| entry.dir.project == *project)
            .count()
    }

    /// Joins or leaves the line for the project's tree. Returns the first focus in the line, if
    /// that is not this one.
    pub fn line_up(&self, focus: &Focus) -> Option<FocusName> {
        let mut jobs = locked(&self.jobs);
        let next = jobs
            .values()
            .filter_map(|entry| entry.place)
            .max()
            .map_or(0, |last| last + 1);
        let entry = jobs.get_mut(&focus.brief().uid)?;
        let project = entry.dir.project.clone();
        if !focus.needs_checkout() {
            entry.place.take()?;
            drop(jobs);
            self.wake_project(project.root());
            return None;
        }
        let place = *entry.place.get_or_insert(next);
        let is_ahead = |entry: &&LoadedJob| {
            entry.dir.project == project && entry.place.is_some_and(|other| other < place)
        };
        jobs.values()
            .filter(is_ahead)
            .min_by_key(|entry| entry.place)
            .map(|entry| entry.dir.name.clone())
    }

    pub fn status(&self) -> Vec<JobStatus> {
        let status = |entry: &LoadedJob| JobStatus {
            project: entry.dir.project.root().into(),
            focus: entry.dir.name.clone(),
            stuck: entry.stuck.clone(),
        };
        locked(&self.jobs).values().map(status).collect()
    }

    pub fn addresses(&self) -> Vec<Address> {
        let address = |entry: &LoadedJob| Address {
            project: entry.dir.project.root().into(),
            focus: entry.dir.name.clone(),
            env: entry.env.clone(),
        };
        locked(&self.jobs).values().map(address).collect()
    }

    /// Tells every job to quit, and waits briefly for each to finish its current step. A job that
    /// takes longer loses nothing.
    pub fn quit(&self) {
        for entry in locked(&self.jobs).values() {
            entry.inbox.send(Message::Quit);
        }
        for _ in 0..200 {
            if locked(&self.jobs).is_empty() {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
