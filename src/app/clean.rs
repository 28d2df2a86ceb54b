//! `clean`: removes the copies, worktrees and refs that no job needs.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::land;
use super::session::Session;
use super::shared::checkout::Checkout;
use crate::daemon::ref_prefix;
use crate::engine::{CleanFacts, Focus, FocusName, KeepReason};
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, files, lanes, log};
use crate::workspace::copy::worktree;
use crate::workspace::landing::UsersGit;

const DROP: &str = "--unlanded removes it all the same";

/// What `clean` is asked to remove.
#[derive(Default)]
pub struct CleanRequest {
    /// Report what would be removed, and remove nothing.
    pub is_dry_run: bool,
    /// Also remove the work of ended jobs that has not landed.
    pub drops_unlanded: bool,
    /// Clean only the job with this number, folder or slug.
    pub only: Option<String>,
}

/// One thing that `clean` does, or would do in a dry run.
pub enum CleanStep<'a> {
    Keep {
        job: &'a FocusName,
        why: String,
    },
    /// A job's refs are removed. If it has a worktree, of this many bytes, that and its branch are
    /// removed too.
    RemoveJob {
        job: &'a FocusName,
        refs: usize,
        worktree_bytes: Option<u64>,
    },
    /// Files that no commit has were moved out of a worktree. The text names them.
    Saved(String),
    /// Sandboxes that no job is using are removed.
    RemoveCopies {
        bytes: u64,
    },
}

struct Cleaning<'a> {
    checkout: &'a Checkout,
    request: &'a CleanRequest,
    tell: &'a mut dyn FnMut(CleanStep),
    freed: u64,
}

/// Removes what no job needs, and passes each step to `tell`. Returns the number of bytes freed.
pub fn run(
    session: &Session,
    request: &CleanRequest,
    mut tell: impl FnMut(CleanStep),
) -> Result<u64> {
    session.refuse_agents("clean up")?;
    let checkout = Checkout::open(session, &session.project()?)?;
    let waiting = || session.progress("waiting for `paircode land` to end");
    let _no_landing = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
    let only = request.only.as_deref().map(|name| session.job(Some(name)));
    let only = only.transpose()?;
    let mut cleaning = Cleaning {
        checkout: &checkout,
        request,
        tell: &mut tell,
        freed: 0,
    };
    let jobs: Vec<_> = log::load_all(&checkout.project).collect();
    for (dir, focus) in &jobs {
        if only.as_ref().is_none_or(|only| only == dir) {
            let is_awaited = jobs
                .iter()
                .any(|(_, other)| other.waits_to_start_from(focus));
            cleaning.job(dir, focus, is_awaited)?;
        }
    }
    if only.is_none() {
        cleaning.copies()?;
    }
    Ok(cleaning.freed)
}

impl Cleaning<'_> {
    fn job(&mut self, dir: &FocusDir, focus: &Focus, is_awaited: bool) -> Result<()> {
        let Checkout { home, repo, .. } = self.checkout;
        let job = &dir.name;
        let has_worktree = focus
            .brief()
            .worktree
            .as_ref()
            .is_some_and(|it| it.path.is_dir());
        let refs = repo.kept_in(&ref_prefix(focus.brief()))?.len();
        if !has_worktree && refs == 0 {
            return Ok(());
        }
        if let Some(why) = self.why_it_is_needed(focus, is_awaited) {
            (self.tell)(CleanStep::Keep { job, why });
            return Ok(());
        }
        let worktree = self.checkout.worktree_of(focus)?;

        if let Some(worktree) = worktree.as_ref().filter(|_| !self.request.drops_unlanded)
            && let Some(why) = worktree.why_it_stays()?
        {
            let why = format!("{why}; {DROP}");
            (self.tell)(CleanStep::Keep { job, why });
            return Ok(());
        }
        let on_disk = worktree.as_ref().filter(|_| has_worktree);
        let worktree_bytes = on_disk.map(|it| self.count(&worktree::top(repo, it.worktree)));
        (self.tell)(CleanStep::RemoveJob {
            job,
            refs,
            worktree_bytes,
        });
        if self.request.is_dry_run {
            return Ok(());
        }
        if let Some(saved) = worktree.map(|it| it.remove()).transpose()?.flatten() {
            (self.tell)(CleanStep::Saved(saved));
        }
        let state = JobDir::of(home, &focus.brief().uid)?;
        if state.resume_record().is_some_and(|record| !record.active) {
            files::remove(state.path())?;
        }
        repo.forget(&ref_prefix(focus.brief()))
    }

    fn why_it_is_needed(&self, focus: &Focus, is_awaited: bool) -> Option<String> {
        let facts = CleanFacts {
            drops_unlanded: self.request.drops_unlanded,
            is_awaited,
            user_has_change: || self.checkout.has_change_of(focus),
        };
        Some(match focus.why_it_is_kept(facts)? {
            KeepReason::Live(state) => format!("it is {state}"),
            KeepReason::Awaited => format!("another job is to start from it; {DROP}"),
            KeepReason::LandingIsGone => format!("its commit is no longer on its branch; {DROP}"),
            KeepReason::NotLanded => format!("it has not landed; {DROP}"),
        })
    }

    /// Removes the agents' spare copies. The next job makes them again, and reinstalls their
    /// dependencies.
    fn copies(&mut self) -> Result<()> {
        let Checkout { home, project, .. } = self.checkout;
        let (sets, _lock) = lanes::spare_sets(home, project)?;
        for set in sets {
            let bytes = self.count(&set);
            (self.tell)(CleanStep::RemoveCopies { bytes });
            if !self.request.is_dry_run {
                files::remove(&set)?;
            }
        }
        if !self.request.is_dry_run {
            land::remove_copies(self.checkout)?;
        }
        Ok(())
    }

    /// Adds a folder's size to the total, and returns it.
    fn count(&mut self, folder: &Path) -> u64 {
        let paths = files::below(folder, Path::new("")).map(|path| folder.join(path));
        let files = paths.filter_map(|path| path.symlink_metadata().ok());
        // Removing a file with another hard link, as in a package manager's cache, frees nothing.
        let bytes = files
            .filter(|it| it.nlink() == 1)
            .map(|it| it.blocks() * 512)
            .sum::<u64>();
        self.freed += bytes;
        bytes
    }
}
