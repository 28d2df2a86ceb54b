//! One run of one agent's CLI, from the order to its result.

use serde::{Deserialize, Serialize};

use super::quota::Quota;
use super::reply::{Reply, ReplyBlock, Stance};
use crate::engine::ids::{AgentId, CallId, FindingId, StageId, TaskId, Time, VersionId};
use crate::engine::settings::choices::Effort;
use crate::engine::words::{is_default, words};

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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallOrder {
    pub agent: AgentId,
    pub step: Step,
    /// The stage that the call belongs to. `None` before the first stage.
    pub stage: Option<StageId>,
    pub round: u32,
    /// The latest version of alpha's work when the call began.
    pub version: VersionId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<TaskId>,
    /// The findings that the reply must answer or rule on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Vec<FindingId>,
    /// The call whose unreadable reply this one is to restate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repairs: Option<CallId>,
    /// Set when alpha may edit the project.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: bool,
    /// Set for an independent draft, whose reply stays out of the project until every draft is in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cold: bool,
}

impl CallOrder {
    /// Returns whether a peer reviews alpha's work in this call.
    pub fn judges(&self) -> bool {
        !self.agent.is_alpha() && matches!(self.step, Step::Review | Step::Final)
    }
}

/// How a call was actually made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDetails {
    pub cli: String,
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub effort: Option<Effort>,
    pub prompt_bytes: usize,
    /// What was left out of the prompt, in words.
    #[serde(skip_serializing_if = "is_default")]
    pub cuts: Vec<String>,
    /// Set when some of the work under review was left out.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// Set when the peer is from the vendor that wrote the work.
    #[serde(skip_serializing_if = "is_default")]
    pub same_vendor: bool,
    /// Set when the call branched off the host's conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub branched: bool,
    /// The quota that was known to be left when the call began.
    #[serde(skip_serializing_if = "is_default")]
    pub quota: Option<Quota>,
}

/// What a call used: time, money, tokens and quota.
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
    #[serde(skip_serializing_if = "is_default")]
    pub quota: Option<Quota>,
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

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub detail: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resets_at: Option<Time>,
    /// Set when the limit applies only to the call's model, so that the account's other models can
    /// go on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_model: bool,
}

impl Failure {
    pub fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
            resets_at: None,
            one_model: false,
        }
    }

    /// Returns whether the request may have caused the failure, rather than the account, the
    /// network or this machine.
    pub(in crate::engine) fn may_lie_in_the_request(&self) -> bool {
        !self.keeps_turn() || self.kind == FailureKind::TooLong
    }

    /// Returns whether the agent keeps its turn, because it had no fair chance.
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

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    Replied(Box<Reply>),
    /// A cold draft arrived. Its text follows when all are in.
    Held,
    Failed(Failure),
}

/// How far a reply counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Valid,
    /// It can object, but can neither approve nor close a finding.
    Partial,
    /// Its prose and its findings are kept, and it approves nothing.
    Invalid(String),
}

/// How far a call has got.
#[derive(Clone, Debug, PartialEq)]
pub enum CallState {
    Running,
    /// Its cold draft has arrived, and is held until every draft is in.
    Held,
    /// It has replied, and is not judged until the reply has been repaired.
    NeedsRepair,
    Repairing,
    Judged(Judgement),
    Failed(Failure),
}

/// One call to an agent, with its order, its state and its reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub(in crate::engine) id: CallId,
    pub(in crate::engine) order: CallOrder,
    pub(in crate::engine) sent: CallDetails,
    pub(in crate::engine) started: Time,
    /// How many events came before it, to tell what it could have seen.
    pub(in crate::engine) seq: usize,
    pub(in crate::engine) ended: Option<Time>,
    pub(in crate::engine) usage: Usage,
    pub(in crate::engine) state: CallState,
    pub(in crate::engine) reply: Reply,
    /// The stance of a peer's review. `None` if the call takes no position on the work.
    pub(in crate::engine) stance: Option<Stance>,
    /// The version of its author's work that this reply produced.
    pub(in crate::engine) produced: Option<VersionId>,
    /// Earlier findings that the reply repeated.
    pub(in crate::engine) repeats: Vec<FindingId>,
}

/// Getters for code outside the engine.
impl Call {
    pub fn id(&self) -> CallId {
        self.id
    }

    pub fn order(&self) -> &CallOrder {
        &self.order
    }

    pub fn sent(&self) -> &CallDetails {
        &self.sent
    }

    pub fn started(&self) -> Time {
        self.started
    }

    pub fn ended(&self) -> Option<Time> {
        self.ended
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    pub fn state(&self) -> &CallState {
        &self.state
    }

    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// The stance of a peer's review. `None` if the call takes no position on the work.
    pub fn stance(&self) -> Option<Stance> {
        self.stance
    }

    /// The version of its author's work that this reply produced.
    pub fn produced(&self) -> Option<VersionId> {
        self.produced
    }

    /// Earlier findings that the reply repeated.
    pub fn repeats(&self) -> &[FindingId] {
        &self.repeats
    }
}

impl Call {
    pub(in crate::engine) fn new(
        id: CallId,
        order: CallOrder,
        sent: CallDetails,
        at: Time,
        seq: usize,
    ) -> Self {
        Self {
            id,
            order,
            sent,
            started: at,
            seq,
            ended: None,
            usage: Usage::default(),
            state: CallState::Running,
            reply: Reply::default(),
            stance: None,
            produced: None,
            repeats: vec![],
        }
    }

    pub fn block(&self) -> Option<&ReplyBlock> {
        self.reply.block.as_ref()
    }

    /// Returns whether the reply counts, in full or in part.
    pub fn counts(&self) -> bool {
        self.is_valid() || self.is_partial()
    }

    pub fn is_held(&self) -> bool {
        self.state == CallState::Held
    }

    pub fn is_valid(&self) -> bool {
        self.state == CallState::Judged(Judgement::Valid)
    }

    pub fn is_partial(&self) -> bool {
        self.state == CallState::Judged(Judgement::Partial)
    }

    pub fn why_invalid(&self) -> Option<&str> {
        match &self.state {
            CallState::Judged(Judgement::Invalid(why)) => Some(why),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            CallState::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// Returns whether the call branched off the host's conversation, and may have failed because
    /// of that.
    pub fn lost_its_branch(&self) -> bool {
        self.sent.branched && self.failure().is_some_and(Failure::may_lie_in_the_request)
    }

    /// Returns whether the call could act on its prompt, by changing the work or objecting to it.
    /// Alpha's verdict can do neither.
    pub(in crate::engine) fn could_affect_the_work(&self) -> bool {
        let writes =
            self.order.agent.is_alpha() && matches!(self.order.step, Step::Draft | Step::Revise);
        self.order.judges() && self.counts() || writes && self.produced.is_some()
    }
}
