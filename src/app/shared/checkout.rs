//! The user's own checkout, as an operation outside the daemon sees it.

use anyhow::{Context, Result};

use crate::agent;
use crate::app::session::Session;
use crate::daemon::{copy_of_job, ref_prefix};
use crate::engine::{CommitId, Focus, StageId};
use crate::store::env::Env;
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, Home, Project, log};
use crate::workspace::{JobCopy, Keeping, Repo, blanking, merge};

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

    /// The copy that the job would go on in, if there is one.
    pub fn copy_of(&self, focus: &Focus) -> Result<Option<JobCopy>> {
        let keeping = Keeping {
            private: Some(JobDir::of(&self.home, &focus.brief().uid)?.private()),
            ..Keeping::of(focus)
        };
        copy_of_job(&self.home, focus, &self.repo.clone().keeping(keeping))
    }

    /// A call that was cut off may have left a secret in the copy, which no commit may hold.
    pub fn blank_unkept_secrets(&self, focus: &Focus, copy: &JobCopy) -> Result<()> {
        let Some(start) = focus.before_alpha().filter(|_| focus.has_unkept_edits()) else {
            return Ok(());
        };
        let mut env = self.env.clone();
        agent::learn_secrets(&mut env, &self.home, &self.project);
        blanking::blank_new_secrets(copy.repo(), start, &env.secrets())
    }

    pub fn base(&self, name: &str) -> Result<CommitId> {
        let commit = self.repo.resolve(name);
        commit.with_context(|| format!("--base {name} names no commit; try a branch, such as main"))
    }

    /// `paircode clean` has not taken the job's checkpoints.
    pub fn has_refs_of(&self, focus: &Focus) -> Result<bool> {
        Ok(!self.repo.kept_in(&ref_prefix(focus.brief()))?.is_empty())
    }

    /// The job's own commit may have been rebased or amended since, so its change counts too.
    pub fn has_landed_below(&self, focus: &Focus, tip: &CommitId) -> Result<bool> {
        if let Some(landing) = focus.landings().last().filter(|_| focus.is_landed())
            && self.repo.has_like(&landing.commit, tip)?
        {
            return Ok(true);
        }
        let whole = focus.spans_from(StageId(0));
        Ok(merge::is_in(&self.repo, &whole, tip).unwrap_or(false))
    }

    /// The job less a landing that the user has undone since, as `git reset` does.
    pub fn as_it_stands(&self, focus: Focus) -> Result<Focus> {
        let Some((_, branch)) = focus.landed_on_a_branch() else {
            return Ok(focus);
        };
        if !self.has_refs_of(&focus)? {
            return Ok(focus);
        }
        let names = [format!("refs/heads/{branch}"), "HEAD".into()];
        for tip in names.iter().filter_map(|name| self.repo.resolve(name)) {
            if self.has_landed_below(&focus, &tip)? {
                return Ok(focus);
            }
        }
        self.as_it_stands(focus.without_last_landing())
    }

    /// All of the project's jobs, each as it stands.
    pub fn jobs(&self) -> Result<Vec<(FocusDir, Focus)>> {
        let jobs = log::load_all(&self.project);
        jobs.map(|(dir, focus)| Ok((dir, self.as_it_stands(focus)?)))
            .collect()
    }

    /// Whether HEAD has all of the job's change, as after a merge by hand.
    pub fn has_change_of(&self, focus: &Focus) -> bool {
        let spans = focus.spans_from(focus.unlanded_from());
        let head = self.repo.head().commit;
        head.is_some_and(|head| merge::is_in(&self.repo, &spans, &head).unwrap_or(false))
    }
}
