//! The inputs of the engine: commands, observations, results of ops, and ticks.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::agents::availability::Unavailability;
use super::agents::call::{CallDetails, CallResult, Failure, Usage};
use super::agents::reply::Reply;
use super::checks::check::Fault;
use super::checks::grants::Diagnosis;
use super::checks::measured::Measurements;
use super::ids::{CallId, CommitId, FindingId, FocusName};
use super::ledger::{Choice, Feedback, Synthesis};
use super::op::OpId;
use super::settings::choices::{Settings, StageKind};
use super::settings::machine::Machine;
use super::state::brief::{Arrival, Attachment, TicketMarks};
use super::state::checkout::{CopiedCheckout, MergeBackReport};
use super::state::landed::Landing;
use super::state::tracker_note::TrackerNote;
use super::state::tree::TreeReport;
use super::state::update::{RepairRequest, Update};

/// Anything that the driver can tell the engine.
#[derive(Clone, Debug)]
pub enum Input {
    Command(Command),
    Observed(Observation),
    Finished(OpId, OpResult),
    /// Asks for the engine's own next decision, if one is due.
    Tick,
}

/// Why a command is refused, and how to fix that.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// A command from the user to a job. The files are observed just before each.
#[derive(Clone, Debug)]
pub enum Command {
    /// Resumes the job. With `retry`, agents are tried even if their quota has not reset yet.
    Resume {
        retry: bool,
    },
    Continue(Box<Continuation>),
    Steer {
        text: String,
    },
    /// Answers the open questions of a job that is not done, in order. An empty answer leaves its
    /// question open.
    Answer(Vec<String>),
    /// The user has edited the job's ticket, and queued the list again.
    Reword(Box<TicketEdit>),
    /// Has a ticket that has not begun come after this job, or after none.
    Reorder(Option<FocusName>),
    /// The job that this one comes after goes on, or is agreed.
    Follow,
    SendBack(RepairRequest),
    /// The train has left the change off, for this reason. `None` if it fits again.
    LeaveOff(Option<String>),
    /// Lifts gates. It is sent after a resume or a continuation, once the job's gates have been
    /// observed.
    LiftGates(GateScope),
    Stop,
    Seal,
    Drop,
    Undrop,
    /// Records what the user is to be shown of its issue or pull request.
    Note(Vec<TrackerNote>),
    /// The user has landed the change.
    Landed(Landing),
    /// The user has brought the change into the checkout.
    Applied,
    /// The user has fetched the job from another machine.
    Take(Arrival),
    Clarify {
        id: FindingId,
        text: String,
        files: CruxFiles,
        allowed: BTreeSet<String>,
    },
    Decide {
        ruling: CruxRuling,
        files: CruxFiles,
    },
    /// Takes the decisions that the user made by editing crux files.
    Sync {
        files: CruxFiles,
    },
}

/// Which gates [`Command::LiftGates`] lifts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GateScope {
    /// Every gate that holds the focus.
    All,
    /// The gates in the focus's own folder.
    Own,
}

/// Everything that `--continue` gives a job.
#[derive(Clone, Debug)]
pub struct Continuation {
    pub settings: Settings,
    pub request: ContinueRequest,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub news: OutsideChanges,
    pub files: CruxFiles,
}

/// What has happened outside the job since it ended, for the next pass to deal with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutsideChanges {
    pub update: Option<Update>,
    pub feedback: Vec<Feedback>,
}

impl OutsideChanges {
    pub fn is_empty(&self) -> bool {
        self.update.is_none() && self.feedback.is_empty()
    }
}

/// What the user asked for when continuing a focus.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContinueRequest {
    pub flow: RequestedFlow,
    /// Set when the user gave new instructions.
    pub instructs: bool,
    /// Set when they answer the job's questions, and decide its disputes.
    #[serde(default)]
    pub is_an_answer: bool,
    /// Set when no job has run the focus, and all of its state was imported from old files.
    pub taken_over: bool,
}

/// Which stages the user asked `--continue` to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestedFlow {
    /// The user named none, so the engine chooses.
    Usual,
    /// The unfinished ones among these stages, or all of them if all have finished.
    Unfinished(Vec<StageKind>),
    /// These stages, even if they have finished.
    Again(Vec<StageKind>),
}

/// The user's ruling on a crux.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CruxRuling {
    pub id: FindingId,
    pub choice: Choice,
    pub words: String,
    /// Where an accepted decision is written, if not in the usual folder.
    pub folder: Option<String>,
    /// Set to decide even though cited files have changed.
    pub force: bool,
}

/// The file of each crux that is written up and undecided.
pub type CruxFiles = BTreeMap<FindingId, CruxFile>;

/// What a crux's file holds now, after any edits by the user.
#[derive(Clone, Debug, Default)]
pub struct CruxFile {
    /// The decision in its `status:` field, if any.
    pub status: Option<Choice>,
    pub synthesis: String,
    pub response: String,
    /// The hash of the body without the response.
    pub hash: String,
    /// The files that it cites and that have changed since.
    pub stale_citations: Vec<String>,
    /// The finding's title, in a form fit for a file name.
    pub slug: String,
}

/// Something that the driver has seen outside the job.
#[derive(Clone, Debug)]
pub enum Observation {
    Machine(Machine),
    Files(Box<ObservedFiles>),
    /// The log cannot be written, for this reason.
    CannotWrite(String),
}

/// One reading of the files that steer a job.
#[derive(Clone, Debug, Default)]
pub struct ObservedFiles {
    /// Every existing gate, and every known one that is gone, by path in the project.
    pub gates: BTreeMap<String, GateSighting>,
    pub settings: SettingsSighting,
    /// The commands that the user trusts.
    pub allowed: BTreeSet<String>,
    /// Why the job's folders could not be set up.
    pub problem: Option<String>,
    /// The focus that is first in line for the project's tree, if that is another.
    pub ahead: Option<FocusName>,
    pub neighbours: Neighbours,
}

/// A ticket as it reads after the user's edit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketEdit {
    pub marks: TicketMarks,
    pub text: String,
    /// What a follow-up may spend, in US dollars.
    pub budget: Option<f64>,
}

/// What a job needs to know about the job that it comes after, and about its queue.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    pub predecessor: Option<Predecessor>,
    pub queue_is_full: bool,
    pub others_spent_usd: f64,
}

/// The state of the job that another one comes after.
#[derive(Clone, Debug, PartialEq)]
pub enum Predecessor {
    Live,
    /// It was agreed. The commit is its result, if it had a worktree or built anything.
    Agreed(Option<CommitId>),
    /// It is done, but was not agreed.
    NotAgreed,
    /// It stopped or failed.
    Unfinished,
    Dropped,
}

/// What was seen of one gate file.
#[derive(Clone, Debug, PartialEq)]
pub enum GateSighting {
    /// The file exists, with this text.
    Stands(String),
    /// The file is missing but may come back: some editors save by removing a file and rewriting
    /// it.
    Going,
    Gone,
}

/// What was seen of the settings files.
#[derive(Clone, Debug, Default)]
pub enum SettingsSighting {
    /// The files are unchanged, or one is missing, as happens for a moment when an editor saves it.
    #[default]
    Unchanged,
    /// The files differ from what is in force. The error says what is wrong with them.
    Changed {
        digest: String,
        settings: Result<Box<Settings>, String>,
    },
}

/// The result of an op.
#[derive(Clone, Debug)]
pub enum OpResult {
    /// The call is ready to run, with this prompt.
    Admitted(CallDetails),
    /// The call was not admitted, because its account is unavailable.
    TurnedAway(Unavailability),
    /// The call cannot run, because its program or its server is missing.
    CannotRun(Failure),
    Called(Box<CallReport>),
    /// A check has ended. `None` if it was cancelled or lost.
    Checked(Option<CheckReport>),
    Seen(Box<TreeReport>),
    /// The texts of cold drafts. `None` for a draft whose text could not be found again.
    Drafts(Vec<(CallId, Option<Reply>)>),
    /// The worktree is ready. These files have conflicts.
    Branched(Vec<String>),
    Copied(CopiedCheckout),
    MergedBack(MergeBackReport),
    Diagnosed(Diagnosis),
    /// A step of the wrap-up is over. These lines are for JOURNEY.md.
    WrappedUp(Vec<String>),
    GateWritten,
    CruxDrawn(Synthesis),
    /// Git or the disk failed, for this reason.
    Failed(String),
}

/// How a call ended, and what it used.
#[derive(Clone, Debug)]
pub struct CallReport {
    pub result: CallResult,
    pub usage: Usage,
    /// What a fork had in its sandbox when its call failed.
    pub fork_left: Option<CommitId>,
}

/// How a check's commands ended, and what they printed.
#[derive(Clone, Debug)]
pub struct CheckReport {
    pub exit: CheckExit,
    /// How it ended, in a few words.
    pub ending: String,
    pub output: String,
    pub seconds: f64,
    pub log: Option<String>,
    pub faults: BTreeSet<Fault>,
    pub measured: Box<Measurements>,
}

impl CheckReport {
    /// Returns a report with no output.
    pub fn bare(exit: CheckExit, ending: String) -> Self {
        Self {
            exit,
            ending,
            output: String::new(),
            seconds: 0.0,
            log: None,
            faults: BTreeSet::new(),
            measured: Box::default(),
        }
    }
}

/// How a check ended. For several commands, the result is the one that is listed last here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckExit {
    Passed,
    Failed,
    TimedOut,
    NotStarted,
    /// There was nothing to run, or no place to run it.
    Skipped,
}
