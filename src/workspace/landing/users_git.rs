//! Runs git with all of the user's settings, and checks that the checkout is ready for landing.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::store::env::Env;
use crate::store::files::Lock;
use crate::text;
use crate::workspace::repo::{LOCATING, Repo};

/// How many bytes of a failed command's output are shown, such as a hook's.
const OUTPUT: usize = 4000;
/// Git as the user runs it in their checkout, together with the lock on landing.
pub struct UsersGit {
    pub(super) top: PathBuf,

    pub(super) env: Env,
    /// Ensures that only one `land` at a time works on a checkout.
    pub(super) lock: Lock,
}

impl UsersGit {
    /// Takes the lock on landing. Calls `waiting` if another `land` has to end first.
    pub fn lock(repo: &Repo, env: &Env, waiting: impl FnOnce()) -> Result<Self> {
        let path = repo.landing_lock();
        let lock = match Lock::try_take(&path)? {
            Some(lock) => lock,
            None => {
                waiting();
                Lock::wait(&path)?
            }
        };
        let mut env = env.clone();
        env.0.retain(|name, _| !LOCATING.contains(&name.as_str()));
        Ok(Self {
            top: repo.top.clone(),

            env,
            lock,
        })
    }

    pub(super) fn git_in(&self, dir: &Path, args: &[&str]) -> Command {
        let mut command = self.env.command("git");
        command.arg("--no-pager").args(args);
        command.current_dir(dir).stdin(Stdio::null());
        command
    }

    pub(super) fn ask(&self, args: &[&str]) -> Result<String> {
        run(&mut self.git_in(&self.top, args))
    }

    /// Returns the name of the current branch, or `None` for a detached HEAD.
    pub fn branch(&self) -> Option<String> {
        let name = self.ask(&["symbolic-ref", "--quiet", "HEAD"]).ok()?;
        name.strip_prefix("refs/heads/").map(String::from)
    }

    pub fn require_name(&self) -> Result<()> {
        ensure!(
            self.ask(&["var", "GIT_COMMITTER_IDENT"]).is_ok(),
            "git does not know who you are; set user.name and user.email with `git config`"
        );
        Ok(())
    }
}

/// Runs the command and returns its stdout. If it fails, the error holds the end of its output.
///
/// The output goes to files. A pipe would stay open as long as any process that a hook left behind.
pub(super) fn run(command: &mut Command) -> Result<String> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let status = command.status().context("cannot run git")?;
    let printed = read_back(stdout)?;
    if !status.success() {
        let all = printed + &read_back(stderr)?;
        match all.trim() {
            "" => bail!("{status}"),
            all => bail!("{}", text::tail(all, OUTPUT)),
        }
    }
    Ok(printed.trim_end().into())
}

/// Returns what a command has printed into this file.
pub(super) fn read_back(mut file: File) -> Result<String> {
    let mut bytes = vec![];
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
