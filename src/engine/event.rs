//! Everything that can happen to a focus, the engine's own decisions included. These types are the
//! format of `events.jsonl`: add to them, and never rename or drop a part.

use serde::{Deserialize, Serialize};

use super::agents::availability::{Availability, Unavailability};
use super::agents::call::{CallDetails, CallOrder, CallResult, Judgement, Usage};
use super::agents::reply::{Reply, ReplyBlock, Stance};
use super::checks::baseline::ControlOutcome;
use super::checks::check::{CheckReason, CheckResult};
use super::checks::grants::{Diagnosis, Need};
use super::ids::{AgentId, CallId, CommitId, FindingId, FocusName, StageId, TaskId, VersionId};
use super::ledger::{Decision, FindingChange, Synthesis};
use super::settings::choices::{Settings, StageKind};
use super::settings::machine::Machine;
use super::state::brief::{Arrival, Attachment, Brief, TicketMarks};
use super::state::checkout::{CopiedCheckout, Unmerged};
use super::state::hold::Hold;
use super::state::landed::Landing;
use super::state::lifecycle::{Caveat, Delay, End, GateFile, Limit, Trouble, Wait};
use super::state::size::{Question, Scrutiny};
use super::state::stage::{Ending, Origin, Outcome, Phase, Progress};
use super::state::tracker_note::TrackerNote;
use super::state::tree::{Checkpoint, FileDamage};
use super::state::update::Update;
use super::verdict::approval::{Approval, Shortfall};
use super::words::is_default;
use crate::engine::state::size::Size;

/// One entry in a job's log.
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
    TrackerNoted {
        note: TrackerNote,
    },

    // Where its work begins, and where it goes.
    Began {
        from: Option<CommitId>,
    },
    /// The worktree was put at its start or at an update's base, or the change was applied to that
    /// base.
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
    /// The user has thrown the job away.
    Dropped,
    Undropped,
    /// The job is about to stop, since the one that it comes after is not agreed.
    Stranded,
    /// A ticket is about to end. It then gives its copy back, and runs the train.
    WrapUpBegan,
    CopyGivenBack,
    WrappedUp,
    /// The change does not fit on the train, and is not sent back. `None` once it fits again.
    LeftOff {
        why: Option<String>,
    },
    /// The change does not fit on the train, behind these jobs. An update follows.
    SentBack {
        ahead: Vec<FocusName>,
        why: String,
    },
    /// The job was taken from another machine.
    Taken {
        arrival: Arrival,
        tries_copies_again: bool,
    },

    /// A job with no branch has its copy for this `execute`.
    CopyMade {
        from: CopiedCheckout,
    },
    /// The change was merged into the checkout, unless `unmerged` is set.
    MergedBack {
        #[serde(default, skip_serializing_if = "is_default")]
        unmerged: Option<Unmerged>,
        /// The first few files in which the checkout then differs from the tested tree.
        #[serde(default, skip_serializing_if = "is_default")]
        edited_meanwhile: Vec<String>,
    },

    // What pauses the job, and what lets it go on.
    Steered {
        text: String,
    },
    /// The user has replied. There is an entry for each of the job's questions.
    Answered {
        answers: Vec<Option<String>>,
    },
    /// The job's ticket now has these marks in its list.
    TicketEdited {
        marks: TicketMarks,
    },
    /// The list now has the ticket come after this job, or after none.
    Reordered {
        after: Option<FocusName>,
    },
    /// A gate file appeared or changed. `path` is relative to the project.
    GateSeen {
        path: String,
        text: String,
        /// Only in formats 1 and 2: set when alpha could have written the gate, so no agent got its
        /// text.
        #[serde(default, skip_serializing_if = "is_default")]
        doubted: bool,
    },
    GateLifted {
        path: String,
    },
    /// The program asked for this gate. It does not ask again at the same point.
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
        hold: Delay,
    },
    Released,
    Troubled {
        trouble: Option<Trouble>,
    },
    Waiting {
        wait: Option<Wait>,
    },
    /// The user resumed the job. `retry` also brings back agents whose quota has not reset yet.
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
    /// The job is about to end with these holds. A job of formats 1 and 2 has none.
    HoldsFound {
        holds: Vec<Hold>,
    },
    Ended {
        end: End,
        #[serde(default, skip_serializing_if = "is_default")]
        caveats: Vec<Caveat>,
    },

    // Stages and rounds.
    Routed {
        flow: Vec<StageKind>,
        #[serde(default, skip_serializing_if = "is_default")]
        size: Option<Size>,
        #[serde(default, skip_serializing_if = "is_default")]
        questions: Vec<Question>,
    },
    /// The ticket was edited before the job began, and is to be sized again.
    SizeForgotten,
    /// The stage under way gets this much review.
    ScrutinySet {
        scrutiny: Scrutiny,
    },
    /// The user has decided every dispute of this stage for the work as it is.
    Overruled {
        stage: StageId,
        approval: Approval,
    },
    StageStarted {
        stage: StageKind,
    },
    /// The closing `ask` found something unmet, and these stages are to run next.
    BuildReopened {
        stages: Vec<StageKind>,
    },
    /// The user's words came after alpha had written the change, so it revises that once more.
    SteeringPassedOn {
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
    /// Alpha is to hear what the program could not prove, before any peer does.
    SentBackUnproven,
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
    /// The cold drafts were read. `None` for a draft whose text could not be found again.
    DraftsOpened {
        drafts: Vec<(CallId, Option<Reply>)>,
    },
    RepairSkipped {
        call: CallId,
    },
    /// A call's reply was repaired, and this block replaces the original.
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
    /// A checkpoint was taken of the latest version, or of the base if there is no version.
    Checkpointed {
        checkpoint: Checkpoint,
    },
    /// A snapshot of the tree gave no reason for a new version.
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
    /// A check ended. `ran` is `None` if the run does not count, as when it was cancelled or lost.
    CheckEnded {
        check: CheckReason,
        ran: Option<CheckResult>,
    },
    /// A check failed, and is run again before the failure counts.
    FailedOnce {
        check: CheckReason,
        ran: CheckResult,
    },
    CopiesJudged {
        copies: ControlOutcome,
    },
    /// The test results cannot be trusted. The tests are tried again when the job is resumed.
    TrialFailed,
    Diagnosed {
        diagnosis: Diagnosis,
    },
    /// Every copy gets these needs from now on.
    NeedsMet {
        needs: Vec<Need>,
    },
    /// The latest version has the same files as the previous one, so it keeps that one's pass.
    VerifyKept,
    /// The latest version's tests fail in another run of them. That run replaces its result.
    VerifyRefuted {
        #[serde(default = "CheckReason::only_refutation_of_format_2")]
        by: CheckReason,
        ran: CheckResult,
    },
    /// The verify command or its set-up changed, so earlier results no longer hold.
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
    /// The user stopped the calls that a clarification had started after the job's end.
    ClarifyingStopped,
    CruxDecided {
        finding: FindingId,
        decision: Decision,
    },

    // Only in logs of formats 1 and 2, whose alpha worked in the checkout.
    /// The user confirmed a gate's text, and the agents got it.
    GateConfirmed {
        path: String,
    },
    /// Nobody confirmed this text, so no agent got it.
    GateTextWithheld {
        path: String,
        text: String,
    },
    FilesHarmed {
        harm: Vec<FileDamage>,
    },
    /// Any other event of those formats. None of them has an effect.
    #[serde(
        alias = "exposed",
        alias = "secured",
        alias = "settings_doubted",
        alias = "git_pinned"
    )]
    #[serde(alias = "gate_announced", alias = "harm_told", alias = "crux_edited")]
    Retired,
}
