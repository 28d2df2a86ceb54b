//! Parses arguments, talks to the daemon, and prints. One file for each command or family of
//! commands.

#[macro_use]
mod print;

mod agent_lines;
mod args;
mod caller;
mod checkout;
mod chosen;
mod clean;
mod client;
mod control;
mod crux;
mod daemon;
mod diff;
mod digest;
mod doctor;
mod drive;
mod exit;
mod focus;
mod follow;
mod github;
mod handshake;
mod init;
mod install;
mod invoke;
mod job_worktree;
mod land;
mod log;
mod manual;
mod mcp;
mod merge_back;
mod probe;
mod queue;
mod records;
mod report;
mod restore;
mod review;
mod roster;
mod runner;
mod seal;
mod service;
mod service_manager;
mod signals;
mod stats;
mod status;
mod submit;
mod tests_ahead;
mod travel;
mod trust;
mod watch;
mod words;

use std::process::ExitCode;

use anyhow::Result;

use self::args::Command;
use self::exit::{ERROR, USAGE, Usage};
use crate::agent::acp;
use crate::call;
use crate::workspace::merge_back::swap;

/// Runs the `paircode` program on this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match arguments.as_slice() {
        // Before anything else is set up: a call is waiting for it.
        [first, _] if first == call::SUPERVISE => call::serve().map(|()| 0),
        [first, folder] if first == swap::SWAP => swap::serve(folder.as_ref()),
        [first, rest @ ..] if first == acp::BRIDGE => acp::serve(rest).map(|()| 0),
        _ => words::parse(arguments).and_then(run),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        note!("error: {error:#}");
        if error.is::<Usage>() { USAGE } else { ERROR }
    }))
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Drive(args) => return drive::drive(args),
        Command::Ask(args) => return drive::ask(args),
        Command::Review(args) => return review::run(&args),
        Command::Stage(args) => return drive::stage(args),
        Command::Land(args) => return land::run(&args),
        Command::Doctor => return doctor::run(),
        Command::Invoke(args) => return invoke::run(args),
        Command::Install { force } => return install::install(force),
        Command::Uninstall => return install::uninstall(),
        Command::Queue(args) => queue::run(&args)?,
        Command::Send(args) => travel::send(&args)?,
        Command::Take(args) => travel::take(&args)?,
        Command::Clean(args) => clean::run(&args)?,
        Command::Status { json, all } => status::run(json, all)?,
        Command::Pause { steering, which } => {
            print::lines(&control::pause(&which.dir()?, &steering.join(" "))?)
        }
        Command::Resume { now, which } => print::lines(&control::resume(&which.dir()?, now)?),
        Command::Stop { which } => print::lines(&control::stop(&which.dir()?)?),
        Command::Steer { text, which } => {
            print::lines(&control::steer(&which.dir()?, &text.join(" "))?)
        }
        Command::Log { follow, which } => log::run(follow, which)?,
        Command::Watch => watch::run()?,
        Command::Report {
            all: true,
            html,
            json,
            ..
        } => digest::run(html, json)?,
        Command::Report {
            json: true, which, ..
        } => report::json(&which.dir()?)?,
        Command::Report {
            html, pr, which, ..
        } => report::run(&which.dir()?, html, pr)?,
        Command::Stats { json, all, which } => stats::run(json, all, which)?,
        Command::Diff(args) => diff::run(args)?,
        Command::Restore { checkpoint, which } => restore::run(&which.dir()?, &checkpoint)?,
        Command::MergeBack { which } => return merge_back::run(&which.dir()?),
        Command::Crux { action, which } => print::lines(&crux::run(&which.dir()?, action)?),
        Command::Init { force: _ } => init::run()?,
        Command::Handshake { write } => handshake::run(write)?,
        Command::Trust => trust::run()?,
        Command::Focus { words, prompt } => focus::run(&words, prompt)?,
        Command::Seal { stage, which } => print::lines(&seal::run(&which.dir()?, stage)?),
        Command::Mcp { host } => mcp::serve(host)?,
        Command::Service { action } => service::run(action)?,
        Command::Daemon { action } => daemon::run(action)?,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man()?,
        Command::EnsureScaffold => init::ensure_scaffold()?,
        Command::Roster { alpha, peer, peers } => print::lines(&roster::run(alpha, peers.or(peer))),
        Command::Peerlab { .. } => Err(Usage(
            "peerlab is now a peer's mode; set `mode: full-fork` for it in .paircode/peers.yaml"
                .into(),
        ))?,
    }
    Ok(0)
}
