//! The jobs that are loaded, and what they must know of each other.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::job::Message;
use super::protocol::{Address, JobStatus};
use crate::locked;
use crate::store::FocusDir;
use crate::store::env::Env;

pub struct Entry {
    pub dir: FocusDir,
    pub inbox: Sender<Message>,
    pub env: Env,
    pub stuck: Option<String>,
    /// Its alpha can write to the project at this moment.
    pub writing: bool,
    /// Its place in the line for the project's tree.
    pub place: Option<u64>,
}

#[derive(Default)]
pub struct Registry {
    /// By uid.
    jobs: Mutex<BTreeMap<String, Entry>>,
    /// Held while a job is loaded or retired, so that no message goes to one that is leaving.
    pub door: Mutex<()>,
    used: AtomicBool,
}

impl Registry {
    pub fn add(&self, uid: &str, entry: Entry) {
        self.used.store(true, Ordering::Relaxed);
        locked(&self.jobs).insert(uid.into(), entry);
    }

    pub fn has_been_used(&self) -> bool {
        self.used.load(Ordering::Relaxed)
    }

    pub fn remove(&self, uid: &str) {
        let gone = locked(&self.jobs).remove(uid);
        gone.iter().for_each(|entry| self.wake_project(entry.dir.project.root()));
    }

    pub fn with<T>(&self, uid: &str, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        locked(&self.jobs).get_mut(uid).map(change)
    }

    pub fn uid_at(&self, dir: &FocusDir) -> Option<String> {
        locked(&self.jobs).iter().find(|(_, entry)| entry.dir == *dir).map(|(uid, _)| uid.clone())
    }

    /// Has every job look at the disk whose project holds `path`.
    pub fn wake_project(&self, path: &Path) {
        let jobs = locked(&self.jobs);
        jobs.values()
            .filter(|entry| path.starts_with(entry.dir.project.root()))
            .for_each(|entry| drop(entry.inbox.send(Message::Look)));
    }

    pub fn count_in(&self, dir: &FocusDir, test: impl Fn(&Entry) -> bool) -> usize {
        locked(&self.jobs).values().filter(|entry| entry.dir.project == dir.project && test(entry)).count()
    }

    /// Joins or leaves the line for the project's tree, and returns the focus that is first if it is another.
    pub fn line_up(&self, uid: &str, wants: bool) -> Option<String> {
        let mut jobs = locked(&self.jobs);
        let next = jobs.values().filter_map(|entry| entry.place).max().map_or(0, |last| last + 1);
        let entry = jobs.get_mut(uid)?;
        let project = entry.dir.project.clone();
        if !wants {
            entry.place.take()?;
            drop(jobs);
            self.wake_project(project.root());
            return None;
        }
        let place = *entry.place.get_or_insert(next);
        let ahead = jobs
            .values()
            .filter(|entry| entry.dir.project == project && entry.place.is_some_and(|other| other < place));
        ahead.min_by_key(|entry| entry.place).map(|entry| entry.dir.name.clone())
    }

    pub fn status(&self) -> Vec<JobStatus> {
        let status = |entry: &Entry| JobStatus {
            project: entry.dir.project.root().into(),
            focus: entry.dir.name.clone(),
            stuck: entry.stuck.clone(),
        };
        locked(&self.jobs).values().map(status).collect()
    }

    pub fn addresses(&self) -> Vec<Address> {
        let address = |entry: &Entry| Address {
            project: entry.dir.project.root().into(),
            focus: entry.dir.name.clone(),
            env: entry.env.clone(),
        };
        locked(&self.jobs).values().map(address).collect()
    }

    /// Lets each job finish the step that it is on. One that does not loses nothing either.
    pub fn quit(&self) {
        locked(&self.jobs).values().for_each(|entry| drop(entry.inbox.send(Message::Quit)));
        (0..200)
            .take_while(|_| !locked(&self.jobs).is_empty())
            .for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    }
}
