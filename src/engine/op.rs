//! Work that the engine wants done, each piece in full and under an id.

use serde::{Deserialize, Serialize};

use super::agents::call::CallOrder;
use super::checks::check::CheckResult;
use super::ids::{CallId, CheckId, CommitId, FindingId, StageId, Time, VersionId};
use super::ledger::Synthesis;
use super::settings::choices::Agent;
use super::settings::project::NamedCommand;
use super::state::brief::Worktree;
use super::state::checkout::{CopyInSpec, MergeBackSpec};
use super::state::lifecycle::GateFile;
use super::state::tree::{Checkpoint, CommitRange, IgnoredSource};

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Get a call ready, and have its account admit it. Nothing is paid for yet.
    Launch(Box<CallSpec>),
    /// See a call that has started to its end.
    Call(CallId),
    Check(Box<CheckSpec>),
    Snapshot(Box<SnapshotSpec>),
    Branch(Box<BranchSpec>),
    /// Give a job with no branch its copy.
    CopyIn(Box<CopyInSpec>),
    /// Merge its change into the checkout's files.
    MergeBack(Box<MergeBackSpec>),
    /// Find out what the tests lack in a confined copy.
    Diagnose(Box<DiagnosisSpec>),
    /// Fetch the texts of these cold drafts.
    OpenDrafts(Vec<CallId>),
    WriteGate(GateFile),
    /// Add the hashes of the files that the two sides cite.
    DrawCrux(FindingId, Synthesis),
    /// Feed a tick at this time.
    Wake(Time),
}

/// An op keeps its id for as long as it is wanted, and its result comes back under that id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OpId {
    Launch(LaunchId),
    Call(CallId),
    Check(CheckId),
    Snapshot(SnapshotId),
    Branch,
    CopyIn,
    MergeBack,
    /// With the revision of the settings.
    Diagnose(u32),
    OpenDrafts,
    WriteGate(String),
    DrawCrux(FindingId),
    Wake(Time),
}

impl Op {
    pub fn id(&self) -> OpId {
        match self {
            Op::Launch(spec) => OpId::Launch(spec.id.clone()),
            Op::Call(call) => OpId::Call(*call),
            Op::Check(spec) => OpId::Check(spec.id),
            Op::Snapshot(spec) => OpId::Snapshot(spec.id),
            Op::Branch(_) => OpId::Branch,
            Op::CopyIn(_) => OpId::CopyIn,
            Op::MergeBack(_) => OpId::MergeBack,
            Op::Diagnose(spec) => OpId::Diagnose(spec.revision),
            Op::OpenDrafts(_) => OpId::OpenDrafts,
            Op::WriteGate(gate) => OpId::WriteGate(gate.path.clone()),
            Op::DrawCrux(finding, _) => OpId::DrawCrux(*finding),
            Op::Wake(time) => OpId::Wake(*time),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaunchId {
    pub order: CallOrder,
    /// An edit of the settings may change what the agent is allowed, and so makes it another
    /// launch.
    pub revision: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// It may also edit files in its working folder.
    Edit,
    /// It may also run commands.
    Shell,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallSpec {
    pub id: LaunchId,
    /// With the model and the effort of this stage.
    pub agent: Agent,
    pub access: Access,
    /// It is offered tools that search and fetch.
    pub web: bool,
    pub workplace: Workplace,
    /// Its CLI would obey the instruction files in its copy, so they are put back as the base has
    /// them.
    pub restores_instructions: bool,
    /// The id of the host's conversation that it branches off.
    pub branches_off: Option<String>,
    /// For a copy in which it can run commands.
    pub set_up: Option<SetUpSpec>,
    /// The tests that the peer left in its copy, to lay over alpha's change again.
    pub own_tests: Option<FileOverlay>,
    /// The whole change.
    pub diff: Option<CommitRange>,
    /// Its prompt has only this much of that.
    pub part: Option<DiffPart>,
    /// The version up to which the peer has seen the work, so that its prompt may hold only what
    /// came after.
    pub seen: Option<VersionId>,
    /// For code, that part of the change.
    pub diff_since: Option<CommitRange>,
    /// Files of that change which git ignores, and which its prompt shows too.
    pub ignored_sources: Vec<IgnoredSource>,
    pub is_confined: bool,
    /// It may not run a command even to read a file.
    pub forbids_commands: bool,
    /// The peer is from the vendor that wrote the work.
    pub same_vendor: bool,
    /// Seconds in all, and without output.
    pub timeout: u64,
    pub idle_timeout: Option<u64>,
    /// How often its usual limit on the prompt is halved.
    pub halvings: u32,
}

/// How `paircode review` divides what it has to read.
#[derive(Clone, Debug, PartialEq)]
pub struct ReviewSplit {
    pub part_bytes: usize,
    /// Files that are changed just as they are over this span are left out.
    pub read_before: Option<CommitRange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiffPart {
    /// From 1.
    pub number: u32,
    pub of: u32,
    pub division: ReviewSplit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Workplace {
    /// The copy in which alpha builds the change.
    JobsCopy,
    /// Its scratch folder, since it has no use for the project's files.
    Scratch,
    /// It reads the checkout, since there is no git to make a copy with.
    Checkout,
    /// A copy of the project as it is now.
    CopyOfProject,
    /// The same in a repository. Any other folder could be the user's whole home, and is read where
    /// it is.
    CopyOfRepository,
    /// A copy of alpha's change.
    Copy(CommitRange),
    /// The peer's own line of work; `tip` if that has begun in this stage.
    Fork {
        tip: Option<CommitId>,
        alphas: CommitRange,
    },
}

/// Puts a job's worktree at a commit, and makes it if need be.
#[derive(Clone, Debug, PartialEq)]
pub struct BranchSpec {
    pub worktree: Worktree,
    /// Nothing has been done in it, if it is there at all.
    pub is_new: bool,
    pub at: CommitId,
    /// A change to leave in its files, with any conflicts marked.
    pub lay_on: Option<CommitRange>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckSpec {
    pub id: CheckId,
    /// All of them run, one after another, whether or not one fails.
    pub commands: Vec<NamedCommand>,
    /// Seconds for each.
    pub timeout: u64,
    pub place: CheckPlace,
    pub author: CommandAuthor,
    /// The file in the focus's folder that gets all of the output.
    pub log: String,
    pub rights: Rights,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiagnosisSpec {
    pub revision: u32,
    /// Verify, in the copy that is kept for this.
    pub check: CheckSpec,
    /// The run that failed in the job's copy.
    pub failed: CheckResult,
    /// The run in the checkout. A copy passes if it is no worse.
    pub original: CheckResult,
}

/// Only a command of the user's may hold one of the user's secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandAuthor {
    User,
    Peer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckPlace {
    JobsCopy(SetUpSpec),
    /// The same before `execute`, for a job with no branch: it is first made from the checkout.
    CopyOfCheckout(SetUpSpec),
    /// The user's own checkout, with their rights, unless it holds an agent's code.
    Checkout,
    Copy(Box<CopySpec>),
    /// It is not run, for this reason.
    Nowhere(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopySpec {
    /// `None` for the project as it is now.
    pub commit: Option<CommitId>,
    /// Some files of another tree, to lay over it.
    pub borrow: Option<FileOverlay>,
    pub set_up: SetUpSpec,
}

/// What a command may do in a copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    pub is_confined: bool,
    /// Where it may write, besides the copy, build caches and what the project grants.
    pub writable: Vec<String>,
}

/// The tree for which a copy is set up. It is never one that a peer has written.
#[derive(Clone, Debug, PartialEq)]
pub struct SetUpSpec {
    /// `None` for the project as it is now.
    pub commit: Option<CommitId>,
    /// No agent of this job has had a hand in it, so its set-up may log in to package registries.
    pub is_users_code: bool,
    /// The copy has failed its control run, which may be down to what earlier jobs left in it.
    pub afresh: bool,
}

/// Some of the files that differ over `span`, in their later state.
#[derive(Clone, Debug, PartialEq)]
pub struct FileOverlay {
    pub span: CommitRange,
    pub files: OverlayFiles,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OverlayFiles {
    Tests,
    /// A peer's tests, and the files that its draft added, other than where alpha has written
    /// since.
    PeersOwn {
        draft: Option<CommitRange>,
    },
    /// What a finding's command needs: the files that the peer named, or with none named, its tests
    /// and new files.
    ForRepro {
        named: Vec<String>,
        /// Its cold draft, for a named file that gave way to alpha's of the same name.
        draft: Option<CommitRange>,
    },
}

/// Why the tree is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SnapshotReason {
    Base,
    /// For the checkpoint of a new version.
    NewVersion,
    AfterVerify,
    BeforeWriting,
    BeforeVerdict,
    /// At the end of a job whose `execute` was not its last stage.
    BeforeEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotId {
    pub look: SnapshotReason,
    pub stage: StageId,
    pub version: VersionId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SnapshotSpec {
    pub id: SnapshotId,
    pub source: SnapshotSource,
    pub message: String,
    /// The name of its ref, such as `execute/iter-003`. `None` for a look that can lead to no
    /// checkpoint.
    pub keep_as: Option<String>,
    /// The last checkpoint, which it is compared with.
    pub last: Option<Checkpoint>,
    /// `None` when it is to be a base, which holds no change.
    pub change: Option<ChangeSpec>,
    pub division: Option<ReviewSplit>,
    /// Its branch follows the checkpoints.
    pub worktree: Option<Worktree>,
}

impl SnapshotSpec {
    /// The ref under which what was found is kept, if it may become a checkpoint.
    pub fn ref_for(&self, found: &Checkpoint) -> Option<&str> {
        let is_news = self
            .last
            .as_ref()
            .is_none_or(|last| !last.same_content(found));
        let is_asked_for = matches!(
            self.id.look,
            SnapshotReason::Base | SnapshotReason::NewVersion
        );
        if is_news || is_asked_for {
            self.keep_as.as_deref()
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SnapshotSource {
    /// The working tree, as a commit on top of HEAD.
    DiskOnHead,
    /// The working tree, as a commit on top of the last checkpoint.
    DiskOnLast,
    /// An existing commit, or an empty one.
    Commit(Option<CommitId>),
}

/// What a checkpoint's change is measured from.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangeSpec {
    pub base: CommitId,
    /// What reviewers compare it with: the base, or that of an earlier pass which was not agreed.
    pub review_base: Checkpoint,
    /// The checkpoint of the version before.
    pub previous: CommitId,
    /// An ignored file that was written after this is part of the change.
    pub since: Time,
}
