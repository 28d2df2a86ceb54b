//! `send` and `take`.

use anyhow::Result;

use super::args::{SendArgs, TakeArgs};
use super::print::{self, OutputStream};
use crate::app::Session;
use crate::app::transfer::{self, Arrived, RemoteJob, RemoteListing, SendRequest, SentJob, Taken};
use crate::engine::Circumstance;
use crate::report::next_action;
use crate::report::status::Summary;
use crate::text;

pub fn send(session: &Session, args: SendArgs) -> Result<()> {
    let dir = args.which.job(session)?;
    let request = SendRequest {
        remote: args.remote,
        with_untracked: args.with_untracked,
    };
    let SentJob {
        remote,
        take_command,
        notes,
    } = transfer::send(session, &dir, &request)?;
    OutputStream::Stderr.print_all(&notes);
    say!(
        "{} is on {remote}; in another clone, {take_command} takes it",
        dir.name
    );
    Ok(())
}

pub fn take(session: &Session, args: &TakeArgs) -> Result<()> {
    let remote = args.remote.as_deref();
    let Some(wanted) = &args.job else {
        show_listing(transfer::list(session, remote)?);
        return Ok(());
    };
    match transfer::take(session, remote, wanted)? {
        Taken::AheadHere(dir) => say!("{} is already here, and is ahead of the remote", dir.name),
        Taken::UpToDate(dir) => say!("{} is up to date", dir.name),
        Taken::Arrived(arrived) => {
            show_arrival(&arrived);
            print::lines(arrived.cleanup?.and_then(|it| it.line()).as_slice());
        }
    }
    Ok(())
}

fn show_listing(listing: RemoteListing) {
    if listing.jobs.is_empty() {
        return note!(
            "{} has no job; `paircode send` puts one there",
            listing.remote
        );
    }
    for RemoteJob { name, here } in listing.jobs {
        match here {
            Some(dir) => say!("{name}  (here as {})", dir.name),
            None => say!("{name}"),
        }
    }
    note!("{} takes one", listing.take_command);
}

fn show_arrival(arrived: &Arrived) {
    let Arrived {
        dir,
        focus,
        worktree,
        ..
    } = arrived;
    let state = text::line(&Summary::of(focus).state_and_detail(), 200);
    say!("{} is {}: {state}", arrived.name, dir.name);
    say!(
        "branch: {}, in {}",
        worktree.branch,
        worktree.path.display()
    );
    print::lines(&arrived.cautions);
    if !arrived.untrusted.is_empty() {
        say!("It names commands that run only after `paircode trust`:");
    }
    for command in &arrived.untrusted {
        say!("  {command}");
    }
    let next = next_action::command(focus, Circumstance::AsLogged, "HEAD");
    let report = format!("paircode show {}", dir.name.short());
    say!("Next: `{}`", next.unwrap_or(report));
}
