//! Where a job works, and what its workers share: folders, the environment, and the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use anyhow::{Result, ensure};

use crate::agent::{self, Profile};
use crate::call::{self, CallDir, Supervisors};
use crate::engine::{Agent, Attachment, Brief, CallId, CheckId, Focus, NamedCommand, Span};
use crate::locked;
use crate::store::env::Env;
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, Home, Project, files, lanes, sandboxes};
use crate::workspace::change::Change;
use crate::workspace::copy::environment::{PRINT_IMPORT_PATHS, pythons};
use crate::workspace::copy::worktree;
use crate::workspace::tools::{Package, caches};
use crate::workspace::{Keeping, Repo, configured};

pub struct JobContext {
    pub home: Home,
    pub supervisors: Supervisors,
    pub dir: FocusDir,
    pub job: JobDir,
    pub env: Env,
    /// The project, or the job's worktree.
    pub workdir: PathBuf,
    /// The focus's refs, below `refs/paircode/`.
    pub refs: String,
    /// It is no job, and keeps its sandboxes and logs in its own folder.
    is_scratch: bool,
    /// The job's index serves one snapshot at a time.
    pub index: Arc<Mutex<()>>,
    repo: Mutex<Option<Repo>>,
    checkout: Mutex<Option<Repo>>,
    import_paths: OnceLock<Vec<PathBuf>>,
    /// The last diff, which every peer of a round needs.
    change: Mutex<Option<KnownChange>>,
    profiles: Mutex<BTreeMap<String, (Agent, Profile)>>,
}

struct KnownChange {
    span: Span,
    exclude: Vec<String>,
    change: Arc<Change>,
}

/// The focus's refs, below `refs/paircode/`. Linked worktrees share their refs, so the name alone
/// would not do.
pub fn ref_prefix(brief: &Brief) -> String {
    let number = brief.name.split('-').nth(1).unwrap_or_default();
    format!("focus-{number}-{}", crate::text::head(&brief.uid, 8))
}

pub fn workdir(home: &Home, dir: &FocusDir, focus: &Focus, env: &Env) -> Result<PathBuf> {
    let Some(worktree) = &focus.brief.worktree else {
        return Ok(dir.project.root().into());
    };
    let is_ours = home.holds_worktree(&worktree.path);
    if is_ours && focus.awaits_worktree() {
        return Ok(worktree.path.clone());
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
    worktree::reattach(worktree, dir.project.root(), env);
    Ok(worktree.path.clone())
}

/// The repository that a focus works in, for a command outside the daemon. Its index goes in
/// `scratch`.
pub fn open_repo(
    home: &Home,
    dir: &FocusDir,
    focus: &Focus,
    scratch: &Path,
    env: &Env,
) -> Result<Repo> {
    // The history outlasts a worktree that was removed.
    let root = workdir(home, dir, focus, env).ok().filter(|it| it.is_dir());
    let root = root.unwrap_or_else(|| dir.project.root().into());
    let repo = Repo::open(
        &root,
        home.root(),
        &home.project(dir.project.root()),
        scratch,
        env,
    )?;
    obeying(
        repo.keeping(Keeping::of(focus)),
        focus.git_commands.as_ref(),
    )
}

/// Nothing is pinned until `execute` begins, and until then alpha has configured nothing.
pub fn obeying(repo: Repo, pinned: Option<&BTreeSet<String>>) -> Result<Repo> {
    match pinned {
        Some(pinned) => configured::only(&repo, pinned),
        None => Ok(repo),
    }
}

impl JobContext {
    pub fn new(
        home: Home,
        program: PathBuf,
        dir: FocusDir,
        focus: &Focus,
        env: Env,
    ) -> Result<Self> {
        let job = JobDir::of(&home, &focus.brief.uid)?;
        Self::with_job_dir(home, program, dir, focus, job, env)
    }

    /// For runs that belong to no job, and leave nothing outside `scratch`.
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
        env: Env,
    ) -> Result<Self> {
        let workdir = match workdir(&home, &dir, focus, &env) {
            Ok(workdir) => workdir,
            // A crux can be decided after the worktree has been merged and removed.
            Err(_) if focus.end.is_some() => dir.project.root().into(),
            Err(error) => return Err(error),
        };
        Ok(Self {
            supervisors: Supervisors::new(program, job.path().into()),
            refs: ref_prefix(&focus.brief),
            index: Arc::default(),
            repo: Mutex::default(),
            checkout: Mutex::default(),
            import_paths: OnceLock::new(),
            change: Mutex::default(),
            profiles: Mutex::default(),
            workdir,
            job,
            home,
            dir,
            env,
            is_scratch: false,
        })
    }

    /// The same job in another environment, which may have another `git` and other logins.
    pub fn with_env(&self, env: Env) -> Self {
        Self {
            home: self.home.clone(),
            supervisors: self.supervisors.clone(),
            dir: self.dir.clone(),
            job: self.job.clone(),
            workdir: self.workdir.clone(),
            refs: self.refs.clone(),
            is_scratch: self.is_scratch,
            index: self.index.clone(),
            repo: Mutex::default(),
            checkout: Mutex::default(),
            import_paths: OnceLock::new(),
            change: Mutex::default(),
            profiles: Mutex::default(),
            env,
        }
    }

    pub fn call_dir(&self, call: CallId) -> CallDir {
        CallDir(self.job.call(call))
    }

    pub fn check_dir(&self, check: CheckId) -> CallDir {
        CallDir(self.job.check(check))
    }

    /// It obeys whatever its settings say now. Whoever reads or writes files with it needs
    /// [`obeying`].
    pub fn unguarded_repo(&self) -> Result<Repo> {
        self.open_once(&self.repo, &self.workdir, self.job.path())
    }

    /// The user's own checkout, also for a job that has a worktree.
    pub fn checkout(&self) -> Result<Repo> {
        if !self.has_worktree() {
            return self.unguarded_repo();
        }
        self.open_once(
            &self.checkout,
            self.dir.project.root(),
            &self.job.checkout(),
        )
    }

    fn open_once(&self, known: &Mutex<Option<Repo>>, root: &Path, scratch: &Path) -> Result<Repo> {
        let mut known = locked(known);
        if let Some(repo) = &*known {
            return Ok(repo.clone());
        }
        let state = self.home.project(self.dir.project.root());
        let repo = Repo::open(root, self.home.root(), &state, scratch, &self.env)?;
        Ok(known.insert(repo).clone())
    }

    pub fn has_worktree(&self) -> bool {
        self.workdir != self.dir.project.root()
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

    /// Where the user's Pythons import from. They are asked once.
    pub fn import_paths(&self, package: &Package, verify: &[NamedCommand]) -> &[PathBuf] {
        self.import_paths.get_or_init(|| {
            let mut paths = vec![];
            for python in pythons(package, &NamedCommand::joined(verify), &self.env) {
                let mut command = self.env.command(python);
                command
                    .args(["-c", PRINT_IMPORT_PATHS])
                    .current_dir(&package.root);
                let (_, printed) = call::ask(&mut command, 10).unwrap_or_default();
                let absolute = printed.lines().filter(|line| line.starts_with('/'));
                paths.extend(absolute.filter_map(|line| Path::new(line).canonicalize().ok()));
            }
            paths
        })
    }

    pub fn change(
        &self,
        span: &Span,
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

    /// Our own copy of a `--context` file, which alpha cannot reach. It is made when it is first
    /// asked for.
    pub fn attachment(&self, attachment: &Attachment) -> io::Result<PathBuf> {
        let ours = files::inside(&self.job.attachments(), &attachment.file)?;
        if !ours.exists() {
            files::write_synced(&ours, fs::read(self.dir.inside(&attachment.file)?)?)?;
        }
        Ok(ours)
    }

    /// The build caches, less any that would open up the project or paircode's own state.
    pub fn caches(&self) -> Vec<PathBuf> {
        let mut caches = caches::existing(&self.env);
        caches.retain(|cache| self.harmless(cache));
        caches
    }

    pub fn granted(&self, agent: &Agent) -> Vec<PathBuf> {
        agent::granted(&agent.options.writable, self.dir.project.root(), &self.env)
    }

    pub fn harmless(&self, writable: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        [self.dir.project.root(), self.home.root()]
            .iter()
            .all(|guarded| !real(guarded).starts_with(real(writable)))
    }

    /// The environment for something that runs in `cwd`.
    pub fn env_in(&self, cwd: &Path) -> Env {
        let mut env = agent::environment(&self.env);
        env.set("PWD", cwd.to_string_lossy());
        env
    }
}
