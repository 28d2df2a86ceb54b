//! Whether a job is running, and if not, why.

use serde::{Deserialize, Serialize};

use crate::engine::ids::{CallId, CommitId, FindingId, FocusName, StageId, Time};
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
    /// Returns whether the job has not ended.
    pub fn is_live(self) -> bool {
        !matches!(self, State::Done | State::Stopped | State::Failed)
    }
}

/// A reason, other than a gate, why a job may not go on. It lifts by itself once its cause is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delay {
    /// The job is queued behind this focus, which edits the same tree.
    Queue(FocusName),
    /// The job has not begun, and waits for this condition.
    Turn(StartCondition),
    /// Something needs fixing. The text tells the user what.
    Problem(String),
    /// Only in logs of formats 1 and 2, whose alpha could write to the settings.
    Unconfirmed,
}

/// What a job that has not begun is waiting for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartCondition {
    Time(Time),
    /// The end of the focus whose result it builds on.
    Job(FocusName),
    /// A free slot among the jobs of its queue.
    Room,
    /// Alpha's reply on how large the ticket is.
    Size,
    /// The user's answers to its questions, until this time.
    Answers(Time),
}

/// What a ticket does after its end, in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WrapUpStep {
    GiveCopyBack,
    RunTheTrain,
}

/// When and where a job began, after waiting for its turn.
#[derive(Clone, Debug, PartialEq)]
pub struct StartRecord {
    pub at: Time,
    /// The commit at which its worktree begins.
    pub from: Option<CommitId>,
}

/// A wait for an agent that is unavailable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub why: String,
    /// When the wait ends. `None` if it lasts until `paircode resume`.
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

/// How a job ended. A job that stopped or failed carries the reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Done,
    Stopped(String),
    Failed(String),
}

/// Why a job that is done does not count as a success, whatever its stages' outcomes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    /// This steering from the user reached no agent that could act on it.
    LateSteering(String),
    /// These files changed after `execute` was agreed.
    TreeMoved(Vec<String>),
    /// There was no time to compare the tree with what was agreed.
    TreeUnseen,
    /// A stage from before the last `--continue` was not agreed, and has not run again.
    EarlierStage(StageId),
    /// A blocker or a major finding about code is open, and no stage since could close it.
    OpenFinding(FindingId),
    /// The closing `ask` found these missing from the change, and `execute` was not run again.
    Unmet(Vec<String>),
    /// No stage ran in this pass.
    NothingRan,
}

words!(
    /// The result of a job that is done.
    JobResult {
        /// It is agreed, and has no hold.
        Agreed = "agreed",
        /// It is agreed, and held only because there is no test command.
        Untested = "untested",
        Held = "held",
        /// It was `paircode ask`, which reviews nothing.
        Answered = "answered",
        NeedsYou = "needs_you",
    }
);

/// A gate file that the program writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateFile {
    /// The file's path, relative to the project.
    pub path: String,
    pub why: String,
    pub text: String,
}

/// Where a piece of steering came from.
#[derive(Clone, Debug, PartialEq)]
pub enum SteeringSource {
    /// `paircode steer`, `--continue`, or a gate that has been lifted.
    Said,
    /// The gate file at this path, as long as it exists.
    Gate(String),
    /// An edit of the topic or the notes. Prompts take those from the settings.
    FocusFile,
}

/// Instructions from the user that go into every later prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Steering {
    pub source: SteeringSource,
    pub text: String,
    /// The first call whose prompt includes the text.
    pub from_call: CallId,
}

/// A stretch of time in which the job did not run.
#[derive(Clone, Debug, PartialEq)]
pub struct IdlePeriod {
    pub state: State,
    pub from: Time,
    pub to: Option<Time>,
}
