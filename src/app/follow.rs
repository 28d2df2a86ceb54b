//! Follows a job by reading its log. The daemon does not know that anyone is following.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use chrono::Utc;

use super::session::{Cancellation, Session};
use super::shared::client::{Client, wait_until};
use super::shared::runner::Runner;
use super::shared::submit::Submitted;
use crate::call::CallDir;
use crate::daemon::foreground::Foreground;
use crate::daemon::protocol::JobCommand;
use crate::engine::Focus;
use crate::store::FocusDir;
use crate::store::jobs::JobDir;
use crate::store::log::Replay;
use crate::{agent, report, text};

const POLL: Duration = Duration::from_millis(10);
const HEARTBEAT: Duration = Duration::from_secs(2);

/// How long a job in the foreground may take to stop and to tidy up.
const WINDING_UP: Duration = Duration::from_secs(30);

/// An update for a caller that follows a job.
pub enum JobNews<'a> {
    /// A new line of the job's journey.
    Line(&'a str),
    /// The job as it is now. This comes many times a second, whether or not it has changed.
    Running(&'a Focus),
}

/// Follows the job until it ends or waits for the user, and returns its state at that point. `None`
/// means that the user stopped following, and the job is still running.
pub fn until_idle(
    session: &Session,
    submitted: Submitted,
    mut tell: impl FnMut(JobNews),
) -> Result<Option<Focus>> {
    let Submitted {
        dir,
        seen,
        mut runner,
        ..
    } = submitted;
    let is_here = matches!(runner, Runner::Here(_));
    let grace = if is_here {
        WINDING_UP
    } else {
        Cancellation::SHORT_GRACE
    };
    let cancellation = session.front_end.cancellation(grace)?;
    let mut is_stopping = false;
    let mut replay = Replay::default();
    let mut heartbeat = Heartbeat {
        session,
        checked: Instant::now(),
        misses: 0,
        stuck: None,
    };
    loop {
        replay.read(&dir.events(), |focus, record| {
            for line in record.told.iter().filter(|_| focus.seq() > seen) {
                tell(JobNews::Line(&text::unescaped(line)));
            }
        })?;
        if let Some(focus) = &replay.focus {
            if focus.seq() > seen && focus.is_at_rest() {
                wind_up(session, &mut runner, &dir, focus)?;
                return Ok(Some(focus.clone()));
            }
            tell(JobNews::Running(focus));
        }
        if cancellation.is_requested() && !is_here {
            return Ok(None);
        }
        if cancellation.is_requested() && !is_stopping {
            is_stopping = true;
            runner.tell(session.env.clone(), &dir, JobCommand::Stop)?;
        }
        if heartbeat.checked.elapsed() > HEARTBEAT {
            match &runner {
                Runner::Daemon(_) => heartbeat.check(&dir)?,
                Runner::Here(foreground) => heartbeat.check_own(foreground)?,
            }
        }
        std::thread::sleep(POLL);
    }
}

/// Lets a foreground job finish tidying up. A parked one is stopped first, so that no later daemon
/// resumes it unasked.
fn wind_up(session: &Session, runner: &mut Runner, dir: &FocusDir, focus: &Focus) -> Result<()> {
    if matches!(runner, Runner::Here(_)) && focus.waits_for_resume() {
        runner.tell(session.env.clone(), dir, JobCommand::Stop)?;
    }
    if let Runner::Here(foreground) = runner {
        wait_until(WINDING_UP, || Ok(foreground.is_finished()))?;
    }
    Ok(())
}

/// A line for each agent at work, and for a command that the program is running.
pub fn activities(session: &Session, focus: &Focus) -> Vec<String> {
    let job = JobDir::of(&session.home, &focus.brief().uid).ok();
    let calls = focus.running().map(|call| {
        let doing = job
            .as_ref()
            .and_then(|job| agent::activity(&call.sent().cli, &CallDir(job.call(call.id()))));
        let stage = call.order().stage.and_then(|id| focus.stage_at(id));
        let place = stage.map_or(String::new(), |stage| {
            report::place(stage, call.order().round, call.order().task)
        });
        let took = text::duration((Utc::now() - call.started()).as_seconds_f64());
        format!(
            "{} · {place} {} · {took}{}",
            call.order().agent,
            call.order().step,
            doing.map_or(String::new(), |doing| format!(" · {doing}"))
        )
    });
    let check = focus
        .running_check()
        .map(|running| report::runs::activity(running.check()));
    calls.chain(check).collect()
}

/// Checks now and then that something is still running the job.
struct Heartbeat<'a> {
    session: &'a Session,
    checked: Instant,
    misses: u32,
    stuck: Option<String>,
}

impl Heartbeat<'_> {
    fn check_own(&mut self, foreground: &Foreground) -> Result<()> {
        self.checked = Instant::now();
        self.tell_if_new(foreground.stuck());
        self.misses = if foreground.is_finished() {
            self.misses + 1
        } else {
            0
        };
        ensure!(
            self.misses < 2,
            "the job disappeared before it ended; was its project moved?"
        );
        Ok(())
    }

    fn tell_if_new(&mut self, stuck: Option<String>) {
        if let Some(why) = &stuck
            && stuck != self.stuck
        {
            self.session.progress(format!(
                "paused: cannot write to the disk ({why}); it goes on by itself once it can"
            ));
        }
        self.stuck = stuck;
    }

    fn check(&mut self, dir: &FocusDir) -> Result<()> {
        let home = &self.session.home;
        self.checked = Instant::now();
        let status = Client::find(home)?.map(|(_, status)| status);
        let job = status.as_ref().and_then(|status| status.job(dir));
        self.tell_if_new(job.and_then(|job| job.stuck.clone()));
        // A daemon that is being replaced is unreachable for a moment.
        self.misses = if job.is_some() { 0 } else { self.misses + 1 };
        match self.misses {
            0 | 1 => Ok(()),
            _ if !dir.project.root().is_dir() => {
                bail!(
                    "the project has been moved or deleted; run `paircode resume` where it is now"
                )
            }
            // A daemon that was told to stop removes its socket, so this one crashed.
            2 if status.is_none() && home.socket().exists() => {
                Client::connect(self.session).map(drop)
            }
            _ => bail!(
                "the daemon has stopped, and {} with it; `paircode resume` carries it on",
                dir.name
            ),
        }
    }
}
