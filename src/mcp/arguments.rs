//! The arguments of the tools. A host shows their comments to its model.

use rmcp::schemars;
use serde::Deserialize;

#[derive(Deserialize, schemars::JsonSchema)]
pub struct SubmitArguments {
    /// The user's own words, unchanged. With `continue`, their new instructions, if any.
    #[serde(default)]
    pub topic: String,
    /// What the conversation so far decided, tried and ruled out, and which files matter.
    #[serde(default)]
    pub brief: String,
    /// Stages with commas between them, from research, plan, execute and ask. Empty for all four.
    #[serde(default)]
    pub flow: String,
    /// Only these peers.
    #[serde(default)]
    pub peers: Vec<String>,
    /// CLI or CLI:MODEL of the agent that writes. Empty for the default.
    #[serde(default)]
    pub alpha: String,
    /// The most rounds of a stage. 0 for the default.
    #[serde(default)]
    pub rounds: u32,
    /// Up to 20 rounds, and wait out quotas.
    #[serde(default)]
    pub autopilot: bool,
    /// Work on a branch of the job's own.
    #[serde(default)]
    pub worktree: bool,
    /// Carry the latest focus on.
    #[serde(default, rename = "continue")]
    pub carry_on: bool,
    #[serde(flatten)]
    pub place: JobAddress,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct JobAddress {
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    pub project: String,
    /// A focus's name or number. Empty for the latest.
    #[serde(default)]
    pub focus: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct SteeringArguments {
    /// The user's own words, for every later prompt.
    #[serde(default)]
    pub text: String,
    #[serde(flatten)]
    pub place: JobAddress,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct ListArguments {
    /// Also the jobs that are landed or dropped.
    #[serde(default)]
    pub all: bool,
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    pub project: String,
}

/// One job, which must be named.
#[derive(Deserialize, schemars::JsonSchema)]
pub struct NamedJob {
    /// The job's number.
    pub focus: String,
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    pub project: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct WordsArguments {
    /// The user's own words, unchanged.
    pub text: String,
    #[serde(flatten)]
    pub job: NamedJob,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct DropArguments {
    /// Bring a dropped job back.
    #[serde(default)]
    pub undo: bool,
    #[serde(flatten)]
    pub job: NamedJob,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct LandArguments {
    /// The numbers of the jobs that the user named, with commas between them.
    #[serde(default)]
    pub focus: String,
    /// Every job that is ready, in place of named ones.
    #[serde(default)]
    pub all: bool,
    /// Open pull requests, and leave the branch alone.
    #[serde(default)]
    pub pr: bool,
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    pub project: String,
}
