//! Commands that the program runs itself, and how they went.

use serde::{Deserialize, Serialize};

use super::ids::{AgentId, CheckId, FindingId};
use super::words::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Base,
    Verify,
    Repro(FindingId),
    /// A fork's tests on alpha's code.
    ForkTests(AgentId),
    /// Alpha's tests on a fork's code.
    AlphaTests(AgentId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunningCheck {
    pub id: CheckId,
    pub check: Check,
    /// Verify has become another command since it began, so its result says nothing.
    pub outdated: bool,
}

words!(Light { Green = "green", Red = "red", NotRun = "not run" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub light: Light,
    /// How it ended, in a few words: `exit 101`, `timed out after 30m`.
    pub ending: String,
    /// The end of its output.
    pub output: String,
    pub seconds: f64,
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.light == Light::Green
    }
}
