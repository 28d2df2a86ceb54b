//! `land`.

use anyhow::{Result, bail};

use super::args::LandArgs;
use super::exit::ExitStatus;
use super::print;
use crate::app::land::{self, LandRequest, Landed};
use crate::app::{Session, UsageError, lookout};
use crate::store::FocusDir;
use crate::text;

pub fn run(session: &Session, args: LandArgs) -> Result<ExitStatus> {
    let names: Vec<_> = args.jobs.into_iter().chain(args.which.focus).collect();
    if names.len() > 1 && args.message.is_some() {
        bail!(UsageError(
            "a message is for one commit; name one job with -m".into()
        ));
    }
    let request = LandRequest {
        as_pull_request: args.pr,
        then_watches: args.watch,
        by_task: args.by_task,
        force: args.force,
        here: args.here,
        message: args.message,
        verify: args.verify,
        ..LandRequest::default()
    };
    let mut status = ExitStatus::Success;
    let tell = |dir: &FocusDir, landed: Result<Landed>| {
        if let Err(error) = landed.and_then(show) {
            note!("error: {}: {error:#}", dir.name);
            status = ExitStatus::Error;
        }
    };
    match &names[..] {
        [] if args.all => land::all(session, &request, tell)?,
        [] | [_] => show(land::one(
            session,
            names.first().map(String::as_str),
            &request,
        )?)?,
        several => land::named(session, several, &request, tell)?,
    }
    if args.watch {
        watch(session, &names, args.all)?;
    }
    Ok(status)
}

fn watch(session: &Session, names: &[String], all: bool) -> Result<()> {
    let dirs = match names {
        [] if all => None,
        [] => Some(vec![session.job(None)?]),
        _ => Some(session.jobs(names)?),
    };
    let count = lookout::watch_pull_requests(session, dirs.as_deref())?;
    if count > 0 {
        say!(
            "the daemon looks after {}; `paircode unwatch` ends that",
            text::count(count, "pull request")
        );
    }
    Ok(())
}

/// Fails, after it has said where the job landed, if the worktree could not be removed.
fn show(landed: Landed) -> Result<()> {
    print::lines(&landed.files());
    print::lines(&landed.lines());
    landed.cleanup.map(drop)
}
