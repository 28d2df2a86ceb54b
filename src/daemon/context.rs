//! Where a job works, and what its workers share: folders, the environment, and the repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use anyhow::{Result, ensure};

use super::bounds::{self, HiddenCheckout};
use super::process::Process;
use crate::agent::{self, Profile};
use crate::call::{self, CallDir, Exit, Supervisors, confine};
use crate::engine::{
    Agent, Attachment, Brief, CallId, CheckId, CommitId, CommitRange, Focus, NamedCommand, Worktree,
};
use crate::locked;
use crate::store::env::Env;
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, Home, Project, files, lanes, sandboxes};
use crate::workspace::change::Change;
use crate::workspace::copy::environment::{PRINT_IMPORT_PATHS, pythons};
use crate::workspace::copy::worktree;
use crate::workspace::tools::Package;
use crate::workspace::{CheckpointPolicy, JobCopy, Repo};

/// The folders, environment and repository that all of a job's workers share.
pub struct JobContext {
    pub home: Home,
    pub supervisors: Supervisors,
    program: PathBuf,
    pub dir: FocusDir,
    pub job: JobDir,
    pub env: Env,
    /// The job's worktree. `None` if the job has no branch, or has ended and its worktree is gone.
    pub worktree: Option<Worktree>,
    /// The prefix of the focus's refs, below `refs/paircode/`.
    pub refs: String,
    /// Set for a run that belongs to no job. Such a run keeps its sandboxes and logs in its own
    /// folder.
    is_scratch: bool,
    /// The lock on the job's git indexes, each of which serves one command at a time.
    pub index: Arc<Mutex<()>>,
    hidden_checkout: OnceLock<HiddenCheckout>,
    checkout: Mutex<Option<Repo>>,
    import_paths: OnceLock<Vec<PathBuf>>,
    /// The last diff that was read. It is cached, since every peer of a round needs it.
    change: Mutex<Option<KnownChange>>,
    profiles: Mutex<BTreeMap<String, (Agent, Profile)>>,
}

struct KnownChange {
    span: CommitRange,
    exclude: Vec<String>,
    change: Arc<Change>,
}

/// Returns the prefix of the focus's refs, below `refs/paircode/`. It includes part of the uid,
/// since linked worktrees share their refs and a focus's name is not unique among them.
pub fn ref_prefix(brief: &Brief) -> String {
    let number = brief.name.number();
    format!(
        "focus-{number}-{}",
        crate::text::head(brief.uid.as_str(), 8)
    )
}

/// Returns whether any of these refs is the job's. `paircode clean` removes them.
pub fn has_refs(refs: &BTreeMap<String, CommitId>, job: &Focus) -> bool {
    let folder = format!("{}/", ref_prefix(job.brief()));
    let next = refs.range(folder.clone()..).next();
    next.is_some_and(|(name, _)| name.starts_with(&folder))
}

/// Returns the job's worktree, if it has a branch. Fails if the worktree is gone.
pub fn require_worktree(home: &Home, dir: &FocusDir, focus: &Focus) -> Result<Option<Worktree>> {
    let Some(worktree) = &focus.brief().worktree else {
        return Ok(None);
    };
    let is_ours = home.holds_worktree(&worktree.path);
    // A ticket gives its copy back when it ends, and gets a new one.
    let gets_one = focus.is_a_ticket() && focus.landed_on_a_branch().is_none();
    if is_ours && (gets_one || focus.awaits_worktree()) {
        return Ok(Some(worktree.clone()));
    }
    ensure!(
        worktree.path.is_dir() || !focus.is_landed(),
        "{} has landed, and its worktree is gone; start a new job with `paircode drive`",
        dir.name
    );
    ensure!(
        is_ours && worktree.path.is_dir(),
        "this focus's worktree, {}, is gone; start a new focus from the branch {}",
        worktree.path.display(),
        worktree.branch
    );
    Ok(Some(worktree.clone()))
}

/// Returns the copy in which a job would continue, for a command outside the daemon. `None` if the
/// copy is gone, or if the job has no branch and is not in the middle of `execute`.
pub fn copy_of_job(home: &Home, focus: &Focus, checkout: &Repo) -> Result<Option<JobCopy>> {
    let keeping = CheckpointPolicy {
        private: Some(JobDir::of(home, &focus.brief().uid)?.private()),
        ..CheckpointPolicy::of(focus)
    };
    let checkout = &checkout.clone().keeping(keeping);
    let copy = match &focus.brief().worktree {
        Some(tree) if home.holds_worktree(&tree.path) => worktree::copy_of(checkout, tree)?,
        None if focus.stage().is_some_and(|stage| stage.has_copy()) => {
            JobCopy::at(checkout, JobDir::of(home, &focus.brief().uid)?.copy())?
        }
        _ => return Ok(None),
    };
    Ok(copy.exists().then_some(copy))
}

impl JobContext {
    pub fn new(
        home: Home,
        program: PathBuf,
        dir: FocusDir,
        focus: &Focus,
        env: Env,
    ) -> Result<Self> {
        let job = JobDir::of(&home, &focus.brief().uid)?;
        Self::with_job_dir(home, program, dir, focus, job, env)
    }

    /// Creates a context for runs that belong to no job, and leave nothing outside `scratch`.
    pub fn in_scratch(
        home: &Home,
        program: PathBuf,
        project: &Project,
        focus: &Focus,
        scratch: &Path,
        env: &Env,
    ) -> Result<Self> {
        let (dir, job) = (project.focus("focus-00-none")?, JobDir::at(scratch));
        Ok(Self {
            is_scratch: true,
            ..Self::with_job_dir(home.clone(), program, dir, focus, job, env.clone())?
        })
    }

    fn with_job_dir(
        home: Home,
        program: PathBuf,
        dir: FocusDir,
        focus: &Focus,
        job: JobDir,
        mut env: Env,
    ) -> Result<Self> {
        if !env.knows_secrets() {
            agent::learn_secrets(&mut env, &home, &dir.project);
        }
        let worktree = match require_worktree(&home, &dir, focus) {
            Ok(worktree) => worktree,
            // A crux can be decided after the worktree has been merged and removed.
            Err(_) if focus.end().is_some() => None,
            Err(error) => return Err(error),
        };
        Ok(Self {
            supervisors: Supervisors::new(program.clone(), job.path().into()),
            program,
            refs: ref_prefix(focus.brief()),
            index: Arc::default(),
            hidden_checkout: OnceLock::new(),
            checkout: Mutex::default(),
            import_paths: OnceLock::new(),
            change: Mutex::default(),
            profiles: Mutex::default(),
            worktree,
            job,
            home,
            dir,
            env,
            is_scratch: false,
        })
    }

    /// Returns this context with another environment, which may have another `git` and other
    /// logins.
    pub fn with_env(&self, env: Env) -> Self {
        Self {
            home: self.home.clone(),
            supervisors: self.supervisors.clone(),
            program: self.program.clone(),
            dir: self.dir.clone(),
            job: self.job.clone(),
            worktree: self.worktree.clone(),
            refs: self.refs.clone(),
            is_scratch: self.is_scratch,
            index: self.index.clone(),
            hidden_checkout: OnceLock::new(),
            checkout: Mutex::default(),
            import_paths: OnceLock::new(),
            change: Mutex::default(),
            profiles: Mutex::default(),
            env,
        }
    }

    pub fn process(&self) -> Process {
        Process {
            home: self.home.clone(),
            env: self.env.clone(),
            program: self.program.clone(),
        }
    }

    pub fn call_dir(&self, call: CallId) -> CallDir {
        CallDir(self.job.call(call))
    }

    pub fn check_dir(&self, check: CheckId) -> CallDir {
        CallDir(self.job.check(check))
    }

    /// Runs a command, or waits for it, until it ends. Its supervisor blanks all of the job's
    /// secrets out of its output, even those that the command is not given.
    pub fn attend(&self, dir: &CallDir, env: &Env) -> Exit {
        let mut env = env.clone();
        env.know(self.env.secrets().values());
        self.supervisors.attend(dir, &env)
    }

    /// Ends whatever an earlier daemon has left running in this folder, and empties it.
    pub fn clear(&self, dir: &CallDir) -> io::Result<()> {
        if dir.started() {
            dir.cancel()?;
            self.attend(dir, &self.env);
        }
        files::empty(&dir.0)
    }

    /// The user's own checkout.
    pub fn checkout(&self) -> Result<Repo> {
        let mut known = locked(&self.checkout);
        if let Some(repo) = &*known {
            return Ok(repo.clone());
        }
        let (root, scratch) = (self.dir.project.root(), self.job.checkout());
        let repo = Repo::open(root, self.home.root(), &self.state(), &scratch, &self.env)?;
        Ok(known.insert(repo).clone())
    }

    pub fn hidden_checkout(&self) -> Result<&HiddenCheckout> {
        if let Some(known) = self.hidden_checkout.get() {
            return Ok(known);
        }
        let found = HiddenCheckout::of(&self.checkout()?, &self.env)?;
        Ok(self.hidden_checkout.get_or_init(|| found))
    }

    /// The folder for this project's state, inside the per-user folder.
    pub fn state(&self) -> PathBuf {
        self.home.project(self.dir.project.root())
    }

    /// The project's folder in the job's worktree, or else in the checkout.
    pub fn result_folder(&self) -> &Path {
        let worktree = self.worktree.as_ref();
        worktree.map_or(self.dir.project.root(), |it| &it.path)
    }

    /// The folder that holds the job's sandboxes.
    pub fn sandboxes(&self) -> io::Result<PathBuf> {
        if self.is_scratch {
            return Ok(self.job.tmp());
        }
        let lane = lanes::take(&self.home, &self.dir.project, &self.job)?;
        Ok(sandboxes::set(&self.home, &self.dir.project, lane))
    }

    /// Where a command's output is kept, given its path in the focus's folder.
    pub fn log(&self, name: &str) -> io::Result<PathBuf> {
        if self.is_scratch {
            return Ok(self.job.path().join(name));
        }
        self.dir.write_folder()?;
        self.dir.inside(name)
    }

    /// Returns the folders that the user's Python interpreters import from. They are asked only
    /// once.
    pub fn import_paths(&self, package: &Package, verify: &[NamedCommand]) -> &[PathBuf] {
        self.import_paths.get_or_init(|| {
            let (mut paths, mut env) = (vec![], agent::environment(&self.env));
            let pythons = pythons(package, &NamedCommand::joined(verify), &env);
            // Confine Python: it may load the checkout's code as it starts, and an agent may have
            // written that code.
            agent::credentials::keep_no_secret(&mut env);
            let is_confined = !pythons.is_empty() && confine::available(&env);
            let bounds = is_confined
                .then(|| bounds::in_the_checkout(&self.home, &self.dir.project, &self.env));
            for python in pythons {
                let python = python.to_string_lossy();
                let command = [&*python, "-c", PRINT_IMPORT_PATHS];
                let asked = call::ask_confined(&command, &package.root, &env, bounds.as_ref(), 10);
                let (_, printed) = asked.unwrap_or_default();
                let absolute = printed.lines().filter(|line| line.starts_with('/'));
                paths.extend(absolute.filter_map(|line| Path::new(line).canonicalize().ok()));
            }
            paths
        })
    }

    pub fn change(
        &self,
        span: &CommitRange,
        exclude: &[String],
        read: impl FnOnce() -> Result<Change>,
    ) -> Result<Arc<Change>> {
        let mut last = locked(&self.change);
        if let Some(known) = &*last
            && known.span == *span
            && known.exclude == exclude
        {
            return Ok(known.change.clone());
        }
        let change = Arc::new(read()?);
        *last = Some(KnownChange {
            span: span.clone(),
            exclude: exclude.into(),
            change: change.clone(),
        });
        Ok(change)
    }

    pub fn profile(&self, agent: &Agent) -> Result<Profile> {
        if let Some((known, profile)) = locked(&self.profiles).get(agent.id.as_str())
            && known == agent
        {
            return Ok(profile.clone());
        }
        let profile = agent::vendor(&agent.cli)?.profile(agent, &self.env)?;
        locked(&self.profiles).insert(agent.id.to_string(), (agent.clone(), profile.clone()));
        Ok(profile)
    }

    /// Returns the path of our own copy of a `--context` file, which survives a `git clean`. The
    /// copy is made on first use.
    pub fn attachment(&self, attachment: &Attachment) -> io::Result<PathBuf> {
        let ours = files::inside(&self.job.attachments(), &attachment.file)?;
        if !ours.exists() {
            files::write_synced(&ours, fs::read(self.dir.inside(&attachment.file)?)?)?;
        }
        Ok(ours)
    }

    /// The environment for something that runs in `cwd`.
    pub fn env_in(&self, cwd: &Path) -> Env {
        let mut env = agent::environment(&self.env);
        env.set("PWD", cwd.to_string_lossy());
        env
    }
}
