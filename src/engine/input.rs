//! All that the engine can be told.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::agents::availability::Unavailability;
use super::agents::call::{CallDetails, CallResult, Failure, Usage};
use super::agents::reply::Reply;
use super::checks::check::Fault;
use super::checks::grants::Diagnosis;
use super::ids::{CallId, CommitId, FindingId};
use super::ledger::{Choice, Feedback, Synthesis};
use super::op::OpId;
use super::settings::choices::{Settings, StageKind};
use super::settings::machine::Machine;
use super::state::brief::{Arrival, Attachment};
use super::state::checkout::{CopiedCheckout, MergeBackReport};
use super::state::landed::Landing;
use super::state::tree::TreeReport;
use super::state::update::Update;
use crate::engine::ids::FocusName;

#[derive(Clone, Debug)]
pub enum Input {
    Command(Command),
    Observed(Observation),
    Finished(OpId, OpResult),
    /// Asks for the engine's own next decision, if one is due.
    Tick,
}

/// Why a command is not carried out, with the fix.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// What the human tells a job. The files are observed just before each.
#[derive(Clone, Debug)]
pub enum Command {
    /// With `retry`, agents are tried whose quota has not reset yet.
    Resume {
        retry: bool,
    },
    Continue(Box<Continuation>),
    Steer {
        text: String,
    },
    /// It follows a resume or a continuation, once the gates of the job that goes on have been
    /// observed.
    LiftGates(GateScope),
    Stop,
    Seal,
    /// The human has landed the change.
    Landed(Landing),
    /// The human has brought the change into the checkout.
    Applied,
    /// The human has fetched the job from another machine.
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
    /// Takes the decisions that were made by editing a crux's file.
    Sync {
        files: CruxFiles,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GateScope {
    /// Every gate that holds the focus.
    All,
    /// The gates in the focus's own folder.
    Own,
}

#[derive(Clone, Debug)]
pub struct Continuation {
    pub settings: Settings,
    pub wish: ContinueRequest,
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

/// What the human asked for when they carried a focus on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContinueRequest {
    pub flow: RequestedFlow,
    /// There are new instructions.
    pub instructs: bool,
    /// No job has run the focus: all that it has came from old files.
    pub taken_over: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestedFlow {
    Usual,
    /// These stages, less the finished ones unless all are.
    Unfinished(Vec<StageKind>),
    /// These stages, even if they have finished.
    Again(Vec<StageKind>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CruxRuling {
    pub id: FindingId,
    pub choice: Choice,
    pub words: String,
    /// Where an accepted decision is written, if not in the usual folder.
    pub folder: Option<String>,
    /// Decide although cited files have changed.
    pub force: bool,
}

/// The file of each crux that is written up and undecided.
pub type CruxFiles = BTreeMap<FindingId, CruxFile>;

#[derive(Clone, Debug, Default)]
pub struct CruxFile {
    /// What its `status:` decides.
    pub status: Option<Choice>,
    pub synthesis: String,
    pub response: String,
    /// Of the body without the response.
    pub hash: String,
    /// The files that it cites and that have changed since.
    pub stale_citations: Vec<String>,
    /// The finding's title as part of a file's name.
    pub slug: String,
}

#[derive(Clone, Debug)]
pub enum Observation {
    Machine(Machine),
    Files(Box<ObservedFiles>),
    /// The log cannot be written, for this reason.
    CannotWrite(String),
}

/// One look at the files by which a job is steered.
#[derive(Clone, Debug, Default)]
pub struct ObservedFiles {
    /// By path in the project: every gate that stands, and every known one that is gone.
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

/// What a job must know of the one that it comes after, and of its queue.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    pub predecessor: Option<Predecessor>,
    pub queue_is_full: bool,
    pub others_spent_usd: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Predecessor {
    Live,
    /// With its result, if it had a worktree or built anything.
    Agreed(Option<CommitId>),
    NotAgreed,
    Unfinished,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GateSighting {
    Stands(String),
    /// Some editors save by removing a file and writing it anew, so it may yet come back.
    Going,
    Gone,
}

#[derive(Clone, Debug, Default)]
pub enum SettingsSighting {
    /// Or a file is missing, as it is for a moment when an editor saves it.
    #[default]
    Unchanged,
    /// The files differ from what is in force. The error says what is wrong with them.
    Changed {
        digest: String,
        settings: Result<Box<Settings>, String>,
    },
}

#[derive(Clone, Debug)]
pub enum OpResult {
    /// The call is ready to run, with this prompt.
    Admitted(CallDetails),
    /// Its account is out.
    TurnedAway(Unavailability),
    /// Its program is missing, or its server is.
    CannotRun(Failure),
    Called(Box<CallReport>),
    /// `None` when it was cancelled or lost.
    Checked(Option<CheckReport>),
    Seen(Box<TreeReport>),
    /// A draft whose text could not be found again is `None`.
    Drafts(Vec<(CallId, Option<Reply>)>),
    /// With the files that have conflicts.
    Branched(Vec<String>),
    Copied(CopiedCheckout),
    MergedBack(MergeBackReport),
    Diagnosed(Diagnosis),
    GateWritten,
    CruxDrawn(Synthesis),
    /// Git or the disk failed, for this reason.
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct CallReport {
    pub result: CallResult,
    pub usage: Usage,
    /// What a fork had in its sandbox when its call failed.
    pub fork_left: Option<CommitId>,
}

#[derive(Clone, Debug)]
pub struct CheckReport {
    pub exit: CheckExit,
    /// How it ended, in a few words.
    pub ending: String,
    pub output: String,
    pub seconds: f64,
    pub log: Option<String>,
    pub faults: BTreeSet<Fault>,
}

impl CheckReport {
    /// With no output.
    pub fn bare(exit: CheckExit, ending: String) -> Self {
        Self {
            exit,
            ending,
            output: String::new(),
            seconds: 0.0,
            log: None,
            faults: BTreeSet::new(),
        }
    }
}

/// Of several commands, the one that comes last here speaks for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckExit {
    Passed,
    Failed,
    TimedOut,
    NotStarted,
    /// There was nothing to run, or no place to run it.
    Skipped,
}
