//! Inspects and removes the worktree of a job that has ended, and makes it again when it is needed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::context::{copy_of_job, ref_prefix};
use crate::engine::{Checkpoint, CommitId, Focus, Stage, Worktree};
use crate::store::{Home, Project, files};
use crate::text;
use crate::workspace::copy::worktree;
use crate::workspace::leftovers::Leftovers;
use crate::workspace::{ChangedFile, JobCopy, Repo, checkpoint};

/// The worktree of a job that has ended, with what it holds.
pub struct JobWorktree<'a> {
    repo: &'a Repo,
    /// The folder for its files that no commit has.
    aside: PathBuf,
    /// Where paircode last put the branch. `None` if the copy is gone.
    head: Option<CommitId>,
    focus: &'a Focus,
    pub worktree: &'a Worktree,
    /// A checkpoint of the worktree's current files. `None` if its folder is gone.
    pub now: Option<Checkpoint>,
    leftovers: Leftovers,
}

/// What became of a worktree that was to be removed.
pub enum WorktreeCleanup {
    /// It was removed. The text names any files that were moved out of it first.
    Removed {
        saved: Option<String>,
    },
    Kept {
        path: PathBuf,
        why: &'static str,
    },
}

impl WorktreeCleanup {
    /// Says what became of the worktree, if there is anything to say.
    pub fn line(&self) -> Option<String> {
        match self {
            Self::Kept { path, why } => Some(format!("{} stays: {why}", path.display())),
            Self::Removed { saved } => saved.clone(),
        }
    }
}

impl<'a> JobWorktree<'a> {
    /// Inspects the job's worktree. Returns `None` for a job with no branch.
    pub fn look(
        home: &Home,
        project: &Project,
        repo: &'a Repo,
        focus: &'a Focus,
    ) -> Result<Option<Self>> {
        let is_ours = |it: &&Worktree| {
            let top = worktree::top(repo, it);
            home.holds_worktree(&top) && home.holds_worktree(&it.path)
        };
        let Some(worktree) = focus.brief().worktree.as_ref().filter(is_ours) else {
            return Ok(None);
        };
        let (mut now, mut head, mut leftovers) = (None, None, Leftovers::default());
        if let Some(copy) = copy_of_job(home, focus, repo)?.filter(|_| !focus.awaits_worktree()) {
            let taken = checkpoint::take(copy.repo(), focus.tip(), "Keep the worktree as it is")?;
            leftovers = Leftovers::of(repo, copy.repo(), &taken.kept_out)?;
            head = copy.repo().head().commit;
            now = Some(taken);
        }
        Ok(Some(Self {
            repo,
            aside: home.left_by(project.root(), &ref_prefix(focus.brief())),
            head,
            focus,
            worktree,
            now,
            leftovers,
        }))
    }

    /// The files that have been edited in the worktree since the job's last checkpoint.
    pub fn edits(&self) -> Result<Vec<String>> {
        self.changed_in(self.now.as_ref().map(|now| &now.commit))
    }

    /// The files that the user has changed in commits on the job's branch since its last
    /// checkpoint.
    pub fn edits_on_branch(&self) -> Result<Vec<String>> {
        let repo = self.repo;
        let branch = repo.resolve(&format!("refs/heads/{}", self.worktree.branch));
        let (Some(branch), Some(tip)) = (branch, self.focus.tip()) else {
            return Ok(vec![]);
        };
        let is_where_we_put_it = self.head.as_ref() == Some(&branch);
        if is_where_we_put_it || repo.is_ancestor(&branch, &tip.commit)? {
            return Ok(vec![]);
        }
        self.changed_in(Some(&branch))
    }

    pub fn has_later_edits(&self) -> Result<bool> {
        Ok(!self.edits()?.is_empty() || !self.edits_on_branch()?.is_empty())
    }

    fn changed_in(&self, later: Option<&CommitId>) -> Result<Vec<String>> {
        let (Some(tip), Some(later)) = (self.focus.tip(), later) else {
            return Ok(vec![]);
        };
        let entries = self.repo.entries(&tip.commit, later)?;
        Ok(entries.iter().map(ChangedFile::name).collect())
    }

    /// Returns why the worktree must be kept, if removing it would lose work.
    pub fn why_it_stays(&self) -> Result<Option<&'static str>> {
        if self.has_later_edits()? {
            return Ok(Some("its worktree or branch has later edits"));
        }
        Ok(self.why_no_commit_would_do())
    }

    /// Returns why the worktree must be kept even if its edits are saved elsewhere: it may hold
    /// work that no commit can.
    pub fn why_no_commit_would_do(&self) -> Option<&'static str> {
        let has_unseen = self.focus.tip().is_some_and(|tip| !tip.unseen.is_empty());
        let holds_unseen_files = self.now.is_some() && has_unseen;
        (self.leftovers.has_edited_submodules || holds_unseen_files)
            .then_some("its worktree may have work that no commit has, such as in a submodule")
    }

    /// Removes the worktree, unless a reason to keep it is given.
    pub fn remove_unless(&self, why_it_stays: Option<&'static str>) -> Result<WorktreeCleanup> {
        Ok(match why_it_stays {
            Some(why) => WorktreeCleanup::Kept {
                path: self.worktree.path.clone(),
                why,
            },
            None => WorktreeCleanup::Removed {
                saved: self.remove()?,
            },
        })
    }

    /// Removes the worktree and its branch. Returns a line about any files that were saved from it.
    pub fn remove(&self) -> Result<Option<String>> {
        let saved = self.remove_copy()?;
        worktree::remove_branch(self.repo, self.worktree)?;
        Ok(saved)
    }

    /// Removes the worktree, and leaves its branch. Returns a line about any files that were saved
    /// from it, now or when it was last removed.
    pub fn remove_copy(&self) -> Result<Option<String>> {
        let top = worktree::top(self.repo, self.worktree);
        for path in self.in_no_commit() {
            let (from, to) = (files::inside(&top, path), files::inside(&self.aside, path));
            let (Ok(from), Ok(to)) = (from, to) else {
                continue;
            };
            if from.exists() && !is_a_copy(path, &top, &self.repo.top) {
                std::fs::create_dir_all(to.parent().unwrap_or(&self.aside))?;
                // An earlier copy of the job may have left the same path.
                let mut names = (0..).map(|copies| to.with_added_extension("~".repeat(copies)));
                let free = names.find(|it| !it.exists());
                std::fs::rename(from, free.unwrap_or(to))?;
            }
        }
        worktree::remove_folder(self.repo, &top)?;
        let names = text::line(&files::names(&self.aside).join(", "), 300);
        let line = format!(
            "in no commit, and so moved to {}: {names}",
            self.aside.display()
        );
        Ok((!names.is_empty()).then_some(line))
    }

    fn in_no_commit(&self) -> impl Iterator<Item = &str> {
        let builds = self
            .focus
            .stages()
            .iter()
            .filter_map(Stage::last_checkpoint);
        let ignored = builds.flat_map(|checkpoint| &checkpoint.ignored_sources);
        let paths = self
            .leftovers
            .paths
            .iter()
            .chain(ignored.map(|it| &it.path));
        paths.map(String::as_str)
    }
}

/// Returns whether the checkout has identical copies of all files at this path. That is so for the
/// files that the `copy` setting names.
fn is_a_copy(path: &str, worktree: &Path, checkout: &Path) -> bool {
    let is_there = |file: PathBuf| {
        let (copy, original) = (worktree.join(&file), checkout.join(&file));
        let size = |path: &Path| path.metadata().map(|meta| meta.len()).ok();
        let read = |path| std::fs::read(path).ok();
        size(&copy) == size(&original) && read(&copy) == read(&original)
    };
    if worktree.join(path).is_dir() {
        files::below(worktree, Path::new(path)).all(is_there)
    } else {
        is_there(path.into())
    }
}

/// What it takes to make a job's worktree again.
#[derive(Clone)]
pub struct WorktreeRefill {
    worktree: Worktree,
    commit: CommitId,
    /// The files that alpha wrote, and that no commit has.
    loose_files: Vec<String>,
    refs: String,
}

impl WorktreeRefill {
    pub fn of(focus: &Focus) -> Option<Self> {
        let began_at = || focus.began()?.from.clone();
        Some(Self {
            worktree: focus.brief().worktree.clone()?,
            commit: focus
                .tip()
                .map(|tip| tip.commit.clone())
                .or_else(began_at)?,
            loose_files: focus.stages().iter().flat_map(Stage::loose_files).collect(),
            refs: ref_prefix(focus.brief()),
        })
    }

    /// Fills the copy, and moves alpha's files back into it.
    pub fn run(&self, home: &Home, project: &Project, copy: &JobCopy) -> Result<()> {
        worktree::refill(copy, &self.worktree, &self.commit)?;
        let aside = home.left_by(project.root(), &self.refs);
        for path in &self.loose_files {
            let (from, to) = (
                files::inside(&aside, path)?,
                files::inside(&copy.repo().top, path)?,
            );
            if from.exists() && !to.exists() {
                std::fs::create_dir_all(to.parent().unwrap_or(&copy.repo().top))?;
                std::fs::rename(from, to)?;
            }
        }
        Ok(())
    }
}
