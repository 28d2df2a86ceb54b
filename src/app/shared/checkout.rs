//! The user's own checkout, as an operation outside the daemon sees it.

use anyhow::{Context, Result};

use crate::agent;
use crate::app::session::Session;
use crate::daemon::job_worktree::{JobWorktree, WorktreeRefill};
use crate::daemon::{copy_of_job, ref_prefix};
use crate::engine::{CommitId, Focus, FocusName, StageId, TargetBranch};
use crate::forge::Gh;
use crate::store::env::Env;
use crate::store::secrets::Secrets;
use crate::store::{Home, Project, log};
use crate::workspace::copy::worktree;
use crate::workspace::{JobCopy, Repo, blanking, merge};

/// The project and its repository, with an index of our own.
pub struct Checkout {
    pub home: Home,
    pub project: Project,
    pub env: Env,
    pub repo: Repo,
    /// Holds the index of `repo`.
    _scratch: tempfile::TempDir,
}

impl Checkout {
    pub fn open(session: &Session, project: &Project) -> Result<Self> {
        let home = session.home.clone();
        let env = session.env.clone();
        home.create()?;
        let scratch = tempfile::tempdir_in(home.root())?;
        let state = home.project(project.root());
        Ok(Self {
            repo: Repo::open(project.root(), home.root(), &state, scratch.path(), &env)?,
            project: project.clone(),
            _scratch: scratch,
            home,
            env,
        })
    }

    pub fn gh(&self) -> Result<Gh> {
        Gh::ready(&self.home, self.project.root(), &self.env)
    }

    /// Returns the copy in which the job would continue, if there is one.
    pub fn copy_of(&self, focus: &Focus) -> Result<Option<JobCopy>> {
        copy_of_job(&self.home, focus, &self.repo)
    }

    /// Makes a ticket's worktree again, if it has given that back.
    pub fn refill_worktree(&self, focus: &Focus) -> Result<()> {
        let is_given_back =
            focus.is_a_ticket() && !focus.is_landed() && self.copy_of(focus)?.is_none();
        let found = self.worktree_of(focus)?.zip(WorktreeRefill::of(focus));
        if let Some((found, refill)) = found.filter(|_| is_given_back) {
            let copy = worktree::copy_of(&self.repo, found.worktree)?;
            refill.run(&self.home, &self.project, &copy)?;
        }
        Ok(())
    }

    pub fn worktree_of<'a>(&'a self, focus: &'a Focus) -> Result<Option<JobWorktree<'a>>> {
        JobWorktree::look(&self.home, &self.project, &self.repo, focus)
    }

    /// Blanks out any secret that an interrupted call left in the copy, since no commit may hold
    /// one.
    pub fn blank_unkept_secrets(&self, focus: &Focus, copy: &JobCopy) -> Result<()> {
        let Some(start) = focus.before_alpha().filter(|_| focus.has_unkept_edits()) else {
            return Ok(());
        };
        blanking::blank_new_secrets(copy.repo(), start, &self.secrets())
    }

    /// Returns the user's secrets, for blanking them out of a diff.
    pub fn secrets(&self) -> Secrets {
        let mut env = self.env.clone();
        agent::learn_secrets(&mut env, &self.home, &self.project);
        env.secrets()
    }

    pub fn base(&self, name: &str) -> Result<CommitId> {
        let commit = self.repo.resolve(name);
        commit.with_context(|| format!("--base {name} names no commit; try a branch, such as main"))
    }

    /// Returns whether the job's refs still exist. `paircode clean` removes them.
    pub fn has_refs_of(&self, focus: &Focus) -> Result<bool> {
        Ok(!self.repo.kept_in(&ref_prefix(focus.brief()))?.is_empty())
    }

    /// Returns whether `tip` contains the job's work. The job's commit may have been rebased or
    /// amended, so finding its change there counts too.
    pub fn has_landed_below(&self, focus: &Focus, tip: &CommitId) -> Result<bool> {
        if let Some(landing) = focus.landings().last().filter(|_| focus.is_landed())
            && self.repo.has_like(&landing.commit, tip)?
        {
            return Ok(true);
        }
        let whole = focus.ranges_from(StageId(0));
        Ok(merge::is_in(&self.repo, &whole, tip).unwrap_or(false))
    }

    /// Returns the job without any landing that the current branch lacks, as after `git reset`.
    pub fn without_undone_landings(&self, focus: Focus) -> Result<Focus> {
        let (Some(_), Some(head)) = (focus.landed_on_a_branch(), self.repo.head().commit) else {
            return Ok(focus);
        };
        if focus.merged_in().is_some()
            || !self.has_refs_of(&focus)?
            || self.has_landed_below(&focus, &head)?
        {
            return Ok(focus);
        }
        self.without_undone_landings(focus.without_last_landing())
    }

    /// Returns whether the user has dropped the job, or `clean` has removed its unlanded work.
    pub fn is_thrown_away(&self, focus: &Focus) -> Result<bool> {
        Ok(focus.is_thrown_away(self.has_refs_of(focus)?))
    }

    /// Returns the version of the job's change that would land in its turn. That is the first one
    /// if its repair was not agreed, or was for a job that is thrown away.
    pub fn version_to_land<'a>(&self, focus: &'a Focus) -> &'a Focus {
        let is_kept = |name: &FocusName| {
            let other = log::load_job(&self.project.folder_of(name)?)?;
            anyhow::Ok(!self.is_thrown_away(&other)?)
        };
        let versions = focus.versions_to_land(|name| is_kept(name).unwrap_or(false));
        versions.first().unwrap_or(&focus)
    }

    /// Returns whether HEAD, the job's target or the branch that it landed on has all of its
    /// change.
    pub fn has_change_of(&self, focus: &Focus) -> bool {
        if focus.merged_in().is_some() {
            return true;
        }
        let landed_on = focus
            .landed_on_a_branch()
            .map(|(_, branch)| branch.to_owned());
        let spans = focus.ranges_from(focus.unlanded_from());
        let has_it = |tip: CommitId| match landed_on {
            Some(_) => self.has_landed_below(focus, &tip),
            None => merge::is_in(&self.repo, &spans, &tip),
        };
        let branch = landed_on.clone().or(focus.target().map(|it| it.name));
        let tips = [
            branch.and_then(|it| self.repo.branch_tip(&it)),
            self.repo.head().commit,
        ];
        tips.into_iter()
            .flatten()
            .any(|tip| has_it(tip).unwrap_or(false))
    }

    /// Returns the branch that `--base` names, if it names one.
    pub fn target_named_by(&self, base: &str) -> Option<TargetBranch> {
        let name = self.repo.branch_named_by(base)?;
        Some(TargetBranch {
            name,
            was_named: base != "HEAD",
        })
    }
}
