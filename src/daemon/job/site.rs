//! Where a job works, and what its workers share: folders, the environment, and the repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use crate::agent::{self, Profile};
use crate::call::{CallDir, Crew, confine};
use crate::engine::{Agent, Brief, CallId};
use crate::locked;
use crate::store::env::Env;
use crate::store::jobs::JobDir;
use crate::store::{FocusDir, Home, sandboxes};
use crate::workspace::change::Change;
use crate::workspace::{Repo, Sandbox, worktree};

pub struct Site {
    pub home: Home,
    pub crew: Crew,
    pub dir: FocusDir,
    pub job: JobDir,
    pub env: Env,
    /// The project, or the job's worktree.
    pub workdir: PathBuf,
    pub confinable: bool,
    refs: String,
    lane: u32,
    repo: Mutex<Option<Repo>>,
    /// The job's index serves one snapshot at a time.
    pub index: Mutex<()>,
    /// The last diff, which every peer of a round needs.
    change: Mutex<Option<(String, Arc<Change>)>>,
    profiles: Mutex<BTreeMap<String, (Agent, Profile)>>,
}

/// The focus's refs, below `refs/paircode/`. Linked worktrees share their refs, so the name alone would not do.
pub fn ref_prefix(brief: &Brief) -> String {
    let number = brief.name.split('-').nth(1).unwrap_or_default();
    format!("focus-{number}-{}", crate::text::head(&brief.uid, 8))
}

fn workdir(home: &Home, dir: &FocusDir, brief: &Brief, env: &Env) -> Result<PathBuf> {
    let Some(worktree) = &brief.worktree else { return Ok(dir.project.root().into()) };
    // A log can come with a clone, and must not choose where alpha writes.
    let ours = worktree
        .path
        .strip_prefix(home.root().join("worktrees"))
        .is_ok_and(|rest| crate::store::files::inside(home.root(), rest).is_ok());
    ensure!(
        ours && worktree.path.is_dir(),
        "this focus's worktree, {}, is gone; start a new focus from the branch {}",
        worktree.path.display(),
        worktree.branch
    );
    worktree::reattach(worktree, dir.project.root(), env);
    Ok(worktree.path.clone())
}

/// The repository that a focus works in. Its index goes in `scratch`.
pub fn open_repo(home: &Home, dir: &FocusDir, brief: &Brief, scratch: &Path, env: &Env) -> Result<Repo> {
    // The history outlasts a worktree that was removed.
    let root = workdir(home, dir, brief, env).unwrap_or_else(|_| dir.project.root().into());
    Repo::open(&root, home.root(), &home.project(dir.project.root()), scratch, env)
}

impl Site {
    pub fn new(
        daemon: &crate::daemon::Daemon,
        dir: FocusDir,
        brief: &Brief,
        lane: u32,
        env: Env,
        needs_workdir: bool,
    ) -> Result<Self> {
        let home = daemon.home.clone();
        let job = JobDir::of(&home, &brief.uid)?;
        Ok(Self {
            workdir: workdir(&home, &dir, brief, &env)
                .or_else(|error| if needs_workdir { Err(error) } else { Ok(dir.project.root().into()) })?,
            confinable: confine::available(&env),
            crew: Crew::new(daemon.program.clone(), job.path().into(), env.clone()),
            refs: ref_prefix(brief),
            repo: Mutex::default(),
            index: Mutex::default(),
            change: Mutex::default(),
            profiles: Mutex::default(),
            job,
            home,
            dir,
            env,
            lane,
        })
    }

    pub fn call_dir(&self, call: CallId) -> CallDir {
        CallDir(self.job.call(call))
    }

    pub fn check_dir(&self, number: usize) -> CallDir {
        CallDir(self.job.check(number))
    }

    pub fn repo(&self) -> Result<Repo> {
        let mut repo = locked(&self.repo);
        match &*repo {
            Some(repo) => Ok(repo.clone()),
            None => {
                let state = self.home.project(self.dir.project.root());
                Ok(repo
                    .insert(Repo::open(&self.workdir, self.home.root(), &state, self.job.path(), &self.env)?)
                    .clone())
            }
        }
    }

    /// Keeps a commit among the focus's refs.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        self.repo()?.keep(&format!("{}/{name}", self.refs), commit)
    }

    pub fn sandbox(&self, name: &str) -> Result<Sandbox> {
        Ok(Sandbox::new(&self.repo()?, sandboxes::path(&self.home, &self.dir.project, self.lane, name)))
    }

    pub fn change(&self, from: &str, to: &str) -> Result<Arc<Change>> {
        let mut last = locked(&self.change);
        let key = format!("{from}..{to}");
        match last.as_ref().filter(|(known, _)| *known == key) {
            Some((_, change)) => Ok(change.clone()),
            None => Ok(last.insert((key, Arc::new(Change::between(&self.repo()?, from, to)?))).1.clone()),
        }
    }

    pub fn remember_change(&self, from: &str, to: &str, change: Change) {
        *locked(&self.change) = Some((format!("{from}..{to}"), Arc::new(change)));
    }

    pub fn known_profile(&self, agent: &Agent) -> Option<Profile> {
        locked(&self.profiles)
            .get(agent.id.as_str())
            .filter(|(known, _)| known == agent)
            .map(|(_, profile)| profile.clone())
    }

    pub fn profile(&self, agent: &Agent) -> Result<Profile> {
        let profile = self
            .known_profile(agent)
            .map_or_else(|| agent::vendor(&agent.cli)?.profile(agent, &self.env), Ok)?;
        locked(&self.profiles).insert(agent.id.to_string(), (agent.clone(), profile.clone()));
        Ok(profile)
    }

    /// The build caches, less any that would open up the project or paircode's own state.
    pub fn caches(&self) -> Vec<PathBuf> {
        let mut caches = confine::build_caches(&self.env);
        caches.retain(|cache| self.harmless(cache));
        caches
    }

    pub fn granted(&self, agent: &Agent) -> Vec<PathBuf> {
        agent::granted(agent, self.dir.project.root(), &self.env)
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
        if cwd != self.workdir {
            // A copy builds into its own folder.
            env.0.remove("CARGO_TARGET_DIR");
        }
        env
    }
}
