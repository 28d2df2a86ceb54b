//! The ops that the engine asks the driver to run, each fully described and with an id.

use std::collections::BTreeSet;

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

/// One piece of work for the driver.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Get a call ready, and have its account admit it. Nothing is paid for yet.
    Launch(Box<CallSpec>),
    /// Follow a call that has started until it ends.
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
    /// Remove the copy of a ticket that has ended, unless that would lose work.
    GiveBack,
    /// Try the ready jobs together on this branch.
    Train(String),
    /// Fetch the texts of these cold drafts.
    OpenDrafts(Vec<CallId>),
    WriteGate(GateFile),
    /// Finish a crux's write-up by adding the hashes of the files that the two sides cite.
    DrawCrux(FindingId, Synthesis),
    /// Feed a tick at this time.
    Wake(Time),
}

/// The id of an op. It stays the same while the op is wanted, and the result comes back under it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OpId {
    Launch(LaunchId),
    Call(CallId),
    Check(CheckId),
    Snapshot(SnapshotId),
    Branch,
    CopyIn,
    MergeBack,
    /// A diagnosis under this revision of the settings.
    Diagnose(u32),
    GiveBack,
    Train,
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
            Op::GiveBack => OpId::GiveBack,
            Op::Train(_) => OpId::Train,
            Op::MergeBack(_) => OpId::MergeBack,
            Op::Diagnose(spec) => OpId::Diagnose(spec.revision),
            Op::OpenDrafts(_) => OpId::OpenDrafts,
            Op::WriteGate(gate) => OpId::WriteGate(gate.path.clone()),
            Op::DrawCrux(finding, _) => OpId::DrawCrux(*finding),
            Op::Wake(time) => OpId::Wake(*time),
        }
    }
}

/// The id of the launch of a call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaunchId {
    pub order: CallOrder,
    /// The revision of the settings. An edit may change what the agent is allowed, so it makes a
    /// new launch.
    pub revision: u32,
}

/// What a call may do in its working folder.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Access {
    Read,
    /// It may also edit files in its working folder.
    Edit,
    /// It may also run commands.
    Shell,
}

/// Everything that the driver needs to launch a call.
#[derive(Clone, Debug, PartialEq)]
pub struct CallSpec {
    pub id: LaunchId,
    /// The agent, with its model and effort for this stage.
    pub agent: Agent,
    pub access: Access,
    /// Set when the call gets tools that search and fetch.
    pub web: bool,
    pub workplace: Workplace,
    /// Set when the instruction files in its copy are reset to the base's, because its CLI would
    /// obey them.
    pub restores_instructions: bool,
    /// The id of the host's conversation that the call branches off.
    pub branches_off: Option<String>,
    /// How to set up its copy, if it can run commands there.
    pub set_up: Option<SetUpSpec>,
    /// The tests that the peer left in its copy, to lay over alpha's change again.
    pub own_tests: Option<FileOverlay>,
    /// The whole change.
    pub diff: Option<CommitRange>,
    /// The part of `diff` that goes in the prompt, if the review is split.
    pub part: Option<DiffPart>,
    /// The version up to which the peer has seen the work, so that its prompt may hold only what
    /// came after.
    pub seen: Option<VersionId>,
    /// For code, the part of the change that came after `seen`.
    pub diff_since: Option<CommitRange>,
    /// Files of the change that git ignores. The prompt shows them too.
    pub ignored_sources: Vec<IgnoredSource>,
    pub is_confined: bool,
    /// Set when the call may not run any command, even to read a file.
    pub forbids_commands: bool,
    /// Set when the peer is from the vendor that wrote the work.
    pub same_vendor: bool,
    /// The limit on the whole call, in seconds.
    pub timeout: u64,
    /// The limit on time without output, in seconds.
    pub idle_timeout: Option<u64>,
    /// How many times the usual limit on the prompt's size is halved.
    pub halvings: u32,
}

/// How `paircode review` divides what it has to read.
#[derive(Clone, Debug, PartialEq)]
pub struct ReviewSplit {
    pub part_bytes: usize,
    /// The range that an earlier review read. Files with the same change in it are left out.
    pub read_before: Option<CommitRange>,
}

/// One part of a diff that is reviewed in several.
#[derive(Clone, Debug, PartialEq)]
pub struct DiffPart {
    /// The part's number, from 1.
    pub number: u32,
    pub of: u32,
    pub division: ReviewSplit,
}

/// Where a call works.
#[derive(Clone, Debug, PartialEq)]
pub enum Workplace {
    /// The copy in which alpha builds the change.
    JobsCopy,
    /// The call's scratch folder, when it has no use for the project's files.
    Scratch,
    /// The checkout, read in place because there is no git to make a copy with.
    Checkout,
    /// A copy of the project as it is now.
    CopyOfProject,
    /// A copy of the project if it is a repository. Any other folder could be the user's whole
    /// home, so it is read in place.
    CopyOfRepository,
    /// A read-only copy of this commit, which the tickets of a list share while they are sized.
    SharedStart(CommitId),
    /// A copy of alpha's change.
    Copy(CommitRange),
    /// The peer's own solution. `tip` is its latest commit, if it has one in this stage.
    Fork {
        tip: Option<CommitId>,
        alphas: CommitRange,
    },
}

/// How to put a job's worktree at a commit, creating the worktree if needed.
#[derive(Clone, Debug, PartialEq)]
pub struct BranchSpec {
    pub worktree: Worktree,
    /// Set when no work has been done in the worktree, which may not exist yet.
    pub is_new: bool,
    pub at: CommitId,
    /// A change to leave in its files, with any conflicts marked.
    pub lay_on: Option<CommitRange>,
}

/// Everything that the driver needs to run a check.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckSpec {
    pub id: CheckId,
    /// The commands. All of them run, in order, even if one fails.
    pub commands: Vec<NamedCommand>,
    /// The limit on each command, in seconds.
    pub timeout: u64,
    pub place: CheckPlace,
    pub author: CommandAuthor,
    /// The file in the focus's folder that gets all of the output.
    pub log: String,
    pub rights: Rights,
    pub purpose: CheckPurpose,
    /// The names of the commands that the check can do without, if they cannot start.
    pub optional: Vec<String>,
}

/// What is measured of a check, besides its exit code.
#[derive(Clone, Debug, PartialEq)]
pub enum CheckPurpose {
    /// Which tests ran.
    Tests,
    /// That, and which of the lines that change over this range they executed.
    Lines(CommitRange),
    Complaints,
}

/// What the driver needs to find out why the tests fail in a confined copy.
#[derive(Clone, Debug, PartialEq)]
pub struct DiagnosisSpec {
    pub revision: u32,
    /// The verify check to repeat, in a copy that is kept for this purpose.
    pub check: CheckSpec,
    /// The run that failed in the job's copy.
    pub failed: CheckResult,
    /// The run in the checkout. A copy passes if it is no worse.
    pub original: CheckResult,
}

/// Who wrote a command. Only the user's commands may hold one of the user's secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandAuthor {
    User,
    Peer,
}

/// Where a check runs.
#[derive(Clone, Debug, PartialEq)]
pub enum CheckPlace {
    JobsCopy(SetUpSpec),
    /// The job's copy, first made from the checkout. Used before `execute`, for a job with no
    /// branch.
    CopyOfCheckout(SetUpSpec),
    /// The user's own checkout, with their rights, unless it holds an agent's code.
    Checkout,
    Copy(Box<CopySpec>),
    /// The check is not run, for this reason.
    Nowhere(String),
}

/// The files and the set-up of a copy in which a check runs.
#[derive(Clone, Debug, PartialEq)]
pub struct CopySpec {
    /// The commit to copy. `None` for the project as it is now.
    pub commit: Option<CommitId>,
    /// Some files of other trees, to lay over it.
    pub overlays: Vec<FileOverlay>,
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
    /// The commit to set up for. `None` for the project as it is now.
    pub commit: Option<CommitId>,
    /// Set when no agent of this job has changed the tree, so its set-up may log in to package
    /// registries.
    pub is_users_code: bool,
    /// Set when the copy is to be made from scratch, since what earlier runs left in it could
    /// affect the result, as after a failed control run.
    pub afresh: bool,
}

/// Files to lay over a copy: some of those that differ over `span`, as they are at its end.
#[derive(Clone, Debug, PartialEq)]
pub struct FileOverlay {
    pub span: CommitRange,
    pub files: OverlayFiles,
}

/// Which files a [`FileOverlay`] takes.
#[derive(Clone, Debug, PartialEq)]
pub enum OverlayFiles {
    Tests,
    /// The tests, test settings and scripts as they are at the start of the span. The runner has
    /// reported tests in these files.
    OfTheBase(BTreeSet<String>),
    /// The linters' settings as they are at the start of the span.
    LintSettingsOfTheBase,
    /// A peer's blind tests, and the new files that they need. Its edits of a file that alpha has
    /// edited too are left out, since they were made for the old code.
    Blind,
    /// A peer's tests and the files that its draft added, except those that alpha has written
    /// since.
    PeersOwn {
        draft: Option<CommitRange>,
    },
    /// What a finding's command needs: the files that the peer named, or with none named, its tests
    /// and new files.
    ForRepro {
        named: Vec<String>,
        /// The peer's cold draft. It supplies a named file that alpha's file of the same name
        /// replaced.
        draft: Option<CommitRange>,
    },
}

/// Why a snapshot of the tree is taken.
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

/// The id of a snapshot op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotId {
    pub look: SnapshotReason,
    pub stage: StageId,
    pub version: VersionId,
}

/// Everything that the driver needs to take a snapshot of the tree.
#[derive(Clone, Debug, PartialEq)]
pub struct SnapshotSpec {
    pub id: SnapshotId,
    pub source: SnapshotSource,
    pub message: String,
    /// The name of its ref, such as `execute/iter-003`. `None` if it cannot become a checkpoint.
    pub keep_as: Option<String>,
    /// The last checkpoint, which it is compared with.
    pub last: Option<Checkpoint>,
    /// What the change is measured from. `None` for a base, which holds no change.
    pub change: Option<ChangeSpec>,
    pub division: Option<ReviewSplit>,
    /// The worktree whose branch follows the checkpoints.
    pub worktree: Option<Worktree>,
}

impl SnapshotSpec {
    /// Returns the ref under which to keep `found`, if it may become a checkpoint.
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

/// What a snapshot is taken of.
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
    /// What the facts for the verdict are measured from.
    pub proof_base: Checkpoint,
    /// The files in which the runner has reported tests on that base.
    pub test_files: BTreeSet<String>,
    /// The checkpoint of the version before.
    pub previous: CommitId,
    /// An ignored file that was written after this is part of the change.
    pub since: Time,
}
