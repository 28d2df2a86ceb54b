//! The rules of a job, as a state machine. Nothing here reads a file or a clock: time is an
//! argument, so a whole night can be simulated in a millisecond.
//!
//! - [`Focus::handle`] decides. It takes an [`Input`] and returns events, or refuses.
//! - [`Focus::apply`] records one [`Event`]. It decides nothing.
//! - [`Focus::poll`] lists the [`Op`]s that should be running.
//!
//! What the driver must guarantee:
//!
//! 1. The events of one `handle` are applied in order, and are stored all or not at all.
//! 2. After each input it observes the files, and feeds [`Input::Tick`] until that decides nothing.
//! 3. It then runs what `poll` lists, and ends what `poll` no longer lists. Whatever
//!    [`Focus::in_flight`] lists has been promised a result, also when it is ended or when an
//!    earlier driver started it.
//! 4. No op that [`Focus::in_flight`] lists begins before the event that started it is durable.

mod agents;
mod apply;
mod checks;
mod control;
mod delivery;
mod event;
mod handle;
mod ids;
mod input;
mod ledger;
mod op;
mod poll;
mod protocol;
mod schedule;
mod settings;
mod state;
#[cfg(test)]
mod tests;
mod tracker;
mod upgrade;
mod verdict;
mod words;

pub use agents::availability::Unavailability;
pub use agents::budget::DailySpending;
pub use agents::call::{
    Call, CallDetails, CallOrder, CallResult, CallState, Failure, FailureKind, Judgement, Step,
    Usage,
};
pub use agents::estimate::Estimate;
pub use agents::permission::{Allowance, ToolUse};
pub use agents::quota::{Quota, QuotaWindow};
pub use agents::reply::{
    Advice, Answer, AnswerKind, CruxOutcome, Objection, Patch, Point, Position, Reply, ReplyBlock,
    Ruling, RulingKind, Severity, Stance, Unclear,
};
pub use checks::baseline::{ControlOutcome, TestBaseline, is_sound};
pub use checks::check::{CheckReason, CheckResult, CheckStatus, Fault, FaultSign};
pub use checks::grants::{Diagnosis, Grants, Need, Suspect, diagnose};
pub use checks::measured::{CoverageGap, LineCoverage, LintComplaint, TestList, TestOutcome};
pub use checks::overlay::OfferedFile;
pub use checks::unstarted::lacks_its_runner;
pub use control::continuation::ContinuePlan;
pub use delivery::cleanup::{CleanFacts, KeepReason};
pub use delivery::landing::CommitPlan;
pub use delivery::misfit::Misfit;
pub use delivery::shown::{TurnMark, VersionMark};
pub use delivery::stacking::{PullFate, PullState, Stack};
pub use delivery::target::Selection;
pub use delivery::target::TargetInGit;
pub use delivery::train::{in_landing_order, riders};
pub use delivery::transfer::{Lineage, Relation, TreeToSend};
pub use event::Event;
pub use ids::{
    AgentId, CallId, CheckId, CommitId, FindingId, FocusName, JobUid, StageId, TaskId, Time,
    TreeId, VersionId,
};
pub use input::{
    CallReport, CheckExit, CheckReport, Command, Continuation, ContinueRequest, CruxFile,
    CruxFiles, CruxRuling, GateScope, GateSighting, Input, Neighbours, Observation, ObservedFiles,
    OpResult, OutsideChanges, Predecessor, Refusal, RequestedFlow, SettingsSighting, TicketEdit,
};
pub use ledger::{Attestation, Choice, Decision, Synthesis};
pub use ledger::{Fate, Feedback, Finding, FindingChange, Moment, Proof, ThreadEntry, ThreadMove};
pub use op::{
    Access, BranchSpec, CallSpec, ChangeSpec, CheckPlace, CheckPurpose, CheckSpec, CommandAuthor,
    CopySpec, DiagnosisSpec, FileOverlay, Op, OpId, OverlayFiles, ReviewSplit, Rights, SetUpSpec,
    SnapshotReason, SnapshotSource, SnapshotSpec, Workplace,
};
pub use schedule::queue::{Capacity, QueueMember, QueuePlace};
pub use schedule::start::StartDecision;
pub use schedule::tickets::{EarlierJob, TicketKey, jobs_of_tickets};
pub use settings::choices::{
    Agent, AgentOptions, Auth, Choices, Effort, GateMode, Mode, Roster, Settings, StageKind,
    StageOptions, ask_for_trust, commands_to_trust,
};
pub use settings::machine::{Abilities, Machine};
pub use settings::project::{Guideline, NamedCommand, ProjectSettings};
pub use state::brief::TargetBranch;
pub use state::brief::{
    Arrival, Attachment, Brief, Conversation, Issue, QueueId, QueueTicket, ReviewTarget, StartSpec,
    TicketMarks, Worktree,
};
pub use state::checkout::{
    CopiedCheckout, CopyInSpec, CurrentTree, MergeBackReport, MergeBackSpec, Obstacle, Unmerged,
};
pub use state::facts::{ChangeFacts, FileRemark, FileTrait, Place};
pub use state::focus::Focus;
pub use state::hold::{Hold, HoldKind};
pub use state::landed::{LandedOn, Landing, PullRequest};
pub use state::lifecycle::{
    Caveat, Delay, End, GateFile, JobResult, StartCondition, State, SteeringSource, Wait,
};
pub use state::size::{Question, Scrutiny, Size};
pub use state::stage::{Ending, Lens, Origin, Outcome, Phase, Stage, Task, Version};
pub use state::tracker_note::TrackerNote;
pub use state::tree::{
    Checkpoint, CommitRange, DamageKind, DiffStat, FileDamage, FileKind, IgnoredSource, KeptOut,
    KeptOutFor, MovedFile, TreeReport,
};
pub use state::update::{RepairRequest, Update, UpdateStep};
pub use tracker::authority::{Authority, RepositoryName};
pub use tracker::ci::{CiCheck, CiState, CiVerdict};
pub use tracker::issue::{IssueAsk, IssueHistory, IssueTicket, Labelling};
pub use tracker::pace::Pace;
pub use tracker::upkeep::{FollowUpBudget, Repairs, budget_left, may_be_lagging, waits_for_checks};
pub use upgrade::format_1::apply as apply_format_1;
pub use verdict::approval::Shortfall;
pub use verdict::dismissal::{Anchor, Dismissal, FoundIn};
pub use verdict::gate::{GateFailure, GateTerms};
pub use verdict::memory::{Overlap, Recall, Reuse};
pub use verdict::next_action::{Circumstance, NextAction, Standing};
pub use verdict::situation::{JobVerb, Situation};
pub use verdict::unseen::PromptFacts;
pub use words::{Word, is_default, letters};
