//! Starts a supervisor for a call, and waits for it.
//!
//! The supervisor reads one line on stdin: the call's folder and its environment, which may hold
//! keys.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;

use super::folder::{CallDir, Exit, ExitReason};
use super::processes::SUPERVISE;
use super::supervisor;
use crate::store::env::Env;

/// The most supervisors to start for one call. A later one cleans up after one that was killed.
const MOST_TRIES: u32 = 4;

/// Starts supervisor processes and waits for them.
#[derive(Clone)]
pub struct Supervisors {
    /// The path of the paircode binary.
    program: PathBuf,
    /// The folder that holds the calls' folders. It is on each supervisor's command line, which is
    /// how paircode tells an agent's process from the user's.
    base: PathBuf,
}

impl Supervisors {
    pub fn new(program: PathBuf, base: PathBuf) -> Self {
        Self { program, base }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Waits for the call to end and returns its exit. The call may be new, running or already
    /// over.
    pub fn attend(&self, dir: &CallDir, env: &Env) -> Exit {
        for _ in 0..MOST_TRIES {
            if let Some(exit) = dir.exit() {
                return exit;
            }
            if let Err(error) = self.run_one(dir, env) {
                return Exit::unrun(ExitReason::NotStarted(format!(
                    "{}: {error}",
                    self.program.display()
                )));
            }
        }
        dir.exit().unwrap_or_else(|| Exit::unrun(ExitReason::Lost))
    }

    fn run_one(&self, dir: &CallDir, env: &Env) -> io::Result<()> {
        let mut line = serde_json::to_vec(&(&dir.0, env))?;
        line.push(b'\n');
        let mut command = std::process::Command::new(&self.program);
        command.arg(SUPERVISE).arg(&self.base).current_dir("/");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // This fails only if the supervisor has died. The folder then shows how far it got.
            let _ = stdin.write_all(&line);
        }
        child.wait()?;
        Ok(())
    }
}

/// Runs the supervisor process for the call that is named on stdin.
pub fn serve() -> Result<()> {
    // In its own session, neither a closed terminal nor a signal to the daemon's group reaches it.
    let _ = nix::unistd::setsid();
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let (dir, env) = serde_json::from_str(&line)?;
    supervisor::supervise(&CallDir(dir), &env)
}
