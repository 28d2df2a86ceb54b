//! Brings a job into the daemon: on a client's command, or unasked after a crash, a reboot or an upgrade.

use std::fs;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::Utc;

use super::book::Book;
use super::site::Site;
use super::{Effect, Job, Message};
use crate::daemon::Daemon;
use crate::daemon::protocol::{Address, Command};
use crate::daemon::registry::Entry;
use crate::engine::Hold;
use crate::locked;
use crate::store::env::Env;
use crate::store::jobs::{self, JobDir, Ticket};
use crate::store::log::{self, Replay, Writer};
use crate::store::{FocusDir, Project, config, files};

/// Picks up every job that was running.
pub fn recover(daemon: &Arc<Daemon>) {
    let _door = locked(&daemon.registry.door);
    let mut loaded = vec![];
    for (job, ticket) in
        JobDir::all(&daemon.home).into_iter().filter(|(_, ticket)| ticket.active && ticket.project.is_dir())
    {
        // Secrets were never written down, but whoever started this daemon may have the same ones.
        let mut env = ticket.env.clone();
        env.refill(&ticket.withheld, &Env::current());
        match ticket.dir().and_then(|dir| load(daemon, &job, dir, env, true)) {
            Ok(job) => loaded.push(job),
            Err(error) => tracing::error!("cannot resume {}: {error:#}", ticket.focus),
        }
    }
    // Whoever had the tree keeps it.
    loaded.sort_by_key(|(job, _)| matches!(job.focus().hold, Some(Hold::Queue(_))));
    loaded
        .iter()
        .for_each(|(job, _)| drop(daemon.registry.line_up(&job.focus().brief.uid, job.focus().needs_tree())));
    loaded.into_iter().for_each(start);
}

/// Hands a command to its job, and waits for the answer.
pub fn command(daemon: &Arc<Daemon>, to: Address, command: Command) -> Result<Vec<String>> {
    let dir = Project::at(to.project.clone()).focus(&to.focus)?;
    let uid = daemon.registry.uid_at(&dir).or_else(|| log::uid(&dir.events()));
    let uid =
        uid.with_context(|| format!("no job has run {}; `paircode drive --continue` starts one", dir.name))?;
    // After a move, the job at the old place needs a moment to notice.
    let elsewhere =
        || daemon.registry.with(&uid, |entry| (entry.dir != dir).then(|| entry.dir.clone())).flatten();
    for _ in (0..150).take_while(|_| elsewhere().is_some_and(|old| !old.project.root().is_dir())) {
        std::thread::sleep(Duration::from_millis(20));
    }
    let (client, answer) = mpsc::channel();
    {
        let _door = locked(&daemon.registry.door);
        if let Some(other) = elsewhere() {
            bail!(
                "this is a copy of a focus that is running in {}; stop it there first",
                other.project.root().display()
            );
        }
        let env = to.env.clone();
        let message = Message::Command(to, command, client);
        match daemon.registry.with(&uid, |entry| entry.inbox.clone()) {
            Some(inbox) => drop(inbox.send(message)),
            None => {
                let loaded = load(daemon, &JobDir::of(&daemon.home, &uid)?, dir, env, false)?;
                let _ = loaded.0.inbox.send(message);
                start(loaded);
            }
        }
    }
    answer.recv().context("the job left the daemon before it could answer; try again")?
}

fn start((job, messages): (Job, Receiver<Message>)) {
    tracing::info!(focus = job.site.dir.name, project = %job.site.dir.project.root().display(), "loaded");
    std::thread::spawn(move || job.run(&messages));
}

fn load(
    daemon: &Arc<Daemon>,
    job: &JobDir,
    dir: FocusDir,
    env: Env,
    recovering: bool,
) -> Result<(Job, Receiver<Message>)> {
    let home = &daemon.home;
    let before = job.ticket();
    let was_active = before.as_ref().is_some_and(|ticket| ticket.active);
    if let Some(old) = before.as_ref().map(|ticket| &ticket.project).filter(|old| !old.exists()) {
        follow_move(daemon, old, &dir.project);
    }
    // Unless the job was running here, the project's log is the later one: it may have gone on elsewhere.
    let length = |path| fs::metadata(path).map_or(0, |meta| meta.len());
    if length(job.events()) == 0 || !was_active && length(dir.events()) > length(job.events()) {
        files::write_synced(&job.events(), fs::read(dir.inside("events.jsonl")?)?)?;
    }
    let mut replay = Replay::default();
    let read = replay.read(&job.events(), |_, _| {});
    if read.is_err() && !was_active {
        // Say where the damage is in the file that the user can mend, and read that again next time.
        files::remove(&job.events())?;
        log::load(&dir)?;
    }
    read?;
    let mut focus = replay.focus.context("the focus's log is empty; start a new focus")?;
    focus.brief.name = dir.name.clone();

    let (stored, withheld) = env.storable();
    let ticket = match before {
        Some(ticket) if recovering => ticket,
        before => {
            let taken: Vec<_> = JobDir::all(home)
                .into_iter()
                .filter(|(_, other)| other.active && other.project == dir.project.root())
                .map(|(_, other)| other.lane)
                .collect();
            let free = (0..).find(|lane| !taken.contains(lane)).unwrap_or_default();
            let (lane, since) = before
                .filter(|ticket| ticket.active)
                .map_or((free, Utc::now()), |ticket| (ticket.lane, ticket.since));
            Ticket {
                v: log::FORMAT,
                project: dir.project.root().into(),
                focus: dir.name.clone(),
                active: true,
                since,
                lane,
                env: stored,
                withheld,
            }
        }
    };
    let site = Arc::new(Site::new(
        daemon,
        dir.clone(),
        &focus.brief,
        ticket.lane,
        env.clone(),
        focus.end.is_none(),
    )?);
    let writer = Writer::open(job.events(), replay.offset, dir.clone())?;
    if !recovering {
        job.save(&ticket)?;
        jobs::remember(home, &dir.project)?;
    }
    let (inbox, messages) = mpsc::channel();
    let calls =
        focus.running().map(|call| Effect::AttendCall(call.id, daemon.accounts.adopt(&call.sent.cli), None));
    let effects = calls.chain(focus.check.clone().map(Effect::AttendCheck)).collect();
    let entry = Entry {
        dir: dir.clone(),
        inbox: inbox.clone(),
        env: env.clone(),
        stuck: None,
        writing: false,
        place: None,
    };
    daemon.registry.add(&focus.brief.uid, entry);
    let (watch, damaged) =
        (super::look::Watch::new(&focus), was_active || focus.end.is_none() || focus.calls.is_empty());
    let job = Job {
        daemon: daemon.clone(),
        book: Book::new(focus, writer, dir, job.backup(), env.secrets(), damaged),
        config: config::read(home).inspect_err(|error| tracing::warn!("{error:#}")).unwrap_or_default(),
        workers: 0,
        prepared: Default::default(),
        held: Default::default(),
        retry: Default::default(),
        busy: false,
        trouble: None,
        troubles: 0,
        awake: None,
        site,
        ticket,
        inbox,
        effects,
        watch,
    };
    Ok((job, messages))
}

/// What the user trusted, and the history of a folder that is no repository, go along to the new place.
fn follow_move(daemon: &Daemon, old: &std::path::Path, new: &Project) {
    for name in ["trust.json", "history.git"] {
        let (from, to) = (daemon.home.project(old).join(name), daemon.home.project(new.root()).join(name));
        if !to.exists() && from.exists() {
            let _ = fs::create_dir_all(daemon.home.project(new.root())).and_then(|()| fs::rename(from, to));
        }
    }
}
