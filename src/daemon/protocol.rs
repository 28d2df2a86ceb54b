//! What goes over the socket: one JSON object a line, each answered by one.
//!
//! `status` and `stop` keep their form in every version, so that any client can replace any daemon.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::{
    Attachment, ContinueRequest, CruxRuling, FindingId, FocusName, Landing, OutsideChanges,
    RepairRequest, Settings, TicketEdit, TrackerNote,
};
use crate::store::FocusDir;
use crate::store::env::Env;

pub const VERSION: u32 = 2;
pub const MESSAGE_LIMIT: usize = 4_000_000;

/// One line from a client: the protocol's version, and the operation.
#[derive(Serialize, Deserialize)]
pub struct DaemonRequest {
    pub v: u32,
    #[serde(flatten)]
    pub op: DaemonOp,
}

/// What a client asks the daemon to do.
#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum DaemonOp {
    Status,
    /// Stop the daemon. With `hand_over`, the answer holds the jobs' environments, which the next
    /// daemon needs and which must not be written to disk.
    Stop {
        #[serde(default)]
        hand_over: bool,
    },
    Job {
        to: Address,
        command: JobCommand,
    },
    /// Keep to the project's watches of GitHub, in this environment.
    Watch {
        project: PathBuf,
        env: Env,
    },
}

/// The focus that a command is for, and the environment of the client that sends it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub project: PathBuf,
    pub focus: FocusName,
    pub env: Env,
}

/// A client's command to one job.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobCommand {
    /// Load the job if it is not loaded, and look at the disk.
    Wake,
    Resume {
        retry: bool,
    },
    Continue {
        settings: Box<Settings>,
        #[serde(rename = "wish")]
        request: ContinueRequest,
        text: String,
        attachments: Vec<Attachment>,
        news: Box<OutsideChanges>,
    },
    Steer {
        text: String,
    },
    Answer(Vec<String>),
    Reword(Box<TicketEdit>),
    Reorder(Option<FocusName>),
    Follow,
    SendBack(Box<RepairRequest>),
    LeaveOff(Option<String>),
    /// The user has merged the change into the checkout.
    Applied,
    Stop,
    Seal,
    Drop,
    Undrop,
    Landed(Box<Landing>),
    Note(Vec<TrackerNote>),
    Clarify {
        id: FindingId,
        text: String,
    },
    Decide(CruxRuling),
    Sync,
}

/// The daemon's answer to one request.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Status(DaemonStatus),
    Stopping(Vec<Address>),
    /// The command succeeded. These lines are for the user.
    Done(Vec<String>),
    Error(String),
}

#[derive(Serialize, Deserialize)]
pub struct DaemonStatus {
    pub pid: u32,
    pub protocol: u32,
    pub build: Build,
    pub jobs: Vec<JobStatus>,
}

impl DaemonStatus {
    pub fn job(&self, dir: &FocusDir) -> Option<&JobStatus> {
        self.jobs
            .iter()
            .find(|job| job.project == dir.project.root() && job.focus == dir.name)
    }
}

/// A job that the daemon has loaded.
#[derive(Serialize, Deserialize)]
pub struct JobStatus {
    pub project: PathBuf,
    pub focus: FocusName,
    /// Why the job cannot write to the disk, if it cannot. It has no way to record that on disk.
    pub stuck: Option<String>,
}

/// Identifies a binary, so that an older one can be told from a newer one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub version: String,
    /// When the binary was written, in Unix seconds. A rebuild may keep the same version.
    pub modified: u64,
}

impl Build {
    /// Returns the build of the binary at `program`, which is assumed to be of this version.
    pub fn of(program: &Path) -> Self {
        let modified = program.metadata().and_then(|it| it.modified()).ok();
        let modified = modified
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())
            .map_or(0, |since| since.as_secs());
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            modified,
        }
    }

    pub fn newer_than(&self, other: &Build) -> bool {
        let rank = |build: &Build| {
            (
                build
                    .version
                    .split(['.', '-'])
                    .map_while(|part| part.parse().ok())
                    .collect::<Vec<u64>>(),
                build.modified,
            )
        };
        rank(self) > rank(other)
    }
}

pub fn parse(line: &[u8]) -> Result<DaemonOp, String> {
    let value: serde_json::Value =
        serde_json::from_slice(line).map_err(|_| "a request is one JSON object on a line")?;
    let version = value["v"].as_u64();
    // The parser's error is not passed on: it could quote the environment, and with it a key.
    match serde_json::from_value::<DaemonRequest>(value) {
        Ok(DaemonRequest {
            op: op @ (DaemonOp::Status | DaemonOp::Stop { .. }),
            ..
        })
        | Ok(DaemonRequest { v: VERSION, op }) => Ok(op),
        _ if version == Some(VERSION.into()) => Err("the daemon does not know this request; run \
                                                     `paircode daemon stop`, and try again"
            .into()),
        _ => Err(format!(
            "this daemon speaks version {VERSION} of the protocol; run `paircode daemon stop`, \
             and try again"
        )),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_damaged_request_is_refused_without_being_quoted(at in 0usize..130, junk in r#"[{}\[\]":,0-9a-z]{0,4}"#, drop in 0usize..3) {
            let whole = r#"{"v":2,"op":"job","to":{"project":"/p","focus":"focus-01-a","env":{"K":"SECRET"}},"command":{"steer":{"text":"go"}}}"#;
            let at = at.min(whole.len());
            let line = format!("{}{junk}{}", &whole[..at], &whole[(at + drop).min(whole.len())..]);
            match parse(line.as_bytes()) {
                Ok(op) => prop_assert!(matches!(op, DaemonOp::Job { .. }), "it became another request"),
                Err(error) => prop_assert!(line != whole && !error.contains("SECRET")),
            }
        }
    }

    #[test]
    fn any_version_can_ask_for_status() {
        assert!(matches!(
            parse(br#"{"v":99,"op":"status","new":1}"#),
            Ok(DaemonOp::Status)
        ));
    }
}
