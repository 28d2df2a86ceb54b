//! One job: look at the disk, ask the engine, carry out its actions, wait for news.

mod book;
mod checkpoints;
mod checks;
mod collect;
mod commands;
mod decide;
mod launch;
mod load;
mod look;
mod prepare;
mod site;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::Utc;

pub use load::{command, recover};
pub use site::{open_repo, ref_prefix};

use self::book::Book;
use self::site::Site;
use super::awake::Awake;
use super::protocol::{Address, Command};
use super::{Daemon, notify};
use crate::engine::{self, Action, AgentId, CallId, End, Event, Focus, Hold, Order, State};
use crate::locked;
use crate::store::config::Config;
use crate::store::jobs::Ticket;
use crate::store::{files, gates};

/// The slow poll: it finds what the watcher missed, and reads the wall clock again after a laptop's sleep.
const POLL: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(900);

pub enum Message {
    Look,
    Quit,
    Command(Address, Command, Sender<Result<Vec<String>>>),
    /// A worker is done. This finishes its work on the job's own thread.
    Done(Finish),
}

type Finish = Box<dyn FnOnce(&mut Job) -> Result<()> + Send>;

/// Something that went wrong outside the agents, such as git or the disk. The job pauses and tries again.
struct Trouble {
    why: String,
    retry_at: Instant,
}

/// What is done once the events that call for it are on disk.
enum Effect {
    AttendCall(CallId, super::accounts::Slot, Option<crate::store::env::Env>),
    AttendCheck(engine::Check),
    Remove(PathBuf),
}

pub struct Job {
    daemon: Arc<Daemon>,
    book: Book,
    site: Arc<Site>,
    ticket: Ticket,
    config: Config,
    inbox: Sender<Message>,
    workers: usize,
    effects: Vec<Effect>,
    watch: look::Watch,
    /// What is ready for each agent's next call; `None` while a worker prepares it.
    prepared: BTreeMap<AgentId, Option<(Order, prepare::Ready)>>,
    /// Cold drafts that are in, until all are.
    held: BTreeMap<CallId, engine::Reply>,
    /// Agents whose account's known limit is to be tried regardless.
    retry: BTreeSet<AgentId>,
    /// A checkpoint is being taken, or a check is being prepared.
    busy: bool,
    trouble: Option<Trouble>,
    troubles: u32,
    awake: Option<Arc<Awake>>,
}

impl Job {
    fn focus(&self) -> &Focus {
        &self.book.focus
    }

    fn run(mut self, messages: &Receiver<Message>) {
        let mut answers: Vec<(Sender<_>, _)> = vec![];
        // Before the first look, so that files which alpha deleted are back in their place.
        self.commit();
        let _ = self.watch_folders();
        loop {
            let gone = !self.site.dir.project.root().is_dir();
            let pause = if gone { Duration::ZERO } else { self.tick() };
            // Answered after the step that they caused, so that `status` agrees with the answer.
            answers.drain(..).for_each(|(client, answer)| drop(client.send(answer)));
            let mut first = None;
            if gone || self.finished() {
                let daemon = self.daemon.clone();
                let _door = locked(&daemon.registry.door);
                first = messages.try_iter().find(|message| !gone && matches!(message, Message::Command(..)));
                if first.is_none() {
                    return self.retire(gone);
                }
            }
            for message in
                first.or_else(|| messages.recv_timeout(pause).ok()).into_iter().chain(messages.try_iter())
            {
                match message {
                    Message::Look => {}
                    Message::Quit => return drop(self.book.flush()),
                    Message::Command(from, command, client) => {
                        answers.push((client, self.obey(from, command)))
                    }
                    Message::Done(finish) => {
                        self.workers -= 1;
                        finish(&mut self).unwrap_or_else(|error| self.stumble(&error));
                    }
                }
            }
        }
    }

    /// Does all that can be done now, and says how long to wait for news.
    fn tick(&mut self) -> Duration {
        let mut pause = POLL;
        // While earlier events cannot be written, nothing new begins.
        if self.book.stuck.is_none() || self.commit() {
            pause = pause.min(self.look());
            match self.act() {
                Ok(alarm) => pause = pause.min(alarm),
                Err(error) => {
                    self.stumble(&error);
                    pause = Duration::ZERO;
                }
            }
            self.commit();
        }
        let focus = &self.book.focus;
        let writing = self.alpha_can_write();
        self.daemon.registry.with(&focus.brief.uid, |entry| {
            (entry.writing, entry.stuck) = (writing, self.book.stuck.clone())
        });
        if focus.state() != State::Running {
            self.site.crew.dismiss();
        }
        let wakeful = self.config.keep_awake
            && matches!(focus.state(), State::Running | State::Waiting)
            && !focus.parked();
        self.awake =
            wakeful.then(|| self.awake.take().unwrap_or_else(|| self.daemon.awake.hold(&self.site.env)));
        pause
    }

    fn act(&mut self) -> Result<Duration> {
        loop {
            let (now, seq) = (Utc::now(), self.focus().seq);
            let mut alarm = POLL;
            for action in engine::next(self.focus(), now) {
                match action {
                    Action::WakeAt(time) => alarm = alarm.min((time - now).to_std().unwrap_or_default()),
                    action => self.perform(action)?,
                }
                if self.focus().seq != seq {
                    break;
                }
            }
            if self.focus().seq == seq {
                return Ok(alarm);
            }
        }
    }

    fn perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Record(event) => {
                let new_stage = matches!(event, Event::StageStarted { .. });
                let new_flow = matches!(event, Event::Routed { .. });
                self.book.record(event);
                if new_flow {
                    self.line_up();
                }
                if new_stage {
                    self.watch_folders()?;
                }
            }
            Action::Cancel(call) => _ = self.site.call_dir(call).cancel(),
            Action::CancelCheck => _ = self.site.check_dir(self.focus().checks_run).cancel(),
            Action::OpenDrafts(calls) => self.open_drafts(&calls),
            // The rest could fail again at once, and under a gate or a deadline the engine still asks for some.
            _ if self.trouble.is_some() => {}
            Action::Call(order) => self.call(order)?,
            Action::Checkpoint => self.checkpoint(),
            Action::Check(check) => self.check(check),
            Action::Gate { name, why } => self.raise_gate(name, why)?,
            Action::DrawCrux(finding, synthesis) => self.draw_crux(finding, synthesis),
            Action::WakeAt(_) => {}
        }
        Ok(())
    }

    fn raise_gate(&mut self, name: String, why: String) -> Result<()> {
        self.site.dir.write(&name, gates::content(&why, ""))?;
        self.book.record(Event::GateAsked { name, why });
        self.look_at_gates();
        Ok(())
    }

    /// Makes the new events durable, and only then lets them take effect.
    fn commit(&mut self) -> bool {
        let was_stuck = self.book.stuck.is_some();
        if let Err(error) = self.book.flush() {
            if !was_stuck {
                tracing::error!(focus = self.site.dir.name, %error, "cannot write");
                let why = format!("cannot write to the disk ({error}); it goes on by itself once it can");
                self.focus()
                    .end
                    .is_none()
                    .then(|| self.book.record(Event::Held { hold: Hold::Problem(why) }));
            }
            return false;
        }
        if self.book.take_repaired() {
            let _ = self.watch_folders();
        }
        let (removals, starts): (Vec<_>, Vec<_>) =
            self.effects.drain(..).partition(|effect| matches!(effect, Effect::Remove(_)));
        for effect in starts.into_iter().chain(removals) {
            match effect {
                Effect::AttendCall(call, slot, env) => self.attend_call(call, slot, env),
                Effect::AttendCheck(check) => self.attend_check(check),
                Effect::Remove(path) => drop(files::remove(&path)),
            }
        }
        let notices = std::mem::take(&mut self.book.notices);
        if !notices.is_empty() {
            let (config, env) = (self.config.clone(), self.site.env.clone());
            self.daemon.work(move || notify::send(notices, &config, &env));
        }
        true
    }

    /// Runs `work` on another thread, and `finish` with its result on this one.
    fn spawn<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Site) -> Result<T> + Send + 'static,
        finish: impl FnOnce(&mut Job, Result<T>) -> Result<()> + Send + 'static,
    ) {
        let (site, inbox) = (self.site.clone(), self.inbox.clone());
        self.workers += 1;
        self.daemon.work(move || {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&site)));
            let result = result
                .unwrap_or_else(|_| Err(anyhow::anyhow!("paircode has a bug; the daemon's log has more")));
            let _ = inbox.send(Message::Done(Box::new(move |job| finish(job, result))));
        });
    }

    fn stumble(&mut self, error: &anyhow::Error) {
        let why = self.book.secrets.redact(&format!("{error:#}"));
        tracing::warn!(focus = self.site.dir.name, why);
        let delay = (POLL * 2u32.pow(self.troubles.min(10))).min(LONGEST_RETRY);
        self.troubles += 1;
        self.trouble = Some(Trouble { why, retry_at: Instant::now() + delay });
    }

    fn alpha_can_write(&self) -> bool {
        self.focus().running().any(|call| call.order.writes)
            && (self.focus().brief.worktree.is_none() || !self.site.confinable)
    }

    fn finished(&self) -> bool {
        let idle = self.workers == 0 && self.book.stuck.is_none() && self.focus().end.is_some();
        idle && (self.trouble.is_some() || engine::next(self.focus(), Utc::now()).is_empty())
    }

    /// A job whose project is gone keeps its ticket and its calls, for `paircode resume` at the new place.
    fn retire(mut self, gone: bool) {
        tracing::info!(focus = self.site.dir.name, state = %self.focus().state(), gone, "unloaded");
        if gone {
            return drop(self.book.flush());
        }
        self.ticket.active = false;
        let kept = self.book.writer.restore().and_then(|()| self.site.job.save(&self.ticket));
        let removed = if self.focus().end == Some(End::Done) {
            vec![self.site.job.path().to_owned()]
        } else {
            vec![self.site.job.backup(), self.site.job.tmp()]
        };
        if let Err(error) = kept.and_then(|()| removed.iter().try_for_each(|path| files::remove(path))) {
            tracing::warn!(%error, "cannot tidy up after {}", self.site.dir.name);
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.daemon.watcher.swap(&self.watch.folders, &[]);
        self.daemon.registry.remove(&self.book.focus.brief.uid);
    }
}
