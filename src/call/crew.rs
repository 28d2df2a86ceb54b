//! A job's supervisors. Starting one costs more than all else in a hand-over, so one that is done takes the next call.
//!
//! Each has a socket as its stdin. It reads one line, the call's folder and environment, and answers with one byte
//! when that call is over. When the socket closes, it finishes the call that it has, and exits.

use std::io::{self, BufRead, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Mutex;

use anyhow::Result;

use super::{CallDir, Ending, Exit, SUPERVISE, supervisor};
use crate::locked;
use crate::store::env::Env;

pub struct Crew {
    /// This binary.
    program: PathBuf,
    /// Holds the calls' folders. It is on each supervisor's command line, which is how an agent is told from a person.
    base: PathBuf,
    env: Env,
    idle: Mutex<Vec<Supervisor>>,
}

struct Supervisor {
    child: Child,
    socket: UnixStream,
}

impl Crew {
    pub fn new(program: PathBuf, base: PathBuf, env: Env) -> Self {
        Self { program, base, env, idle: Mutex::default() }
    }

    /// Sees the call to its end, whether it is yet to start, is running, or is over.
    pub fn attend(&self, dir: &CallDir, env: &Env) -> Exit {
        // A second supervisor cleans up after a first that was killed.
        for attempt in 0..4 {
            if let Some(exit) = dir.exit() {
                return exit;
            }
            let waiting = if attempt == 0 { locked(&self.idle).pop() } else { None };
            match waiting.map_or_else(|| self.hire(), Ok) {
                Ok(mut supervisor) => {
                    if supervisor.attend(dir, env).is_ok() {
                        locked(&self.idle).push(supervisor);
                    }
                }
                Err(error) => {
                    return Exit::unrun(Ending::NotStarted(format!("{}: {error}", self.program.display())));
                }
            }
        }
        dir.exit().unwrap_or_else(|| Exit::unrun(Ending::Lost))
    }

    /// Ends the supervisors that have no call.
    pub fn dismiss(&self) {
        locked(&self.idle).clear();
    }

    fn hire(&self) -> io::Result<Supervisor> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = self.env.command(&self.program);
        command.arg(SUPERVISE).arg(&self.base).current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Supervisor { child: command.spawn()?, socket })
    }
}

impl Supervisor {
    fn attend(&mut self, dir: &CallDir, env: &Env) -> io::Result<()> {
        let mut line = serde_json::to_vec(&(&dir.0, env))?;
        line.push(b'\n');
        self.socket.write_all(&line)?;
        self.socket.read_exact(&mut [0])
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.child.wait();
    }
}

/// The supervisor's own side.
pub fn serve() -> Result<()> {
    // Its own session: neither a closed terminal nor a signal to the daemon's group reaches it.
    let _ = nix::unistd::setsid();
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    for line in io::stdin().lock().lines() {
        let (dir, env) = serde_json::from_str(&line?)?;
        supervisor::supervise(&CallDir(dir), &env)?;
        socket.write_all(b"\n")?;
    }
    Ok(())
}
