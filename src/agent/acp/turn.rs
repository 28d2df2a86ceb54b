//! What the bridge is given, and what it prints.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{Allowance, Effort};

/// The permissions and settings for an ACP agent's one turn.
#[derive(Clone, Serialize, Deserialize)]
pub struct AcpTurn {
    pub allowance: Allowance,
    /// The folders that the agent may edit, if its access allows. The first is its working folder.
    pub own_folders: Vec<PathBuf>,
    /// Absolute patterns for the files that the agent may not use.
    pub denied_files: Vec<String>,
    /// A regular expression that matches a command which names a denied file.
    pub denied_mentions: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

/// One line of the bridge's output.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BridgeEvent {
    /// A piece of a message.
    Text {
        text: String,
    },
    Tool {
        title: String,
    },
    Denied {
        tool: String,
    },
    /// The cost of the whole turn so far.
    Cost {
        usd: f64,
    },
    /// Any other sign that the agent is still working.
    Busy,
    /// The agent ended its turn normally. Only then does its text count as a reply.
    Done,
    Unusable {
        why: String,
    },
    CannotRun {
        why: String,
    },
    NeedsLogin {
        why: String,
    },
    Error {
        message: String,
    },
}

impl BridgeEvent {
    /// Prints the event as a line of JSON. A failed write is ignored: if nobody is reading, the
    /// supervisor is about to end this process.
    pub(super) fn print(&self) {
        if let Ok(line) = serde_json::to_string(self) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    }
}
