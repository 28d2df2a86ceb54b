//! What the bridge is given, and what it prints.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::{Allowance, Effort};

#[derive(Clone, Serialize, Deserialize)]
pub struct AcpTurn {
    pub allowance: Allowance,
    /// Where it may edit, if its access allows. The first is its working folder.
    pub own_folders: Vec<PathBuf>,
    /// Absolute patterns.
    pub denied_files: Vec<String>,
    /// A regular expression for a command that names one of them.
    pub denied_mentions: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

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
    /// Of the whole turn so far.
    Cost {
        usd: f64,
    },
    /// Any other sign of life.
    Busy,
    /// The agent ended its turn of its own accord. Nothing else makes its words a reply.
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
    /// If nobody listens any more, the supervisor is about to end this process.
    pub(super) fn print(&self) {
        if let Ok(line) = serde_json::to_string(self) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    }
}
