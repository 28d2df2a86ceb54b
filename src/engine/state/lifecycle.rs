//! Whether a job is running, and if not, why.

use serde::{Deserialize, Serialize};

use crate::engine::ids::FocusName;
use crate::engine::ids::{CallId, CommitId, FindingId, StageId, Time};
use crate::engine::words::words;

words!(State {
    Queued = "queued",
    Running = "running",
    Paused = "paused",
    Waiting = "waiting",
    Done = "done",
    Stopped = "stopped",
    Failed = "failed",
});

impl State {
    /// The job has not ended.
    pub fn is_live(self) -> bool {
        !matches!(self, State::Done | State::Stopped | State::Failed)
    }
}

/// A reason not to go on that is no gate, and that ends by itself once it is mended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// Behind the named focus, which edits the same tree.
    Queue(FocusName),
    /// It has not begun.
    Turn(StartCondition),
    Problem(String),
    /// Only in logs of formats 1 and 2, whose alpha could write to the settings.
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartCondition {
    Time(Time),
    /// The focus whose result it builds on.
    Job(FocusName),
    /// Among the jobs of its queue.
    Room,
}

/// The turn of a job that waited for it has come.
#[derive(Clone, Debug, PartialEq)]
pub struct StartRecord {
    pub at: Time,
    /// Where its worktree begins.
    pub from: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub why: String,
    /// `None` when it waits for `paircode resume`.
    pub until: Option<Time>,
}

/// Something that went wrong outside the agents, such as git or the disk. The job pauses and tries
/// again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub why: String,
    pub retry_at: Time,
}

words!(Limit { Deadline = "deadline", Budget = "budget" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Done,
    Stopped(String),
    Failed(String),
}

/// Why a job that is done is no success, whatever its own stages say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    /// No agent that could act on these words of the human's got them.
    LateSteering(String),
    /// These files changed after `execute` was agreed.
    TreeMoved(Vec<String>),
    /// There was no time to compare the tree with what was agreed.
    TreeUnseen,
    /// A stage from before the last `--continue` was not agreed, and has not run again.
    EarlierStage(StageId),
    /// A blocker or a major finding about code is open, and no stage since could close it.
    OpenFinding(FindingId),
    /// The closing `ask` found that the change lacks these, and `execute` was not to run again.
    Unmet(Vec<String>),
    NothingRan,
}

words!(
    /// What a job that is done has come to.
    JobResult {
        Agreed = "agreed",
        /// It was `paircode ask`, which reviews nothing.
        Answered = "answered",
        NeedsYou = "needs_you",
    }
);

/// A gate file that the program writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateFile {
    /// Relative to the project.
    pub path: String,
    pub why: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SteeringSource {
    /// `paircode steer`, `--continue`, or a gate that is gone.
    Said,
    /// The gate file that it is read from, while that gate stands.
    Gate(String),
    /// An edit of the topic or the notes. Prompts take those from the settings.
    FocusFile,
}

/// Words from the human for every later prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Steering {
    pub source: SteeringSource,
    pub text: String,
    /// The first call whose prompt has it.
    pub from_call: CallId,
}

/// A stretch of time in which the job did not run.
#[derive(Clone, Debug, PartialEq)]
pub struct IdlePeriod {
    pub state: State,
    pub from: Time,
    pub to: Option<Time>,
}
