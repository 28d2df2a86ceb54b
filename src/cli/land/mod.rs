//! `land`: a job's change becomes the user's commit, on their branch or in a pull request.
//!
//! Each step that others can see is preceded by a ref that names its commit, and the job's log is
//! told last. So a second run knows how far a killed one came.

mod description;
mod job;
mod making;
mod on_branch;
mod pull_request;

use anyhow::{Result, ensure};

use self::job::Job;
pub use self::making::remove_copies;
use super::args::Land;
use super::caller::refuse_agents;
use super::checkout::Checkout;
use super::exit::ERROR;
use super::signals::Interrupt;
use crate::store::{FocusDir, Project};
use crate::workspace::landing::UsersGit;

pub fn run(args: &Land) -> Result<u8> {
    refuse_agents("land a change")?;
    let checkout = Checkout::open(&Project::here()?)?;
    ensure!(
        !checkout.repo.private,
        "this folder is not in a git repository, so there is nothing to commit to; run `git init`"
    );
    let waiting = || note!("waiting for another `paircode land` to end");
    let git = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
    let interrupt = Interrupt::catch(|| {})?;
    let land = |dir: FocusDir| {
        let job = Job::load(&checkout, &git, &interrupt, args, dir)?;
        if args.pr {
            pull_request::land(&job)
        } else {
            on_branch::land(&job)
        }
    };
    if !args.all {
        return land(args.which.dir()?).map(|()| 0);
    }
    let ready = ready(&checkout, args)?;
    ensure!(
        !ready.is_empty(),
        "no job is ready to land; see `paircode report --all`"
    );
    let mut exit = 0;
    for dir in ready {
        ensure!(!interrupt.came(), "interrupted");
        if let Err(error) = land(dir.clone()) {
            note!("error: {}: {error:#}", dir.name);
            exit = ERROR;
        }
    }
    Ok(exit)
}

/// Oldest first, so that a job comes after the one that it builds on. One that is in a pull request
/// is left to that.
fn ready(checkout: &Checkout, args: &Land) -> Result<Vec<FocusDir>> {
    let mut ready = vec![];
    for (dir, focus) in checkout.jobs()? {
        let is_for_here = args.pr || focus.pushed().is_none();
        if focus.is_ready_to_land() && is_for_here && checkout.has_refs_of(&focus)? {
            ready.push(dir);
        }
    }
    Ok(ready)
}
