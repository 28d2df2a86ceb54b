//! The command line. Each command reads its arguments, calls `app`, and prints what comes back.

#[macro_use]
mod print;

mod args;
mod clean;
mod crux;
mod daemon;
mod diff;
mod doctor;
mod drive;
mod drop;
mod exit;
mod flags;
mod focus;
mod follow;
mod follow_up;
mod guesses;
mod help;
mod install;
mod land;
mod list;
mod manual;
mod parse;
mod questions;
mod queue;
mod report;
mod restore;
mod review;
mod service;
mod setup;
mod show;
mod signals;
mod status;
mod terminal;
mod transfer;
mod watch;
mod web;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use self::args::Verb;
use self::exit::ExitStatus;
use self::parse::Invocation;
use crate::agent::acp;
use crate::app::{self, Session, UsageError};
use crate::workspace::merge_back::swap;
use crate::{call, mcp};

/// Runs the `paircode` program on this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let code = match arguments.as_slice() {
        // paircode starts these three itself. They come first, since a call is waiting.
        [first, _] if first == call::SUPERVISE => call::serve().map(|()| 0),
        [first, folder] if first == swap::SWAP => swap::serve(folder.as_ref()),
        [first, rest @ ..] if first == acp::BRIDGE => acp::serve(rest).map(|()| 0),
        _ => invoke(arguments).map(|status| status as u8),
    };
    ExitCode::from(code.unwrap_or_else(|error| fail(&error) as u8))
}

fn invoke(arguments: Vec<OsString>) -> Result<ExitStatus> {
    match parse::invocation(arguments)? {
        Invocation::Run(verb) => run(&terminal::session()?, *verb),
        Invocation::Help { has_every_command } => {
            help::print(has_every_command);
            Ok(ExitStatus::Success)
        }
    }
}

fn fail(error: &anyhow::Error) -> ExitStatus {
    note!("error: {error:#}");
    if error.is::<UsageError>() {
        ExitStatus::Usage
    } else {
        ExitStatus::Error
    }
}

fn run(session: &Session, verb: Verb) -> Result<ExitStatus> {
    match verb {
        Verb::Drive(args) => return drive::drive(session, args),
        Verb::Answer(args) => return follow_up::answer(session, args),
        Verb::Revise(args) => return follow_up::revise(session, args),
        Verb::Drop(args) => return drop::run(session, &args),
        Verb::Ask(args) => return drive::ask(session, args),
        Verb::Stage(args) => return drive::stage(session, args),
        Verb::Review(args) => return review::run(session, args),
        Verb::Land(args) => return land::run(session, args),
        Verb::MergeBack { which } => return restore::merge_back(session, &which.job(session)?),
        Verb::Doctor => return doctor::run(session),
        Verb::Install { force } => return Ok(install::install(session, force)),
        Verb::Uninstall => return Ok(install::uninstall(session)),
        Verb::List(args) => list::run(session, &args)?,
        Verb::Show(args) => show::run(session, args)?,
        Verb::Web(args) => web::run(session, &args)?,
        Verb::Queue(args) => queue::run(session, args)?,
        Verb::Unwatch { jobs } => print::lines(&app::lookout::unwatch(session, &jobs)?),
        Verb::Send(args) => transfer::send(session, args)?,
        Verb::Take(args) => transfer::take(session, &args)?,
        Verb::Clean(args) => clean::run(session, args)?,
        Verb::Status { json, all } => status::status(session, json, all)?,
        Verb::Log { follow, which } => status::log(session, follow, &which)?,
        Verb::Stats { json, all, which } => status::stats(session, json, all, &which)?,
        Verb::Pause { steering, which } => {
            let dir = which.job(session)?;
            print::lines(&app::pause::run(session, &dir, &steering.join(" "))?);
        }
        Verb::Resume { now, which } => {
            let dir = which.job(session)?;
            print::lines(&app::resume::run(session, &dir, now)?);
        }
        Verb::Stop { which } => print::lines(&app::stop::run(session, &which.job(session)?)?),
        Verb::Steer { text, which } => {
            let dir = which.job(session)?;
            print::lines(&app::steer::run(session, &dir, &text.join(" "))?);
        }
        Verb::Watch => watch::run(session)?,
        Verb::Report(args) => report::run(session, &args)?,
        Verb::Diff(args) => diff::run(session, &args)?,
        Verb::Restore { checkpoint, which } => {
            restore::restore(session, &which.job(session)?, &checkpoint)?
        }
        Verb::Crux { action, which } => crux::run(session, &which.job(session)?, action)?,
        Verb::Init => setup::init(session)?,
        Verb::Handshake { write } => setup::handshake(session, write)?,
        Verb::Trust => setup::trust(session)?,
        Verb::Focus { words, prompt } => focus::list_or_open(session, &words, prompt.as_deref())?,
        Verb::Seal { stage, which } => focus::seal(session, &which.job(session)?, stage)?,
        Verb::Mcp { host } => mcp::serve(session, host)?,
        Verb::Service { action } => service::run(session, action)?,
        Verb::Daemon { action } => daemon::run(session, action)?,
        Verb::Completions { shell } => manual::completions(shell),
        Verb::Man => manual::man()?,
    }
    Ok(ExitStatus::Success)
}
