//! What one op has to work with, on a thread of its own.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::daemon::context::{JobContext, obeying};
use crate::engine::CommitId;
use crate::store::sandboxes;
use crate::workspace::{Interrupt, Repo, Sandbox};

pub struct Worker {
    pub context: Arc<JobContext>,
    pub interrupt: Interrupt,
    git_commands: Option<BTreeSet<String>>,
    repo: OnceCell<Repo>,
}

impl Worker {
    pub fn new(
        context: Arc<JobContext>,
        interrupt: Interrupt,
        git_commands: Option<BTreeSet<String>>,
    ) -> Self {
        Self {
            context,
            interrupt,
            git_commands,
            repo: OnceCell::new(),
        }
    }

    /// Its commands end when the op is ended, and obey no setting that was made during the job.
    pub fn repo(&self) -> Result<&Repo> {
        if let Some(repo) = self.repo.get() {
            return Ok(repo);
        }
        let repo = self.context.unguarded_repo()?.ended_by(&self.interrupt);
        let repo = obeying(repo, self.git_commands.as_ref())?;
        Ok(self.repo.get_or_init(|| repo))
    }

    /// Keeps a commit among the focus's refs.
    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.repo()?
            .keep(&format!("{}/{name}", self.context.refs), commit)
    }

    pub fn sandbox(&self, name: &str) -> Result<Sandbox> {
        let JobContext {
            home, dir, lane, ..
        } = &*self.context;
        Ok(Sandbox::new(
            self.repo()?,
            sandboxes::path(home, &dir.project, *lane, name),
        ))
    }
}
