//! A call's folder: what is to be run, and how it went.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::confine::Bounds;
use crate::store::files;
use crate::text;

/// The file that holds the [`ProcessSpec`]. The call's supervisor holds a lock on it.
pub(super) const SPEC: &str = "spec.json";

/// The command that a supervisor runs, and its limits. Timeouts are in seconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProcessSpec {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub timeout: u64,
    pub idle_timeout: Option<u64>,
    /// The most bytes of stdout. More ends the call.
    pub stdout_limit: u64,
    /// The types of JSON event that mean that the CLI has finished, even if it then keeps running.
    pub last_events: Vec<String>,
    /// The command's confinement, or `None` to run it with the user's rights. A spec without this
    /// field, such as one from an earlier release, is not run.
    #[serde(deserialize_with = "Option::deserialize")]
    pub bounds: Option<Bounds>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExitReason {
    Code(i32),
    Signal(i32),
    /// The CLI printed its last event but kept running, and was ended after a grace period.
    Lingered,
    Timeout(u64),
    Idle(u64),
    Flood(u64),
    Cancelled,
    NotStarted(String),
    Lost,
}

impl std::fmt::Display for ExitReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time =
            |seconds: &u64| humantime::format_duration(std::time::Duration::from_secs(*seconds));
        match self {
            ExitReason::Code(code) => write!(f, "exit {code}"),
            ExitReason::Signal(signal) => write!(f, "killed by signal {signal}"),
            ExitReason::Lingered => write!(f, "ended after its last event"),
            ExitReason::Timeout(seconds) => write!(f, "timed out after {}", time(seconds)),
            ExitReason::Idle(seconds) => write!(f, "timed out, silent for {}", time(seconds)),
            ExitReason::Flood(limit) => {
                write!(
                    f,
                    "printed more than the limit of {}",
                    text::size(*limit as usize)
                )
            }
            ExitReason::Cancelled => write!(f, "cancelled"),
            ExitReason::NotStarted(why) => write!(f, "could not start: {why}"),
            ExitReason::Lost => write!(f, "lost in a crash or a reboot"),
        }
    }
}

/// The record of how a command ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exit {
    pub ending: ExitReason,
    pub seconds: f64,
    /// The end of what the command wrote to stderr.
    pub stderr: String,
}

impl Exit {
    pub fn unrun(ending: ExitReason) -> Self {
        Self {
            ending,
            seconds: 0.0,
            stderr: String::new(),
        }
    }
}

/// The folder that holds a call's spec, input, output and exit record.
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

    /// Returns the path of a temporary folder that is removed along with this one.
    pub fn tmp(&self) -> PathBuf {
        self.file("tmp")
    }

    /// Empties this folder and the command's temporary one. Only for a call that is not yet in the
    /// log.
    pub fn reset(&self, tmp: &Path) -> io::Result<()> {
        files::empty(&self.0)?;
        files::empty(tmp)
    }

    pub fn prepare(&self, spec: &ProcessSpec, input: &str) -> io::Result<()> {
        fs::write(self.input(), input)?;
        fs::write(self.file(SPEC), serde_json::to_vec(spec)?)
    }

    pub fn cancel(&self) -> io::Result<()> {
        fs::write(self.file("cancel"), "")
    }

    pub fn is_cancelled(&self) -> bool {
        self.file("cancel").exists()
    }

    /// Returns whether any supervisor has started the command.
    pub fn started(&self) -> bool {
        self.stdout().exists()
    }

    pub fn spec(&self) -> Option<ProcessSpec> {
        files::read_json(&self.file(SPEC))
    }

    pub fn confined(&self) -> bool {
        self.spec().is_some_and(|spec| spec.bounds.is_some())
    }

    pub fn ended_at(&self) -> Option<SystemTime> {
        self.file("exit.json").metadata().ok()?.modified().ok()
    }

    pub fn exit(&self) -> Option<Exit> {
        files::read_json(&self.file("exit.json"))
    }
}
