//! Replaces files in the checkout with staged ones: all of them or none.
//!
//! The renames run in their own process, which goes on if the daemon is killed. They follow a plan
//! on disk, so that after a power cut the next try finishes them.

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
// These three files are in the per-user folder, so that a clone cannot bring its own plan.
const LOCK: &str = "merging.lock";
const PLAN: &str = "merging.json";
/// Once this file exists, the plan must be finished and not dropped.
const BEGUN: &str = "merging.begun";
// These two folders are beside the checkout's files.
const STAGED: &str = "new";
const REPLACED: &str = "old";
/// How often the process is started again when it is killed.
const MOST_RUNS: usize = 3;
/// The exit code when a file has been edited since the plan, and nothing was written.
const OUTDATED: u8 = 3;

/// Replaces files in one checkout, and holds the lock for doing so.
pub struct Swap {
    top: PathBuf,
    /// The folder for staged and replaced files. It is on the checkout's file system, and out of
    /// every agent's reach.
    folder: PathBuf,
    /// The project's folder inside the per-user folder.
    state: PathBuf,
    paircode: PathBuf,
    lock: Lock,
}

/// The files to replace or remove, as stored on disk for the process that does the renames.
#[derive(Serialize, Deserialize)]
pub struct SwapPlan {
    top: PathBuf,
    folder: PathBuf,
    steps: Vec<SwapStep>,
}

#[derive(Serialize, Deserialize)]
struct SwapStep {
    /// The path as bytes, since a file name need not be valid text.
    path: std::ffi::OsString,
    removes: bool,
    before: Option<FileStamp>,
}

/// A file's inode, size and modification time. It changes when the file is written or replaced.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileStamp(u64, u64, i64, i64);

/// Returns the file's stamp, or `None` for a folder or a missing file.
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
    /// Takes the lock on this checkout, waiting for any other swap to end.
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

    /// Plans a step for each entry. Removals come first, since a folder may take a file's place.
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

    /// Carries out the plan. Returns `false`, with nothing written, if a file was edited after the
    /// plan was made.
    pub(super) fn carry_out(&self, plan: &SwapPlan) -> Result<bool> {
        files::write_synced(&self.state.join(PLAN), serde_json::to_vec(plan)?)?;
        self.run()
    }

    fn run(&self) -> Result<bool> {
        let errors = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.paircode);
        command.arg(SWAP).arg(&self.state).process_group(0);
        // The child gets the lock as its stdin, and so holds it until it exits.
        command.stdin(self.lock.share()?).stdout(Stdio::null());
        command.stderr(errors.reopen()?);
        for _ in 0..MOST_RUNS {
            match command.status()?.code() {
                Some(0) => return Ok(true),
                Some(code) if code == i32::from(OUTDATED) => return Ok(false),
                Some(_) => bail!("{}", fs::read_to_string(errors.path())?.trim()),
                // The child was killed. The next run goes on from the plan.
                None => {}
            }
        }
        bail!("the process that writes the files keeps being killed")
    }
}

/// Carries out the stored plan, in the process that does the renames. Returns the exit code.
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

/// Applies the plan's steps. If one fails, the steps before it are undone.
fn apply_all(plan: &SwapPlan, is_as_planned: impl Fn(&SwapStep) -> bool) -> Result<()> {
    let mut done: Vec<&SwapStep> = vec![];
    // Skip a file that differs from the plan: its step is done, or the user has edited it since.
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
    // This stops at the first folder that is not empty.
    let _ = folders.try_for_each(fs::remove_dir);
    Ok(())
}

/// Gives the new file the old one's permissions, unless the executable bit changed. Git stores only
/// that bit, so a private file would otherwise become readable.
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
