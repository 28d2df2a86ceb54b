//! Who is asking, from where, and how to reach them while an operation runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::daemon::Process;
use crate::store::env::Env;
use crate::store::{FocusDir, Home, Project};

/// All that an operation knows about its caller.
#[derive(Clone)]
pub struct Session {
    pub home: Home,
    pub env: Env,
    /// The path of the paircode binary, which is started as the daemon and as supervisors.
    pub program: PathBuf,
    /// The user's working folder. `None` if it has been deleted.
    pub folder: Option<PathBuf>,
    /// A folder in the project, if the request names one. Otherwise `folder` decides the project.
    pub named_project: Option<PathBuf>,
    pub front_end: Arc<dyn FrontEnd>,
}

/// The ways in which an operation reaches the user before it returns.
pub trait FrontEnd: Send + Sync {
    /// Shows what is going on, such as a wait or a run of the tests.
    fn progress(&self, text: &str);

    /// Asks whether the project may run these commands. `None` means that nobody can be asked.
    fn allows(&self, commands: &BTreeSet<String>) -> Result<Option<bool>>;

    /// Lets the user cancel the operation from now on. After a cancel, the operation needs up to
    /// `grace` to clean up.
    fn cancellation(&self, grace: Duration) -> Result<Cancellation>;
}

/// A flag that is set once the user has asked to cancel.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A grace period that is long enough for most operations to clean up.
    pub const SHORT_GRACE: Duration = Duration::from_secs(1);

    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Session {
    pub fn project(&self) -> Result<Project> {
        match &self.named_project {
            Some(folder) => Project::around(&self.resolve(folder)?),
            None => Project::around(self.working_folder()?),
        }
    }

    /// The job with this number, folder or slug. With no name, it is the latest job.
    pub fn job(&self, name: Option<&str>) -> Result<FocusDir> {
        self.project()?.pick(name)
    }

    /// The jobs with these numbers, folders or slugs, each once and oldest first.
    pub fn jobs(&self, names: &[String]) -> Result<Vec<FocusDir>> {
        let dirs = names.iter().map(|name| self.job(Some(name)));
        let mut dirs = dirs.collect::<Result<Vec<_>>>()?;
        dirs.sort_by_key(FocusDir::rank);
        dirs.dedup();
        Ok(dirs)
    }

    /// The absolute form of a path that the user typed.
    pub(super) fn resolve(&self, path: &Path) -> Result<PathBuf> {
        if path.is_absolute() {
            return Ok(path.into());
        }
        Ok(self.working_folder()?.join(path))
    }

    /// The path from the project's root to the user's working folder.
    pub(super) fn subfolder_of(&self, project: &Project) -> PathBuf {
        let below = self.folder.as_deref().map(|it| project.subfolder(it));
        below.unwrap_or_default()
    }

    pub(super) fn progress(&self, text: impl AsRef<str>) {
        self.front_end.progress(text.as_ref());
    }

    /// Fails if the caller is an agent. An agent may not start jobs, lift gates or grant trust.
    pub fn refuse_agents(&self, what: &str) -> Result<()> {
        ensure!(
            !self.env.0.contains_key("PAIRCODE_AGENT"),
            "PAIRCODE_AGENT is set, and an agent of paircode's may not {what}; run this from your \
             own shell"
        );
        Ok(())
    }

    pub fn process(&self) -> Process {
        Process {
            home: self.home.clone(),
            env: self.env.clone(),
            program: self.program.clone(),
        }
    }

    /// Returns the binary's path for other programs to store. A link on `PATH` is preferred, since
    /// it survives an upgrade.
    pub(super) fn lasting_program(&self) -> Result<PathBuf> {
        let real = self.program.canonicalize()?;
        let leads_here = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == real);
        let on_path = self.env.which("paircode", "/".as_ref());
        Ok(on_path.filter(leads_here).unwrap_or(real))
    }

    fn working_folder(&self) -> Result<&Path> {
        let folder = self.folder.as_deref();
        folder.context("the current folder is gone; change to another")
    }
}
