//! The per-user folder: the daemon's socket and logs, running jobs, sandboxes and what the user
//! trusts.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files;
use crate::text;

/// The longest socket path that is used. macOS has the lower limit, 104 bytes.
const SOCKET_PATH_LIMIT: usize = 100;

/// The per-user folder, and the paths in it.
#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// Makes the folder, and closes it to other users.
    pub fn create(&self) -> Result<()> {
        private_dir(&self.root)?;
        self.socket().parent().map_or(Ok(()), private_dir)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn socket(&self) -> PathBuf {
        let plain = self.root.join("daemon.sock");
        if plain.as_os_str().len() <= SOCKET_PATH_LIMIT {
            return plain;
        }
        short_folder().join(format!("{}.sock", key(&self.root)))
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.yaml")
    }

    pub fn peers(&self) -> PathBuf {
        self.root.join("peers.yaml")
    }

    pub fn lock(&self) -> PathBuf {
        self.root.join("daemon.lock")
    }

    pub fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    pub fn accounts(&self) -> PathBuf {
        self.root.join("accounts.json")
    }

    /// The scripts that see into runs of the tests.
    pub fn probes(&self) -> PathBuf {
        self.root().join("probes")
    }

    pub fn jobs(&self) -> PathBuf {
        self.root.join("jobs")
    }

    pub fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// Returns the folder for what is kept about one project outside of it.
    pub fn project(&self, root: &Path) -> PathBuf {
        self.projects().join(key(root))
    }

    /// Returns the folder for files that a job's copy had and that no commit has. `job` is the name
    /// of the job's refs.
    pub fn left_by(&self, root: &Path, job: &str) -> PathBuf {
        self.project(root).join("left").join(job)
    }

    /// Returns the lock that lets one run of the tests at a time go on in a repository.
    pub fn test_lock(&self, git_dir: &Path) -> PathBuf {
        self.root.join("locks").join(key(git_dir))
    }

    /// The lock that lets one write to GitHub go on at a time.
    pub fn gh_lock(&self) -> PathBuf {
        self.root.join("locks").join("gh")
    }

    pub fn worktrees(&self, root: &Path) -> PathBuf {
        self.root.join("worktrees").join(key(root))
    }

    /// Returns whether the path is a worktree in this folder. A log can come with a clone, so it
    /// must not be able to choose where alpha writes or what is removed.
    pub fn holds_worktree(&self, path: &Path) -> bool {
        let below = path.strip_prefix(self.root.join("worktrees"));
        below.is_ok_and(|rest| rest.iter().count() >= 2 && files::inside(&self.root, rest).is_ok())
    }
}

/// Returns this user's folder in `/tmp`, for things that need a short path.
pub(super) fn short_folder() -> PathBuf {
    format!("/tmp/paircode-{}", nix::unistd::geteuid()).into()
}

fn key(path: &Path) -> String {
    text::sha256(path.as_os_str().as_encoded_bytes())[..16].into()
}

pub(super) fn private_dir(dir: &Path) -> Result<()> {
    let fix = || {
        format!(
            "cannot use {}; set PAIRCODE_HOME to a folder of your own",
            dir.display()
        )
    };
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .with_context(fix)?;
    let mine = |meta: fs::Metadata| meta.uid() == nix::unistd::geteuid().as_raw();
    ensure!(
        mine(fs::symlink_metadata(dir)?) && mine(fs::metadata(dir)?),
        "{}: it belongs to another user",
        fix()
    );
    if fs::metadata(dir)?.mode() & 0o077 != 0 {
        fs::set_permissions(dir, PermissionsExt::from_mode(0o700)).with_context(fix)?;
    }
    Ok(())
}
