//! What one op has to work with, on a thread of its own.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::agent::rules::RuleSettings;
use crate::call::confine;
use crate::daemon::context::{JobContext, obeying};
use crate::engine::{CommitId, Focus, Harm, NamedCommand, ProjectSettings, Time};
use crate::locked;
use crate::store::env::Env;
use crate::workspace::copy::environment;
use crate::workspace::copy::relocation::Relocation;
use crate::workspace::saved::Saved;
use crate::workspace::tools::Package;
use crate::workspace::{Interrupt, Keeping, Repo, Sandbox, checkpoint, private_files};

pub struct Worker {
    pub context: Arc<JobContext>,
    pub interrupt: Interrupt,
    pub project: ProjectSettings,
    /// Seconds for one command of a copy's set-up.
    pub set_up_timeout: u64,
    /// It changes when the human has had the chance to mend a set-up that failed.
    pub attempt: String,
    pub verify: Vec<NamedCommand>,
    pub rules_as_of: Option<CommitId>,
    pub rule_settings: RuleSettings,
    pub alpha_reaches_records: bool,
    /// What it runs is confined, and gets none of the user's keys.
    pub is_of_a_stranger: bool,
    pub runs_nothing: bool,
    stood_in: PathBuf,
    stage_started: Time,
    /// Before the stage, if the change goes on from an earlier pass.
    change_began: Time,
    keeping: Keeping,
    git_commands: Option<BTreeSet<String>>,
    repo: OnceCell<Repo>,
}

impl Worker {
    pub fn new(context: Arc<JobContext>, interrupt: Interrupt, focus: &Focus) -> Self {
        let build = focus.stage().and_then(|stage| focus.review_base(stage));
        let stage_started = focus.stage().map_or(focus.opened, |stage| stage.started);
        let keeping = Keeping {
            private: Some(context.job.private()),
            ..Keeping::of(focus)
        };
        Self {
            context,
            interrupt,
            project: focus.settings.project.clone(),
            set_up_timeout: focus.choices().verify_timeout(),
            attempt: format!("{}-{}", focus.brief.uid, focus.taken_up),
            rules_as_of: focus.rules_as_of().cloned(),
            rule_settings: RuleSettings::by(
                &focus.settings.project,
                &focus.settings.roster,
                &focus.brief.stood_in,
            ),
            stood_in: focus.brief.stood_in.clone(),
            verify: focus.verify_commands(),
            alpha_reaches_records: focus.alpha_reaches_records(),
            is_of_a_stranger: focus.is_of_a_stranger(),
            runs_nothing: focus.runs_nothing(),
            stage_started,
            change_began: build.and_then(|base| base.taken).unwrap_or(stage_started),
            keeping,
            git_commands: focus.git_commands.clone(),
            repo: OnceCell::new(),
        }
    }

    /// Where the job works. Its commands end when the op is ended, and obey no setting that was
    /// made during the job.
    pub fn repo(&self) -> Result<&Repo> {
        if let Some(repo) = self.repo.get() {
            return Ok(repo);
        }
        let repo = self.context.unguarded_repo()?.ended_by(&self.interrupt);
        let repo = obeying(repo, self.git_commands.as_ref())?;
        Ok(self.repo.get_or_init(|| repo.keeping(self.keeping.clone())))
    }

    /// The user's own checkout, which is only ever listed and read.
    pub fn checkout(&self) -> Result<Repo> {
        Ok(self.context.checkout()?.ended_by(&self.interrupt))
    }

    /// Keeps a commit among the focus's refs.
    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.repo()?
            .keep(&format!("{}/{name}", self.context.refs), commit)
    }

    /// The tree that the job works in, as it is at this moment.
    pub fn project_now(&self) -> Result<CommitId> {
        let _index = locked(&self.context.index);
        Ok(checkpoint::take(self.repo()?, None, "Copy the project")?.commit)
    }

    pub fn sandbox(&self, name: &str) -> Result<Sandbox> {
        Ok(Sandbox::new(
            self.repo()?,
            self.context.sandboxes()?.join(name),
        ))
    }

    pub fn package(&self, root: &Path) -> Package {
        Package {
            root: root.into(),
            stood_in: self.stood_in.clone(),
        }
    }

    /// The package and each folder above it, from the top of the working tree.
    pub fn package_folders(&self, repo: &Repo) -> Vec<PathBuf> {
        let folders = self.stood_in.ancestors();
        folders.map(|folder| repo.prefix.join(folder)).collect()
    }

    /// The environment for something that runs in a worktree or a sandbox.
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

    /// Where a stranger's code may write when it runs in `top`. `None` for the user's own.
    pub fn bounds_for_strangers(&self, top: &Path) -> Option<Vec<PathBuf>> {
        let is_bounded = self.is_of_a_stranger && confine::available(&self.context.env);
        is_bounded.then(|| [vec![top.to_owned()], self.context.caches()].concat())
    }

    /// A command whose paths into the user's checkout lead into the copy.
    pub fn relocated(&self, command: &str, copy: &Repo) -> Result<String> {
        let into = Relocation {
            from: &self.checkout()?.top,
            to: &copy.top,
        };
        Ok(into.of_shared_paths(command))
    }

    /// The environment for something that runs where the job works.
    pub fn env_in_workdir(&self) -> Result<Env> {
        if self.context.has_worktree() {
            self.env_in_copy(self.repo()?)
        } else {
            Ok(self.context.env_in(&self.context.workdir))
        }
    }

    /// `None` for a worktree, which has none of the user's files but copies.
    fn saved(&self) -> Result<Option<Saved<'_>>> {
        let saved = Saved {
            repo: self.repo()?,
            folder: self.context.job.saved(),
        };
        Ok((!self.context.has_worktree()).then_some(saved))
    }

    /// Before code of alpha's runs.
    pub fn save_users_files(&self) -> Result<()> {
        private_files::learn(&self.checkout()?, &self.keeping, self.change_began.into())?;
        let Some(saved) = self.saved()? else {
            return Ok(());
        };
        saved.save(&self.keeping.users_kept_out, self.stage_started.into())
    }

    /// After it has.
    pub fn rescue_users_files(&self) -> Vec<Harm> {
        let JobContext {
            home, dir, refs, ..
        } = &*self.context;
        let aside = home
            .project(dir.project.root())
            .join("overwritten")
            .join(refs);
        let saved = self.saved().ok().flatten();
        saved.map_or(vec![], |saved| saved.rescue(&aside))
    }
}
