//! `clean`: removes the copies, worktrees and refs that no job needs.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::args::Clean;
use super::caller::refuse_agents;
use super::checkout::Checkout;
use super::job_worktree::JobWorktree;
use super::land;
use crate::daemon::ref_prefix;
use crate::engine::{End, Focus, Stage};
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, Project, files, lanes};
use crate::text;
use crate::workspace::copy::worktree;
use crate::workspace::landing::UsersGit;

const DROP: &str = "--unlanded removes it all the same";

struct Cleaning<'a> {
    checkout: &'a Checkout,
    args: &'a Clean,
    freed: u64,
}

pub fn run(args: &Clean) -> Result<()> {
    refuse_agents("clean up")?;
    let checkout = Checkout::open(&Project::here()?)?;
    let waiting = || note!("waiting for `paircode land` to end");
    let _no_landing = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
    let only = args
        .focus
        .as_deref()
        .map(|name| checkout.project.pick(Some(name)));
    let only = only.transpose()?;
    let mut cleaning = Cleaning {
        checkout: &checkout,
        args,
        freed: 0,
    };
    let jobs = checkout.jobs()?;
    for (dir, focus) in &jobs {
        if only.as_ref().is_none_or(|only| only == dir) {
            let is_awaited = jobs.iter().any(|(_, other)| awaits(other, dir));
            cleaning.job(dir, focus, is_awaited)?;
        }
    }
    if only.is_none() {
        cleaning.copies()?;
    }
    let verb = if args.dry_run { "would free" } else { "freed" };
    say!("{verb} {}", text::size(cleaning.freed as usize));
    Ok(())
}

fn awaits(focus: &Focus, other: &FocusDir) -> bool {
    focus.after() == Some(&other.name) && focus.awaits_worktree()
}

impl Cleaning<'_> {
    fn job(&mut self, dir: &FocusDir, focus: &Focus, is_awaited: bool) -> Result<()> {
        let Checkout { home, repo, .. } = self.checkout;
        let has_worktree = focus
            .brief
            .worktree
            .as_ref()
            .is_some_and(|it| it.path.is_dir());
        let refs = repo.kept_in(&ref_prefix(&focus.brief))?.len();
        if !has_worktree && refs == 0 {
            return Ok(());
        }
        if let Some(why) = self.why_it_is_needed(focus, is_awaited) {
            say!("keeping {}: {why}", dir.name);
            return Ok(());
        }
        let worktree = JobWorktree::look(self.checkout, focus)?;
        let mut parts = vec![text::count(refs, "ref")];
        if let Some(worktree) = worktree.as_ref().filter(|_| !self.args.unlanded)
            && let Some(why) = worktree.why_it_stays()?
        {
            say!("keeping {}: {why}; {DROP}", dir.name);
            return Ok(());
        }
        if let Some(worktree) = worktree.as_ref().filter(|_| has_worktree) {
            let size = self.count(&worktree::top(repo, worktree.worktree));
            parts.insert(0, format!("its worktree ({size}) and branch"));
        }
        self.announce(&format!("{}: {}", dir.name, parts.join(", ")));
        if self.args.dry_run {
            return Ok(());
        }
        if let Some(saved) = worktree.map(|it| it.remove()).transpose()?.flatten() {
            say!("{saved}");
        }
        let state = JobDir::of(home, &focus.brief.uid)?;
        if state.ticket().is_some_and(|ticket| !ticket.active) {
            files::remove(state.path())?;
        }
        repo.forget(&ref_prefix(&focus.brief))
    }

    fn why_it_is_needed(&self, focus: &Focus, is_awaited: bool) -> Option<String> {
        if focus.end.is_none() {
            return Some(format!("it is {}", focus.state()));
        }
        let is_on_a_branch = focus.landed_on_a_branch().is_some();
        let has_built = focus.end == Some(End::Done) && focus.stages.iter().any(Stage::executes);
        let is_a_finished_review = has_built && focus.review_only();
        if is_on_a_branch || is_a_finished_review || self.args.unlanded {
            None
        } else if is_awaited {
            Some(format!("another job is to start from it; {DROP}"))
        } else if has_built && self.checkout.has_change_of(focus) {
            None
        } else {
            Some(format!("it has not landed; {DROP}"))
        }
    }

    /// The next job makes them again, and installs their dependencies again.
    fn copies(&mut self) -> Result<()> {
        let Checkout { home, project, .. } = self.checkout;
        let (sets, _lock) = lanes::spare_sets(home, project)?;
        for set in sets {
            let size = self.count(&set);
            self.announce(&format!("a set of the agents' copies ({size})"));
            if !self.args.dry_run {
                files::remove(&set)?;
            }
        }
        if !self.args.dry_run {
            land::remove_copies(self.checkout)?;
        }
        Ok(())
    }

    fn announce(&self, what: &str) {
        let verb = if self.args.dry_run {
            "would remove"
        } else {
            "removing"
        };
        say!("{verb} {what}");
    }

    /// Adds a folder's size to the total, and returns it in words.
    fn count(&mut self, folder: &Path) -> String {
        let paths = files::below(folder, Path::new("")).map(|path| folder.join(path));
        let files = paths.filter_map(|path| path.symlink_metadata().ok());
        // A file with another name, as a package manager's cache gives it, frees nothing.
        let bytes = files
            .filter(|it| it.nlink() == 1)
            .map(|it| it.blocks() * 512)
            .sum::<u64>();
        self.freed += bytes;
        text::size(bytes as usize)
    }
}
