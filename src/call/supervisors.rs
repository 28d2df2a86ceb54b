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

/// A second supervisor cleans up after a first that was killed.
const MOST_TRIES: u32 = 4;

#[derive(Clone)]
pub struct Supervisors {
    /// This binary.
    program: PathBuf,
    /// Holds the calls' folders. It is on each supervisor's command line, which is how an agent is
    /// told from a person.
    base: PathBuf,
}

impl Supervisors {
    pub fn new(program: PathBuf, base: PathBuf) -> Self {
        Self { program, base }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Sees the call to its end, whether it is yet to start, is running, or is over.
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
            // It fails only if the supervisor has died, and then the folder says how far that came.
            let _ = stdin.write_all(&line);
        }
        child.wait()?;
        Ok(())
    }
}

/// The supervisor's own side.
pub fn serve() -> Result<()> {
    // Its own session: neither a closed terminal nor a signal to the daemon's group reaches it.
    let _ = nix::unistd::setsid();
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let (dir, env) = serde_json::from_str(&line)?;
    supervisor::supervise(&CallDir(dir), &env)
}
