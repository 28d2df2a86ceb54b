//! Everything that can happen to a focus. These types are the format of `events.jsonl`: add to them, and never
//! rename or drop a part.

use serde::{Deserialize, Serialize};

use super::{
    AgentId, CallId, CallResult, Check, Checkpoint, Decision, Ending, FindingId, Order, Out, Outcome, Phase,
    Ran, Reply, Sent, Settings, StageKind, Synthesis, Time, Usage, is_default, words,
};

/// What is fixed when a focus is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    /// The focus's folder.
    pub name: String,
    /// Names the job in the per-user state, wherever the project moves.
    pub uid: String,
    #[serde(skip_serializing_if = "is_default")]
    pub review: Option<OwnChange>,
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
}

/// `paircode review`: the work under review is the user's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnChange {
    /// The commit to compare with; `None` in a repository with no commits.
    pub base: Option<String>,
    pub fix: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: std::path::PathBuf,
    pub branch: String,
}

/// A file that the user gave as background. A copy is in the focus's `context/` folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub file: String,
    /// A host's summary of the conversation, which is cut last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brief: bool,
}

/// A reason not to go on that is no gate, and that ends by itself once it is mended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// Behind the named focus, which edits the same tree.
    Queue(String),
    Problem(String),
    /// The settings were loosened while alpha could write to them, and the human has not said that they did it.
    Unconfirmed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub why: String,
    /// `None` when it waits for `paircode resume`.
    pub until: Option<Time>,
}

words!(Limit { Deadline = "deadline", Budget = "budget" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Done,
    Stopped(String),
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Opened {
        brief: Brief,
        settings: Box<Settings>,
    },
    Attached {
        attachment: Attachment,
    },
    /// A stage that the Python paircode ran.
    Imported {
        stage: StageKind,
        text: String,
        sealed: bool,
    },
    Configured {
        settings: Box<Settings>,
    },
    Noted {
        text: String,
    },

    Steered {
        text: String,
    },
    /// `path` is relative to the project.
    GateSeen {
        path: String,
        text: String,
    },
    GateLifted {
        path: String,
    },
    /// The program wrote this gate itself, and will not again.
    GateAsked {
        name: String,
        why: String,
    },
    Held {
        hold: Hold,
    },
    Released,
    Waiting {
        wait: Option<Wait>,
    },
    /// `retry` also brings back agents whose quota has not reset yet.
    Resumed {
        retry: bool,
    },
    /// These stages are to run next, in place of what was left of the flow.
    Continued {
        stages: Vec<StageKind>,
    },
    StopAsked,
    SealAsked,
    WindingUp {
        limit: Limit,
    },

    Routed {
        flow: Vec<StageKind>,
    },
    StageStarted {
        stage: StageKind,
    },
    TasksListed {
        tasks: Vec<String>,
    },
    Entered {
        phase: Phase,
    },
    RoundStarted,
    /// The round or the finals had no valid review, and begin again.
    Retried,
    RoundClosed {
        quiet: bool,
    },
    LegEnded {
        ending: Ending,
    },
    Reopened,
    StageEnded {
        outcome: Outcome,
    },
    Ended {
        end: End,
    },

    CallStarted {
        call: CallId,
        order: Order,
        sent: Sent,
    },
    CallEnded {
        call: CallId,
        result: CallResult,
        usage: Usage,
    },
    RepairSkipped {
        call: CallId,
    },
    /// A draft whose text could not be found again is `None`.
    DraftsOpened {
        drafts: Vec<(CallId, Option<Reply>)>,
    },
    SatOut {
        agent: AgentId,
        out: Out,
    },
    Rejoined {
        agent: AgentId,
    },
    Inherited {
        finding: FindingId,
        heir: AgentId,
    },

    Checkpointed {
        checkpoint: Checkpoint,
    },
    CheckStarted {
        check: Check,
    },
    /// `None` when it was cancelled or lost, and so says nothing.
    CheckEnded {
        check: Check,
        ran: Option<Ran>,
    },

    CruxDrawn {
        finding: FindingId,
        synthesis: Synthesis,
    },
    CruxClarified {
        finding: FindingId,
        text: String,
    },
    CruxDecided {
        finding: FindingId,
        decision: Decision,
    },
}
