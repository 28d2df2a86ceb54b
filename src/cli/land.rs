//! `land`.

use anyhow::Result;

use super::args::LandArgs;
use super::exit::ExitStatus;
use super::print;
use crate::app::Session;
use crate::app::land::{self, LandOutcome, LandRequest, Landed};
use crate::engine::DiffStat;
use crate::{report, text};

pub fn run(session: &Session, args: LandArgs) -> Result<ExitStatus> {
    let request = LandRequest {
        as_pull_request: args.pr,
        by_task: args.by_task,
        force: args.force,
        here: args.here,
        message: args.message,
        verify: args.verify,
    };
    let mut status = ExitStatus::Success;
    if !args.all {
        show(land::one(session, args.which.focus.as_deref(), &request)?)?;
        return Ok(status);
    }
    land::all(session, &request, |dir, landed| {
        if let Err(error) = landed.and_then(show) {
            note!("error: {}: {error:#}", dir.name);
            status = ExitStatus::Error;
        }
    })?;
    Ok(status)
}

/// Fails, after it has said where the job landed, if the worktree could not be removed.
fn show(landed: Landed) -> Result<()> {
    let name = landed.job;
    match landed.outcome {
        LandOutcome::Earlier(landing) => say!(
            "{name} has already {}; if you reset that away, `paircode land --focus {}` lands it again",
            text::unescaped(&report::landing(&landing)),
            name.number()
        ),
        LandOutcome::OnBranch {
            branch,
            commit,
            stat,
        } => {
            stat.iter().for_each(show_files);
            say!("{name} landed on {branch} as {}", commit.short());
        }
        LandOutcome::PullRequestOpened(pull) => {
            say!("{name}: opened {}, into {}", pull.url, pull.base)
        }
        LandOutcome::PullRequestUpdated(pull) => {
            say!("{name}: updated {}, into {}", pull.url, pull.base)
        }
    }
    print::cleanup(landed.cleanup?);
    Ok(())
}

fn show_files(stat: &DiffStat) {
    for line in &stat.list {
        say!("  {line}");
    }
    let more = stat.files.saturating_sub(stat.list.len());
    if more > 0 {
        say!("  and {more} more");
    }
}
