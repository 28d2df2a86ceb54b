//! One run of one agent's CLI, from the order to its result.

use serde::{Deserialize, Serialize};

use super::{AgentId, Block, CallId, FindingId, Reply, Time, is_default, words};

words!(Step {
    /// Alpha picks the flow.
    Route = "route",
    /// Alpha splits the user's plan into tasks.
    Split = "split",
    Draft = "draft",
    Review = "review",
    Revise = "revise",
    Final = "final",
    Repair = "repair",
    /// One side's turn at settling a dispute.
    Crux = "crux",
});

/// A call that the engine wants made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub agent: AgentId,
    pub step: Step,
    /// Index into the focus's stages; `None` before the first.
    pub stage: Option<usize>,
    pub round: u32,
    /// How many versions of alpha's work existed when the call began.
    pub version: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<usize>,
    /// What the reply must answer or rule on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Vec<FindingId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub repairs: Option<CallId>,
    /// Alpha may edit the project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: bool,
    /// The reply stays out of the project until every draft is in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cold: bool,
}

impl Order {
    /// A peer passes judgement on alpha's work.
    pub fn judges(&self) -> bool {
        !self.agent.is_alpha() && matches!(self.step, Step::Review | Step::Final)
    }

    /// Whether the reply has what the program needs from this step.
    pub fn satisfied_by(&self, block: Option<&Block>) -> bool {
        match (self.step, block) {
            (Step::Draft | Step::Split | Step::Crux | Step::Repair, _) => true,
            (Step::Revise, None) => self.findings.is_empty(),
            (_, None) => false,
            (_, Some(block)) if self.judges() => block.findings.is_some() || block.unreviewed.is_some(),
            (Step::Revise, Some(block)) => {
                self.findings.is_empty() || block.answers.is_some() || block.halts()
            }
            (Step::Route, Some(block)) => !block.flow.is_empty(),
            (_, Some(block)) => block.outcome.is_some(),
        }
    }
}

/// How a call was really made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    pub cli: String,
    pub model: Option<String>,
    pub prompt_bytes: usize,
    /// What was left out of the prompt, in words.
    #[serde(skip_serializing_if = "is_default")]
    pub cuts: Vec<String>,
    /// Some of the work under review was left out.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// The peer is from the vendor that wrote the work.
    #[serde(skip_serializing_if = "is_default")]
    pub same_vendor: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    /// Things the user should know: denied edits, who paid, a change to the project.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

words!(FailureKind {
    Quota = "quota",
    /// A rate limit, an overloaded service or no network: it passes by itself.
    RateLimit = "rate_limit",
    Login = "login",
    Missing = "missing",
    Timeout = "timeout",
    TooLong = "context_too_long",
    /// An error that the CLI reported, in words that we do not know.
    Unknown = "unknown",
    Crash = "crash",
    BadReply = "bad_reply",
    /// The supervisor died with the machine.
    Lost = "lost",
    Cancelled = "cancelled",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub detail: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resets_at: Option<Time>,
}

impl Failure {
    pub fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), resets_at: None }
    }

    /// The agent had no fair chance, so its turn is not used up.
    pub fn keeps_turn(&self) -> bool {
        !matches!(
            self.kind,
            FailureKind::Missing
                | FailureKind::Timeout
                | FailureKind::Unknown
                | FailureKind::Crash
                | FailureKind::BadReply
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    Replied(Box<Reply>),
    /// A cold draft arrived. Its text follows when all are in.
    Held,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallState {
    Running,
    Held,
    NeedsRepair,
    Repairing,
    Valid,
    /// It could object, but not approve.
    Partial,
    /// The prose is kept; it counts for nothing.
    Invalid(String),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: CallId,
    pub order: Order,
    pub sent: Sent,
    pub started: Time,
    /// How many events came before it, to tell what it could have seen.
    pub seq: usize,
    pub ended: Option<Time>,
    pub usage: Usage,
    pub state: CallState,
    pub reply: Reply,
    /// The version of its author's work that this reply is.
    pub produced: Option<usize>,
    /// Findings that it stated again.
    pub repeats: Vec<FindingId>,
}

impl Call {
    pub fn block(&self) -> Option<&Block> {
        self.reply.block.as_ref()
    }

    /// The reply was heard, in full or in part.
    pub fn counts(&self) -> bool {
        matches!(self.state, CallState::Valid | CallState::Partial)
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            CallState::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}
