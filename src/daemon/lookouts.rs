//! Keeps the time for each project that watches GitHub. A look is a process of its own, and a
//! client like any other, so that no slow request or hook holds the daemon up.

use std::collections::BTreeMap;
use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

use super::inbox::{Inbox, Message};
use super::process::Process;
use crate::call::processes;
use crate::locked;
use crate::store::env::Env;
use crate::store::watches::Watches;
use crate::store::{Project, jobs};
use crate::text;

/// The wall clock is read this often, since a laptop may have slept.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const AFTER_A_CRASH: Duration = Duration::from_secs(1);
/// A look may run the tests and push, but one that takes this long is stuck.
const LONGEST_LOOK: Duration = Duration::from_secs(3 * 3600);

/// The projects that are watched.
pub struct Lookouts {
    process: Process,
    /// `None` once the daemon is stopping.
    projects: Mutex<Option<BTreeMap<Project, WatchedProject>>>,
}

struct WatchedProject {
    /// The user's environment, with its secrets.
    env: Env,
    inbox: Inbox,
    /// The look that is running.
    pid: Option<u32>,
}

impl Lookouts {
    pub fn new(process: Process) -> Arc<Self> {
        let projects = Mutex::new(Some(BTreeMap::new()));
        Arc::new(Self { process, projects })
    }

    /// Goes on with the watches of an earlier daemon. Their secrets were never written down, but
    /// whoever started this one may have the same.
    pub fn recover(self: &Arc<Self>) {
        for project in jobs::projects(&self.process.home) {
            if let Ok(mut watches) = Watches::read(&self.process.home, &project)
                && watches.next_look(Utc::now()).is_some()
            {
                watches.env.refill(&watches.withheld, &self.process.env);
                self.watch(project, watches.env);
            }
        }
    }

    pub fn watch(self: &Arc<Self>, project: Project, env: Env) {
        let Some(projects) = &mut *locked(&self.projects) else {
            return;
        };
        if let Some(watched) = projects.get_mut(&project) {
            watched.env = env;
            return watched.inbox.wake();
        }
        let (inbox, messages) = Inbox::open();
        // A job may have ended while nobody was watching.
        inbox.wake();
        projects.insert(
            project.clone(),
            WatchedProject {
                env,
                inbox,
                pid: None,
            },
        );
        let lookouts = self.clone();
        std::thread::spawn(move || lookouts.keep_time(&project, &messages));
    }

    /// Has a project looked at now, because one of its jobs has news.
    pub fn wake(&self, project: &Project) {
        self.at(project, |watched| watched.inbox.wake());
    }

    /// Starts no further look, and lets those that are running finish. One of them may be what is
    /// replacing this daemon.
    pub fn hand_over(&self) {
        locked(&self.projects).take();
    }

    /// Ends the looks that are running, which would otherwise start another daemon.
    pub fn quit(&self) {
        let projects = locked(&self.projects).take().unwrap_or_default();
        projects
            .values()
            .filter_map(|watched| watched.pid)
            .for_each(end);
    }

    fn at<T>(&self, project: &Project, act: impl FnOnce(&mut WatchedProject) -> T) -> Option<T> {
        locked(&self.projects).as_mut()?.get_mut(project).map(act)
    }

    fn keep_time(&self, project: &Project, messages: &Receiver<Message>) {
        let mut crashes = 0;
        while let Some(pause) = self.pause(project) {
            let was_woken = messages.recv_timeout(pause.min(LONGEST_SLEEP)).is_ok();
            messages.try_iter().for_each(drop);
            if !was_woken && pause > LONGEST_SLEEP {
                continue;
            }
            let Err(error) = self.look(project) else {
                crashes = 0;
                continue;
            };
            tracing::warn!(project = %project.root().display(), "a look at GitHub failed: {error:#}");
            std::thread::sleep((AFTER_A_CRASH * (1 << crashes)).min(LONGEST_SLEEP));
            crashes = (crashes + 1).min(8);
            self.wake(project);
        }
    }

    /// Returns how long it is until the next look. With none to come, the project is forgotten.
    fn pause(&self, project: &Project) -> Option<Duration> {
        let mut projects = locked(&self.projects);
        let (projects, now) = (projects.as_mut()?, Utc::now());
        let watches = Watches::read(&self.process.home, project)
            .ok()
            .filter(|_| project.dir().is_dir());
        let Some(due) = watches.and_then(|it| it.next_look(now)) else {
            projects.remove(project);
            return None;
        };
        Some((due - now).to_std().unwrap_or_default())
    }

    fn look(&self, project: &Project) -> Result<()> {
        let mut complaints = tempfile::tempfile()?;
        let start = |watched: &mut WatchedProject| {
            let mut command = watched.env.command(&self.process.program);
            command.args(["daemon", "look"]).current_dir(project.root());
            command
                .env("PAIRCODE_HOME", self.process.home.root())
                .env("GIT_TERMINAL_PROMPT", "0");
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(complaints.try_clone()?);
            let child = command.process_group(0).spawn()?;
            watched.pid = Some(child.id());
            anyhow::Ok(child)
        };
        let Some(child) = self.at(project, start).transpose()? else {
            return Ok(());
        };
        let ended = wait(child);
        self.at(project, |watched| watched.pid = None);
        complaints.rewind()?;
        let said = io::read_to_string(complaints)?;
        ended.with_context(|| text::line(text::tail(&said, 500), 500))
    }
}

fn wait(mut child: Child) -> Result<()> {
    let began = Instant::now();
    while child.try_wait()?.is_none() {
        if began.elapsed() > LONGEST_LOOK {
            end(child.id());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    let status = child.wait()?;
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}

/// A look may be killed at any point. The git that it runs gets time to remove its locks.
fn end(look: u32) {
    let _ = signal::kill(Pid::from_raw(look as i32), Signal::SIGKILL);
    processes::signal_group(look, Signal::SIGTERM);
}
