//! Puts files that are ready in the place of the checkout's, all of them or none.
//!
//! The renames run in a process of their own, which goes on if the daemon is killed. They follow a
//! plan on disk, so that after a power cut the next try finishes them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::store::files::{self, Lock};
use crate::workspace::entry::ChangedFile;

/// The hidden command that carries out a plan.
pub const SWAP: &str = "__swap";
// These three are in the per-user folder, so that no clone can bring a plan of its own.
const LOCK: &str = "merging.lock";
const PLAN: &str = "merging.json";
/// Once this file is there, the plan is to be finished and not dropped.
const BEGUN: &str = "merging.begun";
// These two are beside the checkout.
const STAGED: &str = "new";
const REPLACED: &str = "old";
/// How often the process is started again when it is killed.
const MOST_RUNS: usize = 3;
/// The exit code when a file has been edited since the plan, and nothing was written.
const OUTDATED: u8 = 3;

pub struct Swap {
    top: PathBuf,
    /// On the checkout's file system, and out of every agent's reach.
    folder: PathBuf,
    /// The project's folder in the per-user one.
    state: PathBuf,
    paircode: PathBuf,
    lock: Lock,
}

#[derive(Serialize, Deserialize)]
pub struct SwapPlan {
    top: PathBuf,
    folder: PathBuf,
    steps: Vec<SwapStep>,
}

#[derive(Serialize, Deserialize)]
struct SwapStep {
    /// As bytes, since a name need not be text.
    path: std::ffi::OsString,
    removes: bool,
    before: Option<FileStamp>,
}

/// It changes whenever a file is written to or replaced.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileStamp(u64, u64, i64, i64);

/// `None` for a folder, as for no file at all.
fn stamp(file: &Path) -> Option<FileStamp> {
    let meta = file.symlink_metadata().ok().filter(|it| !it.is_dir())?;
    Some(FileStamp(
        meta.ino(),
        meta.len(),
        meta.mtime(),
        meta.mtime_nsec(),
    ))
}

impl Swap {
    /// It waits for any other that works on this checkout.
    pub fn lock(top: &Path, folder: PathBuf, state: &Path, paircode: &Path) -> Result<Self> {
        fs::create_dir_all(state)?;
        Ok(Self {
            lock: Lock::wait(&state.join(LOCK))?,
            state: state.into(),
            top: top.into(),
            paircode: paircode.into(),
            folder,
        })
    }

    pub(super) fn finish_earlier(&self) -> Result<()> {
        if self.state.join(BEGUN).exists() {
            self.run()?;
        }
        drop_plan(&self.state, &self.folder)
    }

    pub(super) fn empty_staging_folder(&self) -> Result<PathBuf> {
        files::empty(&self.folder)?;
        files::write(&self.folder.join(".gitignore"), "*\n")?;
        fs::create_dir(self.folder.join(STAGED))?;
        Ok(self.folder.join(STAGED))
    }

    /// Removals come first, since a file may be making way for a folder.
    pub(super) fn plan(&self, entries: &[ChangedFile]) -> SwapPlan {
        let step = |entry: &ChangedFile| SwapStep {
            path: entry.path.clone().into(),
            removes: entry.deleted(),
            before: stamp(&self.top.join(&entry.path)),
        };
        let mut steps: Vec<_> = entries.iter().map(step).collect();
        steps.sort_by_key(|step| !step.removes);
        SwapPlan {
            top: self.top.clone(),
            folder: self.folder.clone(),
            steps,
        }
    }

    /// `false` if a file has been edited since the plan was made, and nothing was written.
    pub(super) fn carry_out(&self, plan: &SwapPlan) -> Result<bool> {
        files::write_synced(&self.state.join(PLAN), serde_json::to_vec(plan)?)?;
        self.run()
    }

    fn run(&self) -> Result<bool> {
        let errors = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.paircode);
        command.arg(SWAP).arg(&self.state).process_group(0);
        // With the lock as its stdin, it holds that until it is through.
        command.stdin(self.lock.share()?).stdout(Stdio::null());
        command.stderr(errors.reopen()?);
        for _ in 0..MOST_RUNS {
            match command.status()?.code() {
                Some(0) => return Ok(true),
                Some(code) if code == i32::from(OUTDATED) => return Ok(false),
                Some(_) => bail!("{}", fs::read_to_string(errors.path())?.trim()),
                // It was killed, and the plan says how far it came.
                None => {}
            }
        }
        bail!("the process that writes the files keeps being killed")
    }
}

/// The side of the process that does the renames. Returns its exit code.
pub fn serve(state: &Path) -> Result<u8> {
    let Some(plan) = files::read_json::<SwapPlan>(&state.join(PLAN)) else {
        return Ok(0);
    };
    let is_as_planned = |step: &SwapStep| stamp(&plan.top.join(&step.path)) == step.before;
    if !state.join(BEGUN).exists() {
        if !plan.steps.iter().all(is_as_planned) {
            return Ok(OUTDATED);
        }
        for step in &plan.steps {
            require_writable(&plan.top.join(&step.path))?;
            step.keep_old_file(&plan)?;
        }
        files::write_synced(&state.join(BEGUN), "")?;
    }
    let applied = apply_all(&plan, is_as_planned);
    drop_plan(state, &plan.folder)?;
    applied.map(|()| 0)
}

/// If one step fails, those before it are undone.
fn apply_all(plan: &SwapPlan, is_as_planned: impl Fn(&SwapStep) -> bool) -> Result<()> {
    let mut done: Vec<&SwapStep> = vec![];
    // A file that is not as planned has been done, or is the user's later edit.
    for step in plan.steps.iter().filter(|step| is_as_planned(step)) {
        if let Err(error) = step.apply(&plan.top, &plan.folder.join(STAGED)) {
            done.iter().rev().try_for_each(|step| step.undo(plan))?;
            return Err(error).with_context(|| format!("cannot write {}", step.path.display()));
        }
        done.push(step);
    }
    Ok(())
}

fn drop_plan(state: &Path, folder: &Path) -> Result<()> {
    files::remove(&state.join(PLAN))?;
    files::remove(&state.join(BEGUN))?;
    Ok(files::remove(folder)?)
}

fn require_writable(file: &Path) -> Result<()> {
    let folder = file
        .ancestors()
        .skip(1)
        .find(|it| it.is_dir())
        .unwrap_or(file);
    let allowed = nix::unistd::access(folder, nix::unistd::AccessFlags::W_OK);
    allowed.with_context(|| format!("cannot write to {}", folder.display()))
}

impl SwapStep {
    fn keep_old_file(&self, plan: &SwapPlan) -> std::io::Result<()> {
        if self.before.is_none() {
            return Ok(());
        }
        let kept = plan.folder.join(REPLACED).join(&self.path);
        files::duplicate(&plan.top.join(&self.path), &kept)
    }

    fn undo(&self, plan: &SwapPlan) -> std::io::Result<()> {
        let target = files::beside_inside(&plan.top, &self.path)?;
        if self.before.is_none() {
            return remove_with_emptied_folders(&plan.top, &target);
        }
        files::duplicate(&plan.folder.join(REPLACED).join(&self.path), &target)
    }

    fn apply(&self, top: &Path, staged: &Path) -> std::io::Result<()> {
        let (new, target) = (
            staged.join(&self.path),
            files::beside_inside(top, &self.path)?,
        );
        if self.removes {
            return remove_with_emptied_folders(top, &target);
        }
        if new.symlink_metadata().is_err() {
            return Ok(());
        }
        fs::create_dir_all(target.parent().unwrap_or(top))?;
        keep_permissions(&target, &new)?;
        if !target.is_symlink()
            && target.is_dir()
            && files::below(&target, Path::new("")).next().is_none()
        {
            files::remove(&target)?;
        }
        match fs::rename(&new, &target) {
            Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
                files::duplicate(&new, &target)
            }
            renamed => renamed,
        }
    }
}

fn remove_with_emptied_folders(top: &Path, file: &Path) -> std::io::Result<()> {
    fs::remove_file(file)?;
    let mut folders = file.ancestors().skip(1).take_while(|it| *it != top);
    // It stops at the first that has something else in it.
    let _ = folders.try_for_each(fs::remove_dir);
    Ok(())
}

/// Git knows only whether a file can be run. A private file stays private.
fn keep_permissions(old: &Path, new: &Path) -> std::io::Result<()> {
    let (Ok(old), new_meta) = (old.symlink_metadata(), new.symlink_metadata()?) else {
        return Ok(());
    };
    let can_be_run = |meta: &fs::Metadata| meta.mode() & 0o100 != 0;
    if old.is_file() && new_meta.is_file() && can_be_run(&old) == can_be_run(&new_meta) {
        fs::set_permissions(new, old.permissions())?;
    }
    Ok(())
}
