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
use crate::workspace::entry::Entry;

/// The hidden command that carries out a plan.
pub const SWAP: &str = "__swap";
const PLAN: &str = "plan.json";
/// Once this file is there, the plan is to be finished and not dropped.
const BEGUN: &str = "begun";
const STAGED: &str = "new";
/// The exit code when a file has been edited since the plan, and nothing was written.
const OUTDATED: u8 = 3;

pub struct Swap {
    top: PathBuf,
    /// On the checkout's file system, and out of every agent's reach.
    folder: PathBuf,
    paircode: PathBuf,
    lock: Lock,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    top: PathBuf,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Step {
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
    pub fn lock(top: &Path, folder: PathBuf, lock: &Path, paircode: &Path) -> Result<Self> {
        fs::create_dir_all(lock.parent().unwrap_or(top))?;
        Ok(Self {
            lock: Lock::wait(lock)?,
            top: top.into(),
            paircode: paircode.into(),
            folder,
        })
    }

    pub(super) fn finish_earlier(&self) -> Result<()> {
        // The folder is in the project, so a clone could have brought a plan of its own.
        let plan = files::read_json::<Plan>(&self.folder.join(PLAN));
        if plan.is_some_and(|it| it.top == self.top) && self.folder.join(BEGUN).exists() {
            self.run()?;
        }
        Ok(files::remove(&self.folder)?)
    }

    pub(super) fn empty_staging_folder(&self) -> Result<PathBuf> {
        files::empty(&self.folder)?;
        files::write(&self.folder.join(".gitignore"), "*\n")?;
        fs::create_dir(self.folder.join(STAGED))?;
        Ok(self.folder.join(STAGED))
    }

    /// Removals come first, since a file may be making way for a folder.
    pub(super) fn plan(&self, entries: &[Entry]) -> Plan {
        let step = |entry: &Entry| Step {
            path: entry.path.clone().into(),
            removes: entry.deleted(),
            before: stamp(&self.top.join(&entry.path)),
        };
        let mut steps: Vec<_> = entries.iter().map(step).collect();
        steps.sort_by_key(|step| !step.removes);
        Plan {
            top: self.top.clone(),
            steps,
        }
    }

    /// `false` if a file has been edited since the plan was made, and nothing was written.
    pub(super) fn carry_out(&self, plan: &Plan) -> Result<bool> {
        files::write_synced(&self.folder.join(PLAN), serde_json::to_vec(plan)?)?;
        self.run()
    }

    fn run(&self) -> Result<bool> {
        let errors = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.paircode);
        command.arg(SWAP).arg(&self.folder).process_group(0);
        // With the lock as its stdin, it holds that until it is through.
        command.stdin(self.lock.share()?).stdout(Stdio::null());
        let status = command.stderr(errors.reopen()?).status()?;
        match status.code() {
            Some(0) => Ok(true),
            Some(code) if code == i32::from(OUTDATED) => Ok(false),
            // It was killed, and the plan says how far it came.
            None => self.run(),
            Some(_) => bail!("{}", fs::read_to_string(errors.path())?.trim()),
        }
    }
}

/// The side of the process that does the renames. Returns its exit code.
pub fn serve(folder: &Path) -> Result<u8> {
    let Some(plan) = files::read_json::<Plan>(&folder.join(PLAN)) else {
        return Ok(0);
    };
    let staged = folder.join(STAGED);
    let is_as_planned = |step: &Step| stamp(&plan.top.join(&step.path)) == step.before;
    if !folder.join(BEGUN).exists() {
        if !plan.steps.iter().all(is_as_planned) {
            return Ok(OUTDATED);
        }
        for step in &plan.steps {
            require_writable(&plan.top.join(&step.path))?;
        }
        files::write_synced(&folder.join(BEGUN), "")?;
    }
    // A file that is not as planned has been done, or is the user's later edit.
    for step in plan.steps.iter().filter(|step| is_as_planned(step)) {
        let done = step.apply(&plan.top, &staged);
        done.with_context(|| format!("cannot write {}", step.path.display()))?;
    }
    fs::remove_file(folder.join(PLAN))?;
    files::remove(folder)?;
    Ok(0)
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

impl Step {
    fn apply(&self, top: &Path, staged: &Path) -> std::io::Result<()> {
        let (new, target) = (
            staged.join(&self.path),
            files::beside_inside(top, &self.path)?,
        );
        if self.removes {
            fs::remove_file(&target)?;
            let emptied = target.ancestors().skip(1).take_while(|it| *it != top);
            // It stops at the first that has something else in it.
            let _ = emptied.into_iter().try_for_each(fs::remove_dir);
            return Ok(());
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
