//! `answer` and `revise`: each tells a job something, and then follows it.

use anyhow::Result;

use super::args::{AnswerArgs, ReviseArgs};
use super::exit::ExitStatus;
use super::{drive, follow, show};
use crate::app::revise::ReviseRequest;
use crate::app::{self, JobOptions, Session, Submitted};

pub fn answer(session: &Session, args: AnswerArgs) -> Result<ExitStatus> {
    let dir = session.job(Some(&args.job))?;
    let words = drive::typed_or_piped(args.text.join(" "))?;
    follow(
        session,
        app::answer::run(session, dir, &words, None)?,
        args.detach,
    )
}

pub fn revise(session: &Session, args: ReviseArgs) -> Result<ExitStatus> {
    let dir = session.job(Some(&args.job))?;
    let mut options = JobOptions {
        context: args.context,
        ..JobOptions::default()
    };
    options.choices.budget = args.budget;
    let request = ReviseRequest {
        words: drive::typed_or_piped(args.text.join(" "))?,
        base: args.base,
        options,
        ..ReviseRequest::default()
    };
    follow(
        session,
        app::revise::run(session, dir, request)?,
        args.detach,
    )
}

fn follow(session: &Session, submitted: Submitted, detach: bool) -> Result<ExitStatus> {
    let dir = submitted.dir.clone();
    let detaches = detach || submitted.detaches;
    follow::or_detach(session, submitted, detaches, |_| {
        say!("");
        show::print_card(&app::show::run(session, &dir)?.view);
        Ok(())
    })
}
