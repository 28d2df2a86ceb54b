//! Tells the user, on the desktop and through their own command, that a job has ended, waits or
//! needs them.

use std::io::{self, Seek};
use std::process::Command;

use chrono::Utc;
use serde_json::json;

use crate::engine::{Circumstance, Delay, Event, Focus};
use crate::report::status::Summary;
use crate::report::view::{JobFacts, JobView};
use crate::report::{self, digest};
use crate::store::config::Config;
use crate::store::env::Env;
use crate::store::{FocusDir, Project, log};
use crate::{call, text};

const DESKTOP: &str = if cfg!(target_os = "macos") {
    "osascript"
} else {
    "notify-send"
};

/// One notification: a title and a message for the desktop, and JSON for the user's command.
pub struct Notice {
    title: String,
    message: String,
    json: serde_json::Value,
}

/// Returns the notice for an event, if it needs one. `focus` is the state after the event.
pub fn notice(dir: &FocusDir, focus: &Focus, event: &Event) -> Option<Notice> {
    if focus.is_dropped() {
        return None;
    }
    // A queue notifies once, at its end, unless a job asks something or cannot go on by itself.
    if focus.queue_id().is_some() && !needs_the_user(focus, event) {
        return None;
    }
    about(dir, focus, event)
}

pub fn queue_is_held(dir: &FocusDir, focus: &Focus) -> Option<Notice> {
    let hold = focus.delay().cloned()?;
    about(dir, focus, &Event::Held { hold })
}

fn about(dir: &FocusDir, focus: &Focus, event: &Event) -> Option<Notice> {
    let view = || JobView::of(focus, &JobFacts::default());
    let (kind, message) = match event {
        Event::Ended { .. } => ("ended", view().in_brief()),
        Event::Routed { .. } if focus.is_unwatched_with_questions() => {
            ("question", view().its_questions())
        }
        Event::Waiting { wait: Some(wait) } => {
            ("waiting", report::wait_reason(wait, focus.updated()))
        }
        Event::TrackerNoted { note } if note.needs_the_user => ("decision", note.text.clone()),
        Event::GateAsked { why, .. } => ("decision", format!("paused because {why}")),
        Event::Held {
            hold: hold @ Delay::Problem(_),
        } => ("decision", report::delay_reason(hold)),
        Event::CruxDrawn { finding, .. } => (
            "decision",
            format!(
                "{finding} is yours to decide: paircode show {}",
                dir.name.short()
            ),
        ),
        _ => return None,
    };
    let json = json!({
        "event": kind,
        "at": focus.updated(),
        "message": message,
        "project": dir.project.root(),
        "focus": dir.name,
        "state": focus.state(),
        "report": dir.path().join("REPORT.md"),
        "status": Summary::of(focus),
        "job": view(),
    });
    Some(Notice {
        title: format!("paircode: {}", dir.name),
        message: text::line(&message, 400),
        json,
    })
}

fn needs_the_user(focus: &Focus, event: &Event) -> bool {
    match event {
        Event::Routed { .. } | Event::TrackerNoted { .. } => return true,
        Event::Ended { .. } => return focus.blocking_reply().is_some(),
        _ => {}
    }
    let is_held = matches!(event, Event::GateAsked { .. } | Event::Held { .. });
    !focus.awaits_turn() && (is_held || focus.waits_for_resume())
}

pub fn queue_is_over(project: &Project, jobs: &[FocusDir]) -> Notice {
    let focuses = jobs.iter().filter_map(|dir| log::load(dir).ok()?);
    let counts = digest::counts(focuses.map(|focus| focus.standing(Circumstance::AsLogged)));
    let message = format!("The queue has finished: {counts}. See `paircode list`.");
    let names: Vec<_> = jobs.iter().map(|dir| &dir.name).collect();
    let json = json!({
        "event": "queue_ended", "at": Utc::now(), "message": message, "project": project.root(),
        "focuses": names,
    });
    let folder = project.root().file_name().unwrap_or_default();
    Notice {
        title: format!("paircode: {}", text::line(&folder.to_string_lossy(), 60)),
        message,
        json,
    }
}

/// Sends the notices. Call this on a separate thread, so that a notifier cannot hold up a job.
pub fn send(notices: Vec<Notice>, config: &Config, env: &Env) {
    for notice in notices {
        if config.desktop_notifications && env.which(DESKTOP, "/".as_ref()).is_some() {
            let _ = call::ask(&mut desktop(&notice, env), 10);
        }
        match through_command(&notice, &config.notify, env) {
            Ok(true) => {}
            Ok(false) => tracing::warn!("the notify command failed"),
            Err(error) => tracing::warn!(%error, "the notify command could not run"),
        }
    }
}

fn through_command(notice: &Notice, command: &[String], env: &Env) -> io::Result<bool> {
    let Some((program, args)) = command.split_first() else {
        return Ok(true);
    };
    let mut input = tempfile::tempfile()?;
    io::Write::write_all(&mut input, format!("{}\n", notice.json).as_bytes())?;
    input.rewind()?;
    call::ask_with(env.command(program).args(args), input.into(), 60).map(|(ok, _)| ok)
}

/// Builds the command that shows a desktop notification. The texts are passed as arguments, never
/// as part of a script, and markup in them is escaped.
fn desktop(notice: &Notice, env: &Env) -> Command {
    let mut command = env.command(DESKTOP);
    if cfg!(target_os = "macos") {
        let script = [
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        ];
        command
            .args(script.iter().flat_map(|line| ["-e", line]))
            .args([&notice.title, &notice.message]);
        return command;
    }
    command.args([
        "--app-name=paircode",
        "--",
        &notice.title,
        &notice.message.replace('&', "&amp;").replace('<', "&lt;"),
    ]);
    command
}
