//! Brings a job into the daemon: on a client's command, or unasked after a crash, a reboot or an
//! upgrade.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::Utc;

use super::context::JobContext;
use super::inbox::{CommandResult, Message};
use super::job::{Job, Journal};
use super::protocol::{Address, JobCommand};
use super::shared::Daemon;
use super::upgrade;
use crate::engine::{Delay, Event, Focus, JobUid};
use crate::locked;
use crate::store::env::Env;
use crate::store::files::{self, Lock};
use crate::store::jobs::{self, JobDir, ResumeRecord};
use crate::store::log::{self, Replay, Writer};
use crate::store::{FocusDir, Home, Project};

/// Resumes every job that was running when the last daemon ended.
pub fn recover(daemon: &Arc<Daemon>) {
    let _loading = locked(&daemon.registry.loading);
    let mut loaded = vec![];
    for (job_dir, record) in JobDir::all(&daemon.home) {
        if !record.active || !record.project.is_dir() {
            continue;
        }
        let name = record.focus.clone();
        match recover_one(daemon, &job_dir, record) {
            Ok(job) => loaded.push(job),
            Err(error) => tracing::error!("cannot resume {name}: {error:#}"),
        }
    }
    // The job that had the project's tree keeps it.
    loaded.sort_by_key(|job| matches!(job.focus().delay(), Some(Delay::Queue(_))));
    for job in &loaded {
        daemon.registry.line_up(job.focus());
    }
    loaded.into_iter().for_each(Job::start);
}

fn recover_one(daemon: &Arc<Daemon>, job_dir: &JobDir, record: ResumeRecord) -> Result<Job> {
    // Secrets were never written down, but whoever started this daemon may have the same ones.
    let mut env = record.env.clone();
    env.refill(&record.withheld, &daemon.env);
    let dir = record.dir()?;
    let stored = read_log(job_dir, &dir, Some(&record))?;
    assemble(daemon, dir, stored, record, env)
}

/// Hands a command to its job, and waits for the answer.
pub fn command(daemon: &Arc<Daemon>, to: Address, command: JobCommand) -> CommandResult {
    let dir = Project::at(to.project.clone()).folder_of(&to.focus)?;
    let uid = daemon
        .registry
        .uid_at(&dir)
        .or_else(|| log::uid(&dir.events()));
    let uid = uid.with_context(|| {
        format!(
            "no job has run {}; `paircode drive --continue` starts one",
            dir.name
        )
    })?;
    let elsewhere = || daemon.registry.dir_of(&uid).filter(|loaded| *loaded != dir);
    // After a move, the job at the old place needs a moment to notice.
    for _ in 0..150 {
        if elsewhere().is_none_or(|old| old.project.root().is_dir()) {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let (client, answer) = mpsc::channel();
    {
        let _loading = locked(&daemon.registry.loading);
        if let Some(other) = elsewhere() {
            let root = other.project.root().display();
            bail!("this is a copy of a focus that is running in {root}; stop it there first");
        }
        let mut loaded = None;
        if daemon.registry.dir_of(&uid).is_none() {
            loaded = Some(load(daemon, &uid, dir, to.env.clone())?);
        }
        daemon
            .registry
            .send(&uid, Message::Command(to, command, client));
        loaded.into_iter().for_each(Job::start);
    }
    answer
        .recv()
        .context("the job left the daemon before it could answer; try again")?
}

fn load(daemon: &Arc<Daemon>, uid: &JobUid, dir: FocusDir, mut env: Env) -> Result<Job> {
    let home = &daemon.home;
    let job_dir = JobDir::of(home, uid)?;
    let before = job_dir.resume_record();
    if let Some(record) = &before
        && !record.project.exists()
    {
        follow_move(home, &record.project, &dir.project);
    }
    let stored = read_log(&job_dir, &dir, before.as_ref())?;
    env.0.extend(daemon.registry.verify_secrets(uid).0);
    let running = before.filter(|record| record.active);
    let (lane, since) = running.map_or((None, Utc::now()), |it| (it.lane, it.since));
    let (storable, withheld) = env.storable();
    let project = dir.project.clone();
    let record = ResumeRecord {
        v: log::FORMAT,
        project: project.root().into(),
        focus: dir.name.clone(),
        active: true,
        since,
        lane,
        env: storable,
        withheld,
    };
    let job = assemble(daemon, dir, stored, record.clone(), env)?;
    job_dir.save(&record)?;
    jobs::remember(home, &project)?;
    Ok(job)
}

/// A job's log, as it was read.
struct StoredLog {
    focus: Focus,
    length: u64,
    /// Set if the job was running when it was last seen.
    was_active: bool,
}

fn read_log(job: &JobDir, dir: &FocusDir, record: Option<&ResumeRecord>) -> Result<StoredLog> {
    let was_active = record.is_some_and(|record| record.active);
    // Unless the job was running here, prefer the project's log if it is longer: the job may have
    // continued elsewhere.
    let length = |path| fs::metadata(path).map_or(0, |meta| meta.len());
    if length(job.events()) == 0 || !was_active && length(dir.events()) > length(job.events()) {
        files::write_synced(&job.events(), fs::read(dir.inside("events.jsonl")?)?)?;
    }
    let mut replay = Replay::default();
    let read = replay.read(&job.events(), |_, _| {});
    if read.is_err() && !was_active {
        // Report the damage in the project's log, which the user can fix. That log is read again
        // next time.
        files::remove(&job.events())?;
        log::load(dir)?;
    }
    read?;
    let focus = replay
        .focus
        .context("the focus's log is empty; start a new focus")?;
    Ok(StoredLog {
        focus: focus.in_folder(&dir.name),
        length: replay.offset,
        was_active,
    })
}

fn assemble(
    daemon: &Arc<Daemon>,
    dir: FocusDir,
    stored: StoredLog,
    record: ResumeRecord,
    env: Env,
) -> Result<Job> {
    let StoredLog {
        focus,
        length,
        was_active,
    } = stored;
    let context = JobContext::new(
        daemon.home.clone(),
        daemon.program.clone(),
        dir.clone(),
        &focus,
        env,
    )?;
    let claim = claim(&context.job, &dir)?;
    if let Some(lane) = record.lane.filter(|_| !context.job.lane().exists()) {
        files::write_json(&context.job.lane(), &lane)?;
    }
    let writer = Writer::open(context.job.events(), length, dir)?;
    let files_may_be_missing = was_active || focus.end().is_none() || focus.calls().is_empty();
    let mut journal = Journal::new(focus, writer, &context);
    if let Some(text) = upgrade::keep_backups(&context)? {
        journal.record(vec![Event::Noted { text }], Utc::now());
    }
    if files_may_be_missing {
        journal.doubt_the_files();
    }
    Ok(Job::new(daemon.clone(), context, journal, record, claim))
}

/// Takes the job's lock, with a few retries. `status` takes the lock for a moment, and a process
/// that is exiting may still hold it.
fn claim(job: &JobDir, dir: &FocusDir) -> Result<Lock> {
    for _ in 0..20 {
        if let Some(claim) = job.claim()? {
            return Ok(claim);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    bail!(
        "another paircode process is running {}; one with --foreground stops on Ctrl-C or SIGTERM, \
         and heeds gate files",
        dir.name
    )
}

/// Moves a project's state to its new location. That includes what the user trusted, and the
/// history of a folder that is not a repository.
fn follow_move(home: &Home, old: &Path, new: &Project) {
    for name in ["trust.json", "history.git", "reviews.json", "merged.json"] {
        let (from, to) = (
            home.project(old).join(name),
            home.project(new.root()).join(name),
        );
        if !to.exists() && from.exists() {
            let _ =
                fs::create_dir_all(home.project(new.root())).and_then(|()| fs::rename(from, to));
        }
    }
}
