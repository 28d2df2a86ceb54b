//! Facts about the code: checkpoints, and commands that the program ran on them.

use serde::{Deserialize, Serialize};

use super::{AgentId, CallId, FindingId, is_default, words};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub commit: String,
    pub tree: String,
    /// The user's HEAD when it was taken: a commit, and the branch if there is one.
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The project's test command, going by its files.
    #[serde(skip_serializing_if = "is_default")]
    pub detected: Option<String>,
    /// Since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Stat,
    /// Since the checkpoint before.
    #[serde(skip_serializing_if = "is_default")]
    pub latest: Stat,
    /// Signs that tests were deleted, skipped or weakened since the base.
    #[serde(skip_serializing_if = "is_default")]
    pub weakened: Vec<String>,
    /// Changes that no checkpoint can hold, such as edits inside a submodule.
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stat {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    /// The first few files, as `path +1 -2`.
    pub list: Vec<String>,
}

/// A command that the program runs itself.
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

/// One version of alpha's work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    pub text: String,
    pub call: Option<CallId>,
    pub checkpoint: Option<Checkpoint>,
    pub verify: Option<Ran>,
    pub crossed: Vec<(Check, Ran)>,
}

impl Version {
    pub fn red(&self) -> bool {
        self.verify.as_ref().is_some_and(|ran| ran.light != Light::Green)
    }
}
