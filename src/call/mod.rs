//! Runs one command under a supervisor that outlives the daemon.
//!
//! All that must last is in a folder. The daemon puts a [`Spec`] and the input there; the supervisor adds the
//! output and, last, an [`Exit`]. Starting a second supervisor on a folder never runs the command again: it
//! waits for the first. So a restarted daemon adopts a call exactly as it starts one.

pub mod confine;
mod crew;
mod pipes;
pub mod processes;
mod supervisor;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

pub use crew::{Crew, serve};

use crate::store::files;
use crate::text;

/// The hidden command that runs a supervisor.
pub const SUPERVISE: &str = "__supervise";
/// Its supervisor holds a lock on this file.
const SPEC: &str = "spec.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub timeout: u64,
    pub idle_timeout: Option<u64>,
    /// More output than this ends the call.
    pub stdout_limit: u64,
    /// A JSON line of one of these types is the CLI's last word, even if it then lingers.
    pub last_events: Vec<String>,
    /// If given, the only places that the command may write to.
    pub writable: Option<Vec<PathBuf>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Code(i32),
    Signal(i32),
    /// It said its last word and was ended after a grace period.
    Lingered,
    Timeout(u64),
    Idle(u64),
    Flood(u64),
    Cancelled,
    NotStarted(String),
    Lost,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = |seconds: &u64| humantime::format_duration(std::time::Duration::from_secs(*seconds));
        match self {
            Ending::Code(code) => write!(f, "exit {code}"),
            Ending::Signal(signal) => write!(f, "killed by signal {signal}"),
            Ending::Lingered => write!(f, "ended after its last event"),
            Ending::Timeout(seconds) => write!(f, "timed out after {}", time(seconds)),
            Ending::Idle(seconds) => write!(f, "timed out, silent for {}", time(seconds)),
            Ending::Flood(limit) => {
                write!(f, "printed more than the limit of {}", text::size(*limit as usize))
            }
            Ending::Cancelled => write!(f, "cancelled"),
            Ending::NotStarted(why) => write!(f, "could not start: {why}"),
            Ending::Lost => write!(f, "lost in a crash or a reboot"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exit {
    pub ending: Ending,
    pub seconds: f64,
    /// The end of what it wrote to stderr.
    pub stderr: String,
}

impl Exit {
    pub fn unrun(ending: Ending) -> Self {
        Self { ending, seconds: 0.0, stderr: String::new() }
    }
}

#[derive(Clone, Debug)]
pub struct CallDir(pub PathBuf);

impl CallDir {
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn input(&self) -> PathBuf {
        self.file("prompt.md")
    }

    pub fn stdout(&self) -> PathBuf {
        self.file("stdout")
    }

    /// A temporary folder that goes when this one does.
    pub fn tmp(&self) -> PathBuf {
        self.file("tmp")
    }

    /// Empties this folder and the command's temporary one. Only for a call that the log does not know yet.
    pub fn reset(&self, tmp: &Path) -> io::Result<()> {
        files::empty(&self.0)?;
        files::empty(tmp)
    }

    pub fn prepare(&self, spec: &Spec, input: &str) -> io::Result<()> {
        fs::write(self.input(), input)?;
        fs::write(self.file(SPEC), serde_json::to_vec(spec)?)
    }

    pub fn cancel(&self) -> io::Result<()> {
        fs::write(self.file("cancel"), "")
    }

    /// Whether the command has been started, by any supervisor.
    pub fn started(&self) -> bool {
        self.stdout().exists()
    }

    pub fn spec(&self) -> Option<Spec> {
        files::read_json(&self.file(SPEC))
    }

    pub fn confined(&self) -> bool {
        self.spec().is_some_and(|spec| spec.writable.is_some())
    }

    pub fn exit(&self) -> Option<Exit> {
        files::read_json(&self.file("exit.json"))
    }
}

/// Runs a quick helper, such as `--version`, to its end or for at most `seconds`. Returns whether it
/// succeeded, and all that it printed.
pub fn ask(command: &mut Command, seconds: u64) -> io::Result<(bool, String)> {
    ask_with(command, Stdio::null(), seconds)
}

pub fn ask_with(command: &mut Command, input: Stdio, seconds: u64) -> io::Result<(bool, String)> {
    use std::io::Seek;
    use std::os::unix::process::CommandExt;
    use std::time::{Duration, Instant};

    // A file, unlike a pipe, cannot be held open by a child that the helper leaves behind.
    let mut output = tempfile::tempfile()?;
    let mut child = command
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0)
        .spawn()?;
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            None => {
                processes::signal_group(child.id(), nix::sys::signal::SIGKILL);
                child.wait()?;
                return Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {seconds}s")));
            }
        }
    };
    output.rewind()?;
    let mut bytes = vec![];
    io::copy(&mut io::Read::take(output, 1_000_000), &mut bytes)?;
    Ok((status.success(), text::clean(&String::from_utf8_lossy(&bytes))))
}
