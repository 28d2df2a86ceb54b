//! Parses arguments, talks to the daemon, and prints. One file for each command or family of commands.

/// Prints a line with no escape code in it. A reader that has gone away is no error.
macro_rules! say {
    ($($format:tt)*) => { $crate::cli::print_line(&mut std::io::stdout(), &format!($($format)*)) };
}

/// Like `say!`, on stderr.
macro_rules! note {
    ($($format:tt)*) => { $crate::cli::print_line(&mut std::io::stderr(), &format!($($format)*)) };
}

mod args;
mod client;
mod control;
mod crux;
mod daemon;
mod diff;
mod doctor;
mod drive;
mod focus;
mod follow;
mod handshake;
mod init;
mod install;
mod invoke;
mod log;
mod manual;
mod mcp;
mod report;
mod restore;
mod roster;
mod seal;
mod service;
mod signals;
mod stats;
mod status;
mod submit;
mod trust;
mod watch;
mod words;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::args::{Command, Which};
use crate::call;
use crate::engine::Focus;
use crate::store::{FocusDir, Project};

const ERROR: u8 = 1;
const USAGE: u8 = 2;
const NEEDS_YOU: u8 = 3;

/// A mistake in how the program was called.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Runs the `paircode` program on this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match arguments.as_slice() {
        // Before anything else is set up: a call is waiting for it.
        [first, _] if first == call::SUPERVISE => call::serve().map(|()| 0),
        _ => words::parse(arguments).and_then(run),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        note!("error: {error:#}");
        if error.is::<Usage>() { USAGE } else { ERROR }
    }))
}

fn run(command: Command) -> Result<u8> {
    let lines = |lines: Vec<String>| lines.iter().for_each(|line| say!("{line}"));
    match command {
        Command::Drive(args) => return drive::drive(args),
        Command::Review(args) => return drive::review(args),
        Command::Stage(args) => return drive::stage(args),
        Command::Doctor => return doctor::run(),
        Command::Invoke(args) => return invoke::run(args),
        Command::Install { force } => return install::install(force),
        Command::Uninstall => return install::uninstall(),
        Command::Status { json, all } => status::run(json, all)?,
        Command::Pause { steering, which } => {
            lines(control::pause(&which.dir()?, &steering.join(" "))?)
        }
        Command::Resume { now, which } => lines(control::resume(&which.dir()?, now)?),
        Command::Stop { which } => lines(control::stop(&which.dir()?)?),
        Command::Steer { text, which } => lines(control::steer(&which.dir()?, &text.join(" "))?),
        Command::Log { follow, which } => log::run(follow, which)?,
        Command::Watch => watch::run()?,
        Command::Report { html, pr, which } => report::run(&which.dir()?, html, pr)?,
        Command::Stats { json, all, which } => stats::run(json, all, which)?,
        Command::Diff(args) => diff::run(args)?,
        Command::Restore { checkpoint, which } => restore::run(&which.dir()?, &checkpoint)?,
        Command::Crux { action, which } => lines(crux::run(&which.dir()?, action)?),
        Command::Init { force: _ } => init::run()?,
        Command::Handshake { write } => handshake::run(write)?,
        Command::Trust => trust::run()?,
        Command::Focus { words, prompt } => focus::run(&words, prompt)?,
        Command::Seal { stage, which } => lines(seal::run(&which.dir()?, stage)?),
        Command::Mcp { host } => mcp::serve(host)?,
        Command::Service { action } => service::run(action)?,
        Command::Daemon { action } => daemon::run(action)?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man()?,
        Command::EnsureScaffold => init::ensure_scaffold()?,
        Command::Roster { alpha, peer, peers } => lines(roster::run(alpha, peers.or(peer))),
        Command::Peerlab { .. } => Err(Usage(
            "peerlab is now a peer's mode; set `mode: full-fork` for it in .paircode/peers.yaml"
                .into(),
        ))?,
    }
    Ok(0)
}

fn print_line(stream: &mut impl Write, line: &str) {
    let _ = writeln!(stream, "{}", crate::text::clean(line));
}

/// JSON escapes ASCII's control characters; the others that a terminal acts on are escaped here.
fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    let risky = |c: char| c > '~' && (c.is_control() || ('\u{202a}'..='\u{2069}').contains(&c));
    let escape = |c: char| {
        if risky(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.into()
        }
    };
    let _ = writeln!(
        std::io::stdout(),
        "{}",
        if json.contains(risky) {
            json.chars().map(escape).collect()
        } else {
            json
        }
    );
    Ok(())
}

impl Which {
    fn dir(&self) -> Result<FocusDir> {
        Project::here()?.pick(self.focus.as_deref())
    }
}

fn load(dir: &FocusDir) -> Result<Focus> {
    crate::store::log::load(dir)?.with_context(|| {
        format!(
            "no job has run {}; `paircode drive --continue` starts one",
            dir.name
        )
    })
}

/// An agent may not start jobs, lift gates or grant itself trust.
fn refuse_agents(what: &str) -> Result<()> {
    ensure!(
        std::env::var_os("PAIRCODE_AGENT").is_none(),
        "PAIRCODE_AGENT is set, and an agent of paircode's may not {what}; run this from your own shell"
    );
    Ok(())
}
