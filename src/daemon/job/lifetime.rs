//! A job's loop, from when it is loaded until it has nothing left to do.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;

use super::commands::CommandHandler;
use super::followers::Followers;
use super::journal::Journal;
use super::observe::Observer;
use super::ops::Ops;
use super::submitter::Submitter;
use crate::daemon::awake::SleepInhibitor;
use crate::daemon::context::JobContext;
use crate::daemon::inbox::{CommandResult, Inbox, Message};
use crate::daemon::notify::{self, Notice};
use crate::daemon::queues::Milestone;
use crate::daemon::shared::Daemon;
use crate::engine::{
    CurrentTree, Delay, End, Focus, Input, Observation, Op, StartCondition, State,
};
use crate::locked;
use crate::store::config;
use crate::store::files::{self, Lock};
use crate::store::jobs::ResumeRecord;
use crate::store::lanes;
use crate::workspace::copy::job_copy;

/// The interval of the slow poll. It finds what the watcher missed, and reads the wall clock again
/// after a laptop has slept.
const POLL: Duration = Duration::from_secs(1);
/// The poll interval for a job that waits for its turn. There may be hundreds of such jobs, and
/// each is woken when its turn comes.
const POLL_IN_LINE: Duration = Duration::from_secs(10);

/// A loaded job, with everything that its thread owns.
pub struct Job {
    daemon: Arc<Daemon>,
    submitter: Submitter,
    journal: Journal,
    observer: Observer,
    ops: Ops,
    followers: Followers,
    messages: Receiver<Message>,
    awake: Option<Arc<SleepInhibitor>>,
    /// The lock that keeps any other process from running the job.
    _claim: Lock,
}

impl Job {
    pub fn new(
        daemon: Arc<Daemon>,
        context: JobContext,
        journal: Journal,
        record: ResumeRecord,
        claim: Lock,
    ) -> Self {
        let (inbox, messages) = Inbox::open();
        daemon.registry.add(
            &journal.focus().brief().uid,
            context.dir.clone(),
            inbox.clone(),
            context.env.clone(),
        );
        daemon.registry.publish(journal.focus(), None);
        daemon
            .queues
            .join(&context.dir, journal.focus(), inbox.clone());
        let config = config::read(&daemon.home)
            .inspect_err(|error| tracing::warn!("{error:#}"))
            .unwrap_or_default();
        Self {
            submitter: Submitter::new(context, record, config),
            observer: Observer::new(daemon.clone()),
            ops: Ops::new(daemon.accounts.clone(), inbox, daemon.courier.clone()),
            followers: Followers::of(journal.focus()),
            awake: None,
            _claim: claim,
            journal,
            messages,
            daemon,
        }
    }

    pub fn focus(&self) -> &Focus {
        self.journal.focus()
    }

    pub fn start(self) {
        let dir = &self.submitter.context.dir;
        tracing::info!(focus = %dir.name, project = %dir.project.root().display(), "loaded");
        std::thread::spawn(move || self.run());
    }

    fn run(mut self) {
        // Commit before the first observation, so that deleted files are back in place.
        self.commit();
        self.submitter.keep_attachments(self.journal.focus());
        let mut answers: Vec<(Sender<CommandResult>, CommandResult)> = vec![];
        loop {
            if !self.submitter.context.dir.project.root().is_dir() {
                return self.leave();
            }
            let pause = self.work();
            // Answer commands after the step that they caused, so that `status` agrees with the
            // answer.
            for (client, answer) in answers.drain(..) {
                let _ = client.send(answer);
            }
            let first = if self.is_finished() {
                let daemon = self.daemon.clone();
                let _loading = locked(&daemon.registry.loading);
                let command = self
                    .messages
                    .try_iter()
                    .find(|message| matches!(message, Message::Command(..)));
                if command.is_none() {
                    return self.retire();
                }
                command
            } else {
                self.messages.recv_timeout(pause).ok()
            };
            let waiting: Vec<_> = self.messages.try_iter().collect();
            for message in first.into_iter().chain(waiting) {
                match message {
                    Message::Look => {}
                    Message::Quit => return self.leave(),
                    Message::Command(from, command, client) => {
                        let answer = self.commands().handle_command(from.env, command);
                        answers.push((client, answer));
                    }
                }
            }
        }
    }

    fn commands(&mut self) -> CommandHandler<'_> {
        let Self {
            daemon,
            submitter,
            journal,
            observer,
            ops,
            ..
        } = self;
        CommandHandler {
            registry: &daemon.registry,
            submitter,
            journal,
            observer,
            ops,
        }
    }

    /// Does all that can be done now, and returns how long to wait for a message.
    fn work(&mut self) -> Duration {
        self.ops
            .take_results(&mut self.journal, &self.submitter.context);
        let mut pause = POLL;
        // While earlier events cannot be written, nothing new begins.
        if self.journal.stuck().is_none() || self.commit() {
            let wanted = self.decide();
            self.ops.end_all_but(&wanted, &self.submitter.context);
            if self.commit() {
                self.ops
                    .start(&wanted, self.journal.focus(), &self.submitter.context);
                self.tell_the_queue();
                self.followers.free_if_due(
                    self.journal.focus(),
                    &self.submitter.context,
                    &self.daemon.courier,
                );
            }
            let alarms = [
                time_to_wake(&wanted),
                self.observer.look_again_in(),
                self.ops.look_again_in(),
            ];
            if matches!(self.focus().delay(), Some(Delay::Turn(_))) {
                pause = POLL_IN_LINE;
            }
            pause = alarms.into_iter().flatten().fold(pause, Duration::min);
        } else {
            self.end_what_must_end();
        }
        self.daemon
            .registry
            .publish(self.journal.focus(), self.journal.stuck());
        self.keep_awake();
        pause
    }

    /// Ends the ops that a stop or a deadline cancels. Both apply even while the log cannot be
    /// written.
    fn end_what_must_end(&mut self) {
        let now = Utc::now();
        while self.journal.feed_at(Input::Tick, now) {}
        let wanted = self.focus().poll(now);
        self.ops.end_all_but(&wanted, &self.submitter.context);
    }

    /// Lets the engine decide until it wants only ops that take time, and returns those.
    fn decide(&mut self) -> Vec<Op> {
        loop {
            // Observing before every decision guarantees that no gate is missed.
            self.observer
                .observe(&mut self.journal, &self.submitter.context);
            let now = Utc::now();
            let mut decided = false;
            while self.journal.feed_at(Input::Tick, now) {
                decided = true;
            }
            if decided {
                continue;
            }
            let wanted = self.focus().poll(now);
            if !self
                .ops
                .finish_one_at_once(&wanted, &mut self.journal, &self.submitter)
            {
                return wanted;
            }
        }
    }

    /// Makes the new events durable. Nothing may act on them unless this succeeds.
    fn commit(&mut self) -> bool {
        let was_stuck = self.journal.stuck().is_some();
        if let Err(error) = self.journal.flush() {
            if !was_stuck {
                tracing::error!(focus = %self.submitter.context.dir.name, %error, "cannot write");
                self.journal
                    .feed(Input::Observed(Observation::CannotWrite(error.to_string())));
            }
            return false;
        }
        if self.journal.take_repaired() {
            self.observer.watch_afresh();
        }
        let notices = self.journal.take_notices();
        self.notify(notices);
        true
    }

    fn tell_the_queue(&self) {
        let dir = &self.submitter.context.dir;
        let notice = match self.daemon.queues.publish(dir, self.focus()) {
            Some(Milestone::Over(jobs)) => Some(notify::queue_is_over(&dir.project, &jobs)),
            Some(Milestone::Held) => notify::queue_is_held(dir, self.focus()),
            None => None,
        };
        self.notify(notice.into_iter().collect());
    }

    fn notify(&self, notices: Vec<Notice>) {
        if !notices.is_empty() {
            self.daemon
                .lookouts
                .wake(&self.submitter.context.dir.project);
            let (config, env) = (
                self.submitter.config.clone(),
                self.submitter.context.env.clone(),
            );
            let notifying = self.daemon.notifying.clone();
            std::thread::spawn(move || {
                notify::send(notices, &config, &env);
                drop(notifying);
            });
        }
    }

    fn keep_awake(&mut self) {
        let focus = self.journal.focus();
        let works =
            matches!(focus.state(), State::Running | State::Waiting) && !focus.waits_for_resume();
        let goes_on_by_itself = works
            || matches!(
                focus.delay(),
                Some(Delay::Turn(
                    StartCondition::Time(_) | StartCondition::Size | StartCondition::Answers(_)
                ))
            );
        if !goes_on_by_itself || !self.submitter.config.keep_awake {
            self.awake = None;
        } else if self.awake.is_none() {
            self.awake = Some(self.daemon.awake.hold(&self.submitter.context.env));
        }
    }

    fn is_finished(&self) -> bool {
        let is_idle = || {
            self.focus()
                .poll(Utc::now())
                .iter()
                .all(|op| matches!(op, Op::Wake(_)))
        };
        self.focus().end().is_some()
            && self.ops.is_idle()
            && self.journal.stuck().is_none()
            && is_idle()
    }

    /// Unloads a job that has not finished. It keeps its resume record and its calls, for the next
    /// daemon or for `paircode resume` at the project's new location.
    fn leave(mut self) {
        tracing::info!(focus = %self.submitter.context.dir.name, state = %self.focus().state(), "left");
        self.ops.end_git();
        let _ = self.journal.flush();
    }

    fn retire(mut self) {
        tracing::info!(focus = %self.submitter.context.dir.name, state = %self.focus().state(), "unloaded");
        if let Err(error) = self.tidy_up() {
            tracing::warn!(
                "cannot tidy up after {}: {error:#}",
                self.submitter.context.dir.name
            );
        }
    }

    fn tidy_up(&mut self) -> Result<()> {
        self.journal.restore_the_projects_log()?;
        self.submitter.restore_attachments(self.journal.focus())?;
        self.submitter.sign_off()?;
        let JobContext { home, dir, job, .. } = &*self.submitter.context;
        lanes::trim(home, &dir.project, job)?;
        if self.focus().end() == Some(&End::Done) {
            files::remove(job.path())?;
        } else {
            if self.focus().current_tree() != CurrentTree::JobsCopy {
                job_copy::remove(&job.copy())?;
            }
            files::remove(&job.tmp())?;
            files::remove(&job.checkout())?;
        }
        Ok(())
    }
}

fn time_to_wake(ops: &[Op]) -> Option<Duration> {
    let times = ops.iter().filter_map(|op| {
        if let Op::Wake(time) = op {
            Some(*time)
        } else {
            None
        }
    });
    times
        .min()
        .map(|time| (time - Utc::now()).to_std().unwrap_or_default())
}

impl Drop for Job {
    fn drop(&mut self) {
        self.daemon
            .queues
            .leave(&self.submitter.context.dir, self.journal.focus());
        self.daemon
            .registry
            .remove(&self.journal.focus().brief().uid);
        self.daemon
            .lookouts
            .wake(&self.submitter.context.dir.project);
    }
}
