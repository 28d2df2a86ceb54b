//! `drop`.

use anyhow::Result;

use super::args::DropArgs;
use super::exit::ExitStatus;
use super::print;
use crate::app::{Session, drop};

pub fn run(session: &Session, args: &DropArgs) -> Result<ExitStatus> {
    let act = if args.undo { drop::undo } else { drop::run };
    let mut dirs = session.jobs(&args.jobs)?;
    // A later job's change may lie on an earlier one's, so it comes out first and goes in last.
    if !args.undo {
        dirs.reverse();
    }
    let mut status = ExitStatus::Success;
    for dir in dirs {
        match act(session, &dir) {
            Ok(lines) => print::lines(&lines),
            Err(error) => {
                note!("error: {error:#}");
                status = ExitStatus::Error;
            }
        }
    }
    Ok(status)
}
