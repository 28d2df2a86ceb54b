//! What one op has to work with, on a thread of its own.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::agent::credentials::{self, SecretsFor};
use crate::agent::rules::{RuleSettings, Rules};
use crate::call::confine::Bounds;
use crate::daemon::bounds;
use crate::daemon::context::JobContext;
use crate::daemon::job_worktree::WorktreeRefill;
use crate::engine::{
    Agent, Checkpoint, CommitId, CurrentTree, Focus, Grants, NamedCommand, ProjectSettings,
    SetUpSpec, Time,
};
use crate::locked;
use crate::store::env::Env;
use crate::workspace::copy::relocation::Relocation;
use crate::workspace::copy::stamp::SetUpRecord;
use crate::workspace::copy::withheld::WithheldFiles;
use crate::workspace::copy::{environment, worktree};
use crate::workspace::merge_back::agents_files;
use crate::workspace::tools::Package;
use crate::workspace::{
    CheckpointPolicy, Head, Interrupt, JobCopy, Repo, Sandbox, checkpoint, private_files,
};

/// The job's context and a copy of its settings, for one op on its own thread.
#[derive(Clone)]
pub struct Worker {
    pub context: Arc<JobContext>,
    pub interrupt: Interrupt,
    pub project: ProjectSettings,
    /// How to set up a copy that has the same files as the job's copy.
    pub set_up: SetUpSpec,
    /// The time limit for one command of a copy's set-up, in seconds.
    pub set_up_timeout: u64,
    /// A key that changes whenever the user has had the chance to fix a failed set-up.
    pub attempt: String,
    /// The job's own test commands, without those of other packages.
    pub verify: Vec<NamedCommand>,
    /// Set if the user named them.
    pub has_users_verify: bool,
    pub rules_as_of: Option<CommitId>,
    pub rule_settings: RuleSettings,
    pub confines_commands: bool,
    /// Set if the code is a stranger's. It then gets nothing that the user granted to their own
    /// code.
    pub is_of_a_stranger: bool,
    pub runs_nothing: bool,
    /// Set if `execute` has begun, and the job has no copy yet.
    pub awaits_copy: bool,
    /// The last commit that has none of alpha's work. `None` until alpha has written.
    pub before_alpha: Option<CommitId>,
    agents: Vec<Agent>,
    current_tree: CurrentTree,
    last_checkpoint: Option<Checkpoint>,
    refill: Option<WorktreeRefill>,
    stood_in: PathBuf,
    /// When the change began. That is before the stage began, if it continues an earlier pass.
    change_began: Time,
    keeping: CheckpointPolicy,
    checkout: OnceCell<Repo>,
}

impl Worker {
    pub fn new(context: Arc<JobContext>, interrupt: Interrupt, focus: &Focus) -> Self {
        let build = focus.stage().and_then(|stage| focus.review_base(stage));
        let stage_started = focus
            .stage()
            .map_or(focus.opened(), |stage| stage.started());
        let keeping = CheckpointPolicy {
            private: Some(context.job.private()),
            ..CheckpointPolicy::of(focus)
        };
        Self {
            context,
            interrupt,
            project: focus.project_settings(),
            set_up: focus.set_up_for(None),
            set_up_timeout: focus.choices().verify_timeout(),
            attempt: format!("{}-{}", focus.brief().uid, focus.taken_up()),
            rules_as_of: focus.rules_as_of().cloned(),
            rule_settings: RuleSettings::by(
                &focus.settings().project,
                &focus.settings().roster,
                &focus.brief().stood_in,
            ),
            stood_in: focus.brief().stood_in.clone(),
            verify: focus.own_verify_commands(),
            has_users_verify: focus.has_users_verify(),
            confines_commands: focus.isolation().confines_commands(),
            is_of_a_stranger: focus.is_of_a_stranger(),
            runs_nothing: focus.runs_nothing(),
            awaits_copy: focus.awaits_copy(),
            before_alpha: focus.before_alpha().cloned(),
            agents: focus.settings().roster.all().cloned().collect(),
            current_tree: focus.current_tree(),
            last_checkpoint: focus.tip().cloned(),
            refill: WorktreeRefill::of(focus),
            change_began: build.and_then(|base| base.taken).unwrap_or(stage_started),
            keeping,
            checkout: OnceCell::new(),
        }
    }

    /// The user's repository, which has the job's commits. Its commands end when the op is ended.
    pub fn checkout(&self) -> Result<&Repo> {
        if let Some(repo) = self.checkout.get() {
            return Ok(repo);
        }
        let repo = self.context.checkout()?.ended_by(&self.interrupt);
        Ok(self
            .checkout
            .get_or_init(|| repo.keeping(self.keeping.clone())))
    }

    /// Returns the user's repository with a fresh index, for a snapshot of the user's own files. It
    /// is usable for as long as the returned folder exists.
    pub fn users_files(&self) -> Result<(Repo, tempfile::TempDir)> {
        let (repo, index) = self.checkout()?.afresh()?;
        let keeping = CheckpointPolicy {
            include: self.project.include.clone(),
            ..CheckpointPolicy::default()
        };
        Ok((repo.keeping(keeping), index))
    }

    /// Where the job's copy is, or is to be.
    pub fn place_of_copy(&self) -> Result<JobCopy> {
        let _index = locked(&self.context.index);
        match &self.context.worktree {
            Some(tree) => worktree::copy_of(self.checkout()?, tree),
            None => JobCopy::at(self.checkout()?, self.context.job.copy()),
        }
    }

    /// Returns the copy in which alpha builds. A lost copy is recreated from the last checkpoint.
    pub fn jobs_copy(&self) -> Result<JobCopy> {
        let copy = self.place_of_copy()?;
        let _index = locked(&self.context.index);
        if let Some(refill) = self.refill.as_ref().filter(|_| !copy.exists()) {
            refill.run(&self.context.home, &self.context.dir.project, &copy)?;
        } else if !copy.exists() {
            let last = self
                .last_checkpoint
                .as_ref()
                .context("the job's copy is gone; start a new job")?;
            let head = Head {
                commit: last.head.clone(),
                branch: last.branch.clone(),
            };
            copy.fill(&last.commit, &head)?;
        }
        Ok(copy)
    }

    /// Keeps a commit among the focus's refs.
    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.checkout()?
            .keep(&format!("{}/{name}", self.context.refs), commit)
    }

    /// Returns a commit of the project's files as the job sees them now.
    pub fn project_now(&self) -> Result<CommitId> {
        let take = |repo: &Repo| Ok(checkpoint::take(repo, None, "Copy the project")?.commit);
        match &self.current_tree {
            CurrentTree::Commit(commit) => Ok(commit.clone()),
            CurrentTree::Checkout => take(&self.users_files()?.0),
            CurrentTree::JobsCopy => {
                let copy = self.jobs_copy()?;
                let _index = locked(&self.context.index);
                take(copy.repo())
            }
        }
    }

    pub fn sandbox(&self, name: &str) -> Result<Sandbox> {
        Ok(Sandbox::new(
            self.checkout()?,
            self.context.sandboxes()?.join(name),
        ))
    }

    /// The files that are withheld from every copy.
    pub fn withheld(&self, rules: &Rules) -> WithheldFiles {
        WithheldFiles {
            denied: rules.denied.files_for_commands().cloned().collect(),
            wanted: self.project.copy.clone(),
        }
    }

    /// The files of the checkout that an earlier job wrote, and that the user has not committed.
    pub fn agents_files_in_checkout(&self) -> Result<Vec<String>> {
        agents_files::list(&self.users_files()?.0, &self.context.state())
    }

    /// The git-ignored files of the checkout that an earlier job wrote. No copy gets these unasked.
    pub fn agents_loose_files_in_checkout(&self) -> Result<Vec<String>> {
        Ok(agents_files::list_loose(
            self.checkout()?,
            &self.context.state(),
        ))
    }

    pub fn package(&self, root: &Path) -> Package {
        Package {
            root: root.into(),
            stood_in: self.stood_in.clone(),
        }
    }

    /// The package's folder and each folder above it, as paths from the top of the working tree.
    pub fn package_folders(&self, repo: &Repo) -> Vec<PathBuf> {
        let folders = self.stood_in.ancestors();
        folders.map(|folder| repo.prefix.join(folder)).collect()
    }

    pub fn grants(&self) -> Grants {
        if self.is_of_a_stranger {
            Grants::default()
        } else {
            self.project.grants.clone()
        }
    }

    /// What any call or command of this job can reach, besides the folders that are its own.
    pub fn bounds(&self, rules: &Rules) -> Result<Bounds> {
        let JobContext { home, dir, env, .. } = &*self.context;
        let mut bounds = bounds::anywhere(home, &dir.project, env);
        if env.which("git", dir.project.root()).is_some() {
            self.context.hidden_checkout()?.add_to(&mut bounds);
        } else {
            bounds.hidden.push(dir.project.root().into());
        }
        bounds.hidden.extend(rules.denied.paths_outside());
        bounds::grant(&mut bounds, &self.grants(), &dir.project, env);
        Ok(bounds)
    }

    /// What a call or command that runs in this copy can reach. It can read the copy, but the
    /// caller must add the right to write there.
    pub fn bounds_in(&self, copy: &Repo, rules: &Rules) -> Result<Bounds> {
        let mut bounds = self.bounds(rules)?;
        bounds.readable.push(copy.top.clone());
        // The user may have installed these since the job began.
        bounds.readable.extend(
            SetUpRecord::read(copy)
                .iter()
                .flat_map(|it| it.loan.sources()),
        );
        Ok(bounds)
    }

    /// The environment for something that runs in a copy. It still has all of the user's secrets.
    pub fn env_in_copy(&self, copy: &Repo) -> Result<Env> {
        let checkout = self.checkout()?;
        let into = Relocation {
            from: &checkout.top,
            to: &copy.top,
        };
        let import_paths = self
            .context
            .import_paths(&self.package(&checkout.root()), &self.verify);
        let mut env = self.context.env_in(&copy.root());
        environment::in_copy(&mut env, into, &self.package_folders(copy), import_paths);
        env.set("PWD", copy.root().to_string_lossy());
        Ok(env)
    }

    /// The environment for a command that paircode itself runs in a copy. It has only the secrets
    /// that `secrets_for` allows.
    pub fn env_of_command(&self, copy: &Repo, secrets_for: SecretsFor) -> Result<Env> {
        let secrets_for = if self.is_of_a_stranger {
            SecretsFor::AStranger
        } else {
            secrets_for
        };
        let mut env = self.env_in_copy(copy)?;
        credentials::keep_for_a_command(&mut env, secrets_for, &self.agents, &self.grants());
        Ok(env)
    }

    /// Returns the command with its paths into the user's checkout changed to lead into the copy.
    pub fn relocated(&self, command: &str, copy: &Repo) -> Result<String> {
        let into = Relocation {
            from: &self.checkout()?.top,
            to: &copy.top,
        };
        Ok(into.of_shared_paths(command))
    }

    /// Records the user's private files, so that a copy of one is kept out of alpha's change. Call
    /// this before alpha writes.
    pub fn learn_users_files(&self) -> Result<()> {
        private_files::learn(
            &self.users_files()?.0,
            &self.keeping,
            self.change_began.into(),
        )
    }
}
