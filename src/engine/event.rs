//! Everything that can happen to a focus, the engine's own decisions included. These types are the
//! format of `events.jsonl`: add to them, and never rename or drop a part.

use serde::{Deserialize, Serialize};

use super::agents::availability::{Availability, Unavailability};
use super::agents::call::{CallDetails, CallOrder, CallResult, Judgement, Usage};
use super::agents::reply::{Reply, ReplyBlock, Stance};
use super::checks::baseline::ControlOutcome;
use super::checks::check::{CheckReason, CheckResult};
use super::checks::grants::{Diagnosis, Need};
use super::ids::{AgentId, CallId, CommitId, FindingId, TaskId, VersionId};
use super::ledger::{Decision, FindingChange, Synthesis};
use super::settings::choices::{Settings, StageKind};
use super::settings::machine::Machine;
use super::state::brief::{Arrival, Attachment, Brief};
use super::state::checkout::{CopiedCheckout, Unmerged};
use super::state::landed::Landing;
use super::state::lifecycle::{Caveat, End, GateFile, Hold, Limit, Trouble, Wait};
use super::state::stage::{Ending, Origin, Outcome, Phase, Progress};
use super::state::tree::{Checkpoint, FileDamage};
use super::state::update::Update;
use super::verdict::approval::{Approval, Shortfall};
use super::words::is_default;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    // What the job is given.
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
    /// The topic or the notes were edited.
    Rebriefed,
    /// The flow was edited, and replaces what `--continue` had asked for.
    FlowReset,
    DeadlineDropped,
    MachineSeen {
        machine: Machine,
    },
    Noted {
        text: String,
    },

    // Where its work begins, and where it goes.
    Began {
        from: Option<CommitId>,
    },
    /// The worktree is at its start or at an update's base, or the change has been laid on that.
    Branched {
        #[serde(default, skip_serializing_if = "is_default")]
        conflicts: Vec<String>,
    },
    OthersSpent {
        usd: f64,
    },
    UpdateAsked {
        update: Update,
    },
    Landed {
        landing: Landing,
    },
    /// It has come from another machine.
    Taken {
        arrival: Arrival,
        tries_copies_again: bool,
    },

    /// A job with no branch has its copy for this `execute`.
    CopyMade {
        from: CopiedCheckout,
    },
    /// Its change is in the checkout, unless it is `unmerged`.
    MergedBack {
        #[serde(default, skip_serializing_if = "is_default")]
        unmerged: Option<Unmerged>,
        /// The first few files in which the checkout then differs from the tested tree.
        #[serde(default, skip_serializing_if = "is_default")]
        edited_meanwhile: Vec<String>,
    },

    // What holds the job, and what lets it go.
    Steered {
        text: String,
    },
    /// `path` is relative to the project.
    GateSeen {
        path: String,
        text: String,
        /// Only in formats 1 and 2: alpha could have written it, so no agent got its text.
        #[serde(default, skip_serializing_if = "is_default")]
        doubted: bool,
    },
    GateLifted {
        path: String,
    },
    /// The program asks for this gate, and will not again at this place.
    GateAsked {
        name: String,
        why: String,
    },
    GateOrdered {
        gate: GateFile,
    },
    GateWritten {
        path: String,
    },
    Held {
        hold: Hold,
    },
    Released,
    Troubled {
        trouble: Option<Trouble>,
    },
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
        #[serde(default, skip_serializing_if = "is_default")]
        retry: bool,
    },
    StopAsked,
    SealAsked,
    WindingUp {
        limit: Limit,
    },
    Ended {
        end: End,
        #[serde(default, skip_serializing_if = "is_default")]
        caveats: Vec<Caveat>,
    },

    // Stages and rounds.
    Routed {
        flow: Vec<StageKind>,
    },
    StageStarted {
        stage: StageKind,
    },
    /// The closing `ask` found something unmet, and these stages are to run next.
    BuildReopened {
        stages: Vec<StageKind>,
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
        /// The peers whose reviews it did not wait for.
        #[serde(default, skip_serializing_if = "is_default")]
        without: Vec<AgentId>,
    },
    /// The count of quiet rounds begins again.
    QuietBroken,
    ProgressMeasured {
        progress: Progress,
    },
    SentBackEmpty,
    SentBackForSecret,
    #[serde(rename = "leg_ended")]
    SeriesEnded {
        ending: Ending,
    },
    SeriesStarted {
        task: Option<TaskId>,
    },
    /// The peers are to review the task that was just built, while alpha builds the next.
    TaskHandedOver,
    /// The stage's last series has ended.
    RoundsOver {
        ending: Ending,
    },
    /// A final raised a new objection.
    Reopened,
    /// The tree moved after the rounds had converged.
    Restarted,
    VerdictGiven {
        call: CallId,
    },
    StageEnded {
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "is_default")]
        approval: Option<Approval>,
        #[serde(default, skip_serializing_if = "is_default")]
        shortfall: Option<Shortfall>,
    },

    // Calls.
    CallStarted {
        call: CallId,
        order: CallOrder,
        sent: CallDetails,
    },
    CallEnded {
        call: CallId,
        result: CallResult,
        usage: Usage,
    },
    /// A fork's call failed, and this is how far its sandbox had come.
    ForkKept {
        call: CallId,
        commit: CommitId,
    },
    /// A draft whose text could not be found again is `None`.
    DraftsOpened {
        drafts: Vec<(CallId, Option<Reply>)>,
    },
    RepairSkipped {
        call: CallId,
    },
    /// The block that stands for this call after its repair.
    Repaired {
        call: CallId,
        block: Option<Box<ReplyBlock>>,
    },
    Judged {
        call: CallId,
        judgement: Judgement,
        #[serde(default, skip_serializing_if = "is_default")]
        stance: Option<Stance>,
    },
    /// The call holds this version of a peer's own draft.
    PeerDrafted {
        call: CallId,
        version: VersionId,
    },
    AvailabilityChanged {
        agent: AgentId,
        availability: Availability,
    },
    SatOut {
        agent: AgentId,
        out: Unavailability,
    },
    Rejoined {
        agent: AgentId,
    },

    // Versions and the tree.
    VersionAdded {
        origin: Origin,
    },
    /// Of the latest version, or the base if there is none.
    Checkpointed {
        checkpoint: Checkpoint,
    },
    /// The tree was looked at, and gave no cause for a new version.
    TreeSeen {
        head: Option<CommitId>,
        branch: Option<String>,
    },
    /// These files changed after `execute` had ended.
    TreeMovedLater {
        files: Vec<String>,
    },
    CheckStarted {
        check: CheckReason,
    },
    /// `None` when it was cancelled or lost, and so says nothing.
    CheckEnded {
        check: CheckReason,
        ran: Option<CheckResult>,
    },
    /// The check is run again before its failure counts.
    FailedOnce {
        check: CheckReason,
        ran: CheckResult,
    },
    CopiesJudged {
        copies: ControlOutcome,
    },
    /// The tests cannot be believed. They are tried afresh when the job is taken up again.
    TrialFailed,
    Diagnosed {
        diagnosis: Diagnosis,
    },
    /// Every copy gets these from now on.
    NeedsMet {
        needs: Vec<Need>,
    },
    /// The latest version holds what the one before did, so that one's pass stands.
    VerifyKept,
    /// The checkpoint fails without the files that are kept out of it, and this is its result.
    VerifyRefuted {
        ran: CheckResult,
    },
    /// Verify is another command now.
    VerifyOutdated,
    VerifyRewrites {
        files: Vec<String>,
    },

    // Findings.
    Finding {
        finding: FindingId,
        change: FindingChange,
    },
    Inherited {
        finding: FindingId,
        heir: AgentId,
    },
    CruxDrawn {
        finding: FindingId,
        synthesis: Synthesis,
    },
    CruxClarified {
        finding: FindingId,
        text: String,
    },
    /// The human stopped the calls that a clarification had begun after the job's end.
    ClarifyingStopped,
    CruxDecided {
        finding: FindingId,
        decision: Decision,
    },

    // Only in logs of formats 1 and 2, whose alpha worked in the checkout.
    /// The human vouched for a gate's text, and the agents got it.
    GateConfirmed {
        path: String,
    },
    /// Nobody vouched for this text, and no agent got it.
    GateTextWithheld {
        path: String,
        text: String,
    },
    FilesHarmed {
        harm: Vec<FileDamage>,
    },
    /// Any of the others, which say nothing that still matters.
    #[serde(
        alias = "exposed",
        alias = "secured",
        alias = "settings_doubted",
        alias = "git_pinned"
    )]
    #[serde(alias = "gate_announced", alias = "harm_told", alias = "crux_edited")]
    Retired,
}
