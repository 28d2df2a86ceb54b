//! Follows a job by reading its log: plain lines in a pipe, and on a terminal a live line for each
//! agent. The daemon does not know that anyone is following.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use chrono::Utc;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::client::{Client, wait_until};
use super::exit::{ERROR, NEEDS_YOU};
use super::print::Stream;
use super::runner::Runner;
use super::signals::{INTERRUPTED, Interrupt};
use super::submit::Submitted;
use crate::agent;
use crate::call::CallDir;
use crate::daemon::foreground::Foreground;
use crate::daemon::protocol::Command;
use crate::engine::{Check, End, Focus, JobResult};
use crate::report::{self, page};
use crate::store::env::Env;
use crate::store::jobs::JobDir;
use crate::store::log::Replay;
use crate::store::{FocusDir, Home};
use crate::text;

const POLL: Duration = Duration::from_millis(10);
const HEARTBEAT: Duration = Duration::from_secs(2);

/// How long a job in the foreground may take to stop and to tidy up.
const WINDING_UP: Duration = Duration::from_secs(30);

/// Follows the job, prints its result, and returns the exit code.
pub fn follow(submitted: Submitted) -> Result<u8> {
    let dir = submitted.dir.clone();
    let focus = until_it_stands(submitted, Stream::Stdout)?;
    Ok(focus.map_or(INTERRUPTED, |focus| conclude(&dir, &focus)))
}

/// Prints the job's new events. `None` if the user has stopped following, and the job goes on.
pub fn until_it_stands(submitted: Submitted, stream: Stream) -> Result<Option<Focus>> {
    let Submitted {
        dir,
        seen,
        mut runner,
        ..
    } = submitted;
    let (dir, home) = (&dir, Home::find()?);
    let is_here = matches!(runner, Runner::Here(_));
    let interrupt = if is_here {
        Interrupt::catch_for(WINDING_UP, || {})?
    } else {
        Interrupt::catch(|| {})?
    };
    let mut is_stopping = false;
    let target = if stream == Stream::Stdout && std::io::stdout().is_terminal() {
        ProgressDrawTarget::stdout()
    } else {
        ProgressDrawTarget::hidden()
    };
    let live = ProgressBar::with_draw_target(None, target)
        .with_style(ProgressStyle::with_template("{msg:.dim}")?);
    let mut replay = Replay::default();
    let mut daemon = Heartbeat {
        checked: Instant::now(),
        misses: 0,
        stuck: None,
    };
    let mut drawn = Instant::now();
    loop {
        replay.read(&dir.events(), |focus, record| {
            if focus.seq > seen {
                for line in &record.told {
                    live.suspend(|| stream.print(&text::unescaped(line)));
                }
            }
        })?;
        if let Some(focus) = replay
            .focus
            .as_ref()
            .filter(|focus| focus.seq > seen && focus.stands_still())
        {
            live.finish_and_clear();
            wind_up(&mut runner, dir, focus)?;
            return Ok(Some(focus.clone()));
        }
        if interrupt.came() && is_here {
            if !std::mem::replace(&mut is_stopping, true) {
                runner.tell(Env::current(), dir, Command::Stop)?;
            }
        } else if interrupt.came() {
            live.finish_and_clear();
            note!(
                "\n{} goes on without you. `paircode log -f` follows it; `paircode stop` stops it.",
                dir.name
            );
            return Ok(None);
        }
        if let Some(focus) = &replay.focus
            && !live.is_hidden()
            && drawn.elapsed() > 10 * POLL
        {
            let width = ratatui::crossterm::terminal::size()
                .map_or(80, |(columns, _)| usize::from(columns));
            live.set_message(text::list(
                activities(&home, focus)
                    .iter()
                    .map(|line| format!("  {}", text::line(line, width.saturating_sub(4)))),
                "\n",
            ));
            drawn = Instant::now();
        }
        if daemon.checked.elapsed() > HEARTBEAT {
            match &runner {
                Runner::Daemon(_) => daemon.check(&home, dir)?,
                Runner::Here(foreground) => daemon.check_own(foreground)?,
            }
        }
        std::thread::sleep(POLL);
    }
}

/// A job in the foreground ends with this process, so that no later daemon takes it up unasked.
fn wind_up(runner: &mut Runner, dir: &FocusDir, focus: &Focus) -> Result<()> {
    if matches!(runner, Runner::Here(_)) && focus.parked() {
        runner.tell(Env::current(), dir, Command::Stop)?;
    }
    if let Runner::Here(foreground) = runner {
        wait_until(WINDING_UP, || Ok(foreground.is_through()))?;
    }
    Ok(())
}

pub fn conclude(dir: &FocusDir, focus: &Focus) -> u8 {
    for paragraph in report::result::paragraphs(focus) {
        say!("\n{paragraph}");
    }
    say!("\n{}", text::unescaped(&page::summary(focus).join("\n")));
    say!("Report: {}", dir.shown("REPORT.md"));
    match (&focus.end, focus.result()) {
        (Some(End::Failed(_)), _) => ERROR,
        (_, Some(JobResult::Agreed | JobResult::Answered)) => 0,
        _ => NEEDS_YOU,
    }
}

/// A line for each agent at work, and for a command that the program is running.
pub fn activities(home: &Home, focus: &Focus) -> Vec<String> {
    let job = JobDir::of(home, &focus.brief.uid).ok();
    let calls = focus.running().map(|call| {
        let doing = job
            .as_ref()
            .and_then(|job| agent::activity(&call.sent.cli, &CallDir(job.call(call.id))));
        let stage = call.order.stage.and_then(|id| focus.stage_at(id));
        let place = stage.map_or(String::new(), |stage| {
            report::place(stage, call.order.round, call.order.task)
        });
        let took = text::duration((Utc::now() - call.started).as_seconds_f64());
        format!(
            "{} · {place} {} · {took}{}",
            call.order.agent,
            call.order.step,
            doing.map_or(String::new(), |doing| format!(" · {doing}"))
        )
    });
    let check = focus.check.as_ref().map(|running| match &running.check {
        Check::Repro(finding) => format!("running the command of {finding}"),
        Check::Control(_) => "trying the tests in a copy".into(),
        Check::TestsOnBase => "running the change's tests on the base".into(),
        _ => "running the tests".into(),
    });
    calls.chain(check).collect()
}

struct Heartbeat {
    checked: Instant,
    misses: u32,
    stuck: Option<String>,
}

impl Heartbeat {
    fn check_own(&mut self, foreground: &Foreground) -> Result<()> {
        self.checked = Instant::now();
        self.tell_if_new(foreground.stuck());
        self.misses = if foreground.is_through() {
            self.misses + 1
        } else {
            0
        };
        ensure!(
            self.misses < 2,
            "the job has gone before its end; was its project moved?"
        );
        Ok(())
    }

    fn tell_if_new(&mut self, stuck: Option<String>) {
        if let Some(why) = &stuck
            && stuck != self.stuck
        {
            note!("paused: cannot write to the disk ({why}); it goes on by itself once it can");
        }
        self.stuck = stuck;
    }

    fn check(&mut self, home: &Home, dir: &FocusDir) -> Result<()> {
        self.checked = Instant::now();
        let status = Client::find(home)?.map(|(_, status)| status);
        let job = status.as_ref().and_then(|status| status.job(dir));
        self.tell_if_new(job.and_then(|job| job.stuck.clone()));
        // A daemon that is being replaced is away for a moment.
        self.misses = if job.is_some() { 0 } else { self.misses + 1 };
        match self.misses {
            0 | 1 => Ok(()),
            _ if !dir.project.root().is_dir() => {
                bail!(
                    "the project has been moved or deleted; run `paircode resume` where it is now"
                )
            }
            // A daemon that was told to stop removes its socket, so this one crashed.
            2 if status.is_none() && home.socket().exists() => Client::connect(home).map(drop),
            _ => bail!(
                "the daemon has stopped, and {} with it; `paircode resume` carries it on",
                dir.name
            ),
        }
    }
}
