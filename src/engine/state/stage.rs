//! The state of one stage.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::tree::Checkpoint;
use super::update::Update;
use crate::engine::checks::check::{CheckReason, CheckResult, CheckStatus};
use crate::engine::checks::runs::CheckRuns;
use crate::engine::ids::{AgentId, CallId, StageId, TaskId, Time, VersionId};
use crate::engine::settings::choices::StageKind;
use crate::engine::verdict::approval::{Approval, Shortfall};
use crate::engine::words::words;

words!(Phase {
    /// `execute` only: the base checkpoint, verify on it, and the list of tasks.
    Prepare = "prepare",
    Draft = "draft",
    /// Alpha builds a task after the first.
    Build = "build",
    /// The program tests a new version and decides what follows.
    Check = "check",
    Review = "review",
    /// The program runs the new findings' commands and decides whether alpha has anything to
    /// answer.
    Weigh = "weigh",
    Revise = "revise",
    /// Alpha gets verify's failure back, before any peer is paid.
    Mend = "mend",
    Finals = "finals",
    Verdict = "verdict",
});

words!(Outcome {
    Agreed = "agreed",
    Disputed = "disputed",
    RoundLimit = "round_limit",
    Unreviewed = "unreviewed",
    Blocked = "blocked",
    Sealed = "sealed",
});

words!(
    /// Why the rounds of a task or a stage ended.
    Ending {
        Converged = "converged",
        RoundLimit = "round_limit",
        NoProgress = "no_progress",
        Red = "red",
        NoReview = "no_review",
        WoundUp = "wound_up",
        /// Alpha changed nothing, and did not say why no change is needed.
        NoWork = "no_work",
        /// The task is green, and its review goes on beside the next.
        Built = "built",
    }
);

words!(Lens { Correctness = "correctness", Failure = "failure", Requirements = "requirements" });

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub(in crate::engine) title: String,
    pub(in crate::engine) ending: Option<Ending>,
    /// It has a review of its own, while the next is built.
    pub(in crate::engine) handed_over: bool,
}

/// What code outside the engine may read.
impl Task {
    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }
}

/// Rounds with a limit of their own: those of one task, or of the work as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoundSeries {
    pub(in crate::engine) task: Option<TaskId>,
    pub(in crate::engine) rounds: u32,
    /// The peers that a round has gone on without.
    pub(in crate::engine) left_behind: BTreeSet<AgentId>,
    /// Quiet rounds in a row.
    pub(in crate::engine) quiet: u32,
    /// How often red went back to alpha.
    pub(in crate::engine) mends: u32,
    pub(in crate::engine) progress: Progress,
}

/// What code outside the engine may read.
impl RoundSeries {
    pub fn task(&self) -> Option<TaskId> {
        self.task
    }

    /// Quiet rounds in a row.
    pub fn quiet(&self) -> u32 {
        self.quiet
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// A hash of the work and the ledger.
    pub mark: String,
    /// Rounds and mends in a row that left it the same.
    pub stalls: u32,
}

/// Who made a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Alpha(CallId),
    /// The user's own change, or the edits of a call that was cut short.
    Found,
    /// Verify changed these files.
    Verify(Vec<String>),
    /// These files changed while neither alpha nor verify was running.
    Outside(Vec<String>),
}

/// One version of alpha's work.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    pub(in crate::engine) text: String,
    pub(in crate::engine) origin: Origin,
    pub(in crate::engine) checkpoint: Option<Checkpoint>,
    pub(in crate::engine) runs: CheckRuns,
    /// Verify has run, and the tree has not been looked at since.
    pub(in crate::engine) awaits_look: bool,
    pub(in crate::engine) rewritten_by_verify: Vec<String>,
}

/// What code outside the engine may read.
impl Version {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoint.as_ref()
    }

    pub fn runs(&self) -> &CheckRuns {
        &self.runs
    }
}

impl Version {
    pub(in crate::engine) fn new(text: String, origin: Origin) -> Self {
        Self {
            text,
            origin,
            checkpoint: None,
            runs: CheckRuns::default(),
            awaits_look: false,
            rewritten_by_verify: vec![],
        }
    }

    /// The result of the project's tests on it.
    pub fn verify(&self) -> Option<&CheckResult> {
        self.runs.get(&CheckReason::Verify)
    }

    /// The call of alpha's that made it.
    pub fn call(&self) -> Option<CallId> {
        match self.origin {
            Origin::Alpha(call) => Some(call),
            _ => None,
        }
    }

    pub fn red(&self) -> bool {
        self.verify().is_some_and(|ran| !ran.passed())
    }

    pub fn green(&self) -> bool {
        self.verify().is_some_and(CheckResult::passed)
    }

    /// `None` if the change has no tests, or they could not be tried on the base.
    pub fn tests_need_change(&self) -> Option<bool> {
        let on_base = self.runs.get(&CheckReason::TestsOnBase)?;
        let on_change = self.verify()?;
        match on_base.status {
            CheckStatus::Red => Some(!on_base.fails_only_as(on_change)),
            CheckStatus::Green => Some(false),
            CheckStatus::NotRun => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub(in crate::engine) id: StageId,
    pub(in crate::engine) kind: StageKind,
    /// Its folder: `plan`, or `plan-2` when a focus has that stage twice.
    pub(in crate::engine) dir: String,
    pub(in crate::engine) started: Time,
    pub(in crate::engine) ended: Option<Time>,
    pub(in crate::engine) phase: Phase,
    pub(in crate::engine) first_call: CallId,
    /// The first call of the current phase, or of the current try at it.
    pub(in crate::engine) phase_call: CallId,
    pub(in crate::engine) tries: u32,
    /// The last review round begun, from 1.
    pub(in crate::engine) round: u32,
    /// Reviews that came in during this round, late ones from earlier rounds included.
    pub(in crate::engine) heard: Vec<CallId>,
    pub(in crate::engine) series: RoundSeries,
    pub(in crate::engine) tasks: Vec<Task>,
    pub(in crate::engine) update: Option<Update>,
    pub(in crate::engine) base: Option<Checkpoint>,
    pub(in crate::engine) base_runs: CheckRuns,
    /// The base was taken again after verify, so that files which the tests leave are not alpha's.
    pub(in crate::engine) base_settled: bool,
    pub(in crate::engine) versions: Vec<Version>,
    /// Earlier versions than this were tested with another verify command.
    pub(in crate::engine) same_verify_from: VersionId,
    /// A writing call was cut short, and its edits are in no version yet.
    pub(in crate::engine) interrupted: bool,
    /// For a job with no branch: the first version that nothing in the checkout had a part in.
    pub(in crate::engine) first_in_copy: Option<VersionId>,
    pub(in crate::engine) has_tried_to_merge: bool,
    /// Alpha changed nothing, and has been told so.
    pub(in crate::engine) sent_back_empty: bool,
    /// Alpha wrote a secret into a file, and has been told so.
    pub(in crate::engine) sent_back_for_secret: bool,
    /// How often the rounds began again because the tree moved after they had converged.
    pub(in crate::engine) restarts: u32,
    pub(in crate::engine) ending: Option<Ending>,
    /// The call in which alpha gave its verdict, or said that it is blocked.
    pub(in crate::engine) verdict: Option<CallId>,
    pub(in crate::engine) outcome: Option<Outcome>,
    /// There is one if and only if the outcome is `agreed`.
    pub(in crate::engine) approval: Option<Approval>,
    pub(in crate::engine) shortfall: Option<Shortfall>,
}

/// What code outside the engine may read.
impl Stage {
    pub fn id(&self) -> StageId {
        self.id
    }

    pub fn kind(&self) -> StageKind {
        self.kind
    }

    /// Its folder: `plan`, or `plan-2` when a focus has that stage twice.
    pub fn dir(&self) -> &str {
        &self.dir
    }

    pub fn started(&self) -> Time {
        self.started
    }

    pub fn ended(&self) -> Option<Time> {
        self.ended
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn first_call(&self) -> CallId {
        self.first_call
    }

    pub fn tries(&self) -> u32 {
        self.tries
    }

    /// The last review round begun, from 1.
    pub fn round(&self) -> u32 {
        self.round
    }

    pub fn series(&self) -> &RoundSeries {
        &self.series
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn update(&self) -> Option<&Update> {
        self.update.as_ref()
    }

    pub fn base(&self) -> Option<&Checkpoint> {
        self.base.as_ref()
    }

    /// The base was taken again after verify, so that files which the tests leave are not alpha's.
    pub fn base_settled(&self) -> bool {
        self.base_settled
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// A writing call was cut short, and its edits are in no version yet.
    pub fn interrupted(&self) -> bool {
        self.interrupted
    }

    /// Alpha changed nothing, and has been told so.
    pub fn sent_back_empty(&self) -> bool {
        self.sent_back_empty
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// The call in which alpha gave its verdict, or said that it is blocked.
    pub fn verdict(&self) -> Option<CallId> {
        self.verdict
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }

    /// There is one if and only if the outcome is `agreed`.
    pub fn approval(&self) -> Option<&Approval> {
        self.approval.as_ref()
    }

    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.shortfall.as_ref()
    }
}

impl Stage {
    pub(in crate::engine) fn new(
        id: StageId,
        kind: StageKind,
        dir: String,
        started: Time,
        first_call: CallId,
    ) -> Self {
        Self {
            id,
            kind,
            dir,
            started,
            ended: None,
            phase: if kind == StageKind::Execute {
                Phase::Prepare
            } else {
                Phase::Draft
            },
            first_call,
            phase_call: first_call,
            tries: 1,
            round: 0,
            heard: vec![],
            series: RoundSeries::default(),
            tasks: vec![],
            update: None,
            base: None,
            base_runs: CheckRuns::default(),
            base_settled: false,
            versions: vec![],
            same_verify_from: VersionId::BASE,
            interrupted: false,
            first_in_copy: None,
            has_tried_to_merge: false,
            sent_back_empty: false,
            sent_back_for_secret: false,
            restarts: 0,
            ending: None,
            verdict: None,
            outcome: None,
            approval: None,
            shortfall: None,
        }
    }

    pub fn executes(&self) -> bool {
        self.kind == StageKind::Execute
    }

    /// It was taken over from the Python paircode's files, and so has an outcome but no end of its
    /// own.
    pub fn imported(&self) -> bool {
        self.outcome.is_some() && self.ended.is_none()
    }

    /// It ended in a way that neither the peers nor the human have made good.
    pub fn fell_short(&self) -> bool {
        match self.outcome {
            _ if self.imported() => false,
            Some(Outcome::RoundLimit | Outcome::Unreviewed | Outcome::Blocked) => true,
            // A no without a dispute has no crux by which the human could settle it.
            Some(Outcome::Disputed) => matches!(self.shortfall, Some(Shortfall::Objection(_))),
            Some(Outcome::Agreed | Outcome::Sealed) | None => false,
        }
    }

    /// [`VersionId::BASE`] while there is no version.
    pub fn latest(&self) -> VersionId {
        VersionId(self.versions.len())
    }

    pub fn version_ids(&self) -> impl DoubleEndedIterator<Item = VersionId> + use<> {
        (1..=self.versions.len()).map(VersionId)
    }

    /// The latest version.
    pub fn work(&self) -> Option<&Version> {
        self.versions.last()
    }

    pub fn version(&self, id: VersionId) -> Option<&Version> {
        self.versions.get(id.0.checked_sub(1)?)
    }

    pub fn task(&self, id: TaskId) -> Option<&Task> {
        self.tasks.get(id.0)
    }

    pub fn checkpoint(&self, version: VersionId) -> Option<&Checkpoint> {
        if version == VersionId::BASE {
            self.base.as_ref()
        } else {
            self.version(version)?.checkpoint.as_ref()
        }
    }

    /// From the base on.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = &Checkpoint> {
        self.base.iter().chain(
            self.versions
                .iter()
                .filter_map(|version| version.checkpoint.as_ref()),
        )
    }

    pub fn last_checkpoint(&self) -> Option<&Checkpoint> {
        self.checkpoints().next_back()
    }

    /// Files that this checkpoint does without, and that were not kept out of the base.
    pub fn newly_kept_out(&self, checkpoint: &Checkpoint) -> Vec<String> {
        let before = self.base.as_ref().map_or(&[][..], |base| &base.kept_out);
        let new = checkpoint.kept_out.iter().filter(|it| !before.contains(it));
        new.map(|it| it.path.clone()).collect()
    }

    /// What has been written since the base and is in no commit, less the folders that were
    /// ignored output before.
    pub fn lacking_from(&self, checkpoint: &Checkpoint) -> Vec<String> {
        let before = self
            .base
            .as_ref()
            .map_or(&[][..], |base| &base.users_ignored);
        let is_new = |path: &&String| !before.iter().any(|old| path.starts_with(old));
        let mut paths = self.newly_kept_out(checkpoint);
        paths.extend(checkpoint.ignored_sources.iter().map(|it| it.path.clone()));
        paths.extend(checkpoint.ignored_others.iter().filter(is_new).cloned());
        paths.extend(checkpoint.edited_brought_files.iter().cloned());
        paths
    }

    /// `paircode review` reads the latest version in so many parts, one in each round.
    pub fn parts(&self) -> Option<u32> {
        self.work()?.checkpoint.as_ref()?.parts
    }

    pub fn is_split(&self) -> bool {
        self.parts() > Some(1)
    }

    pub fn red(&self) -> bool {
        self.work().is_some_and(Version::red)
    }

    /// The result of the project's tests on the base.
    pub fn base_verify(&self) -> Option<&CheckResult> {
        self.base_runs.get(&CheckReason::Base)
    }

    pub fn base_red(&self) -> bool {
        self.base_verify().is_some_and(|ran| !ran.passed())
    }

    /// All that fails in this run failed before alpha began, and the suite has not been green
    /// since.
    pub fn excuses(&self, ran: &CheckResult) -> bool {
        let is_old = |base: &CheckResult| {
            // Format 1 did not say what failed, and excused any failure after a red base.
            let is_unknown = base.faults.is_empty() && !base.passed() && !ran.passed();
            base.command == ran.command && (is_unknown || ran.fails_only_as(base))
        };
        self.base_verify().is_some_and(is_old) && !self.versions.iter().any(Version::green)
    }

    /// The latest version is red, and that says nothing against alpha.
    pub fn inherited_red(&self) -> bool {
        let ran = self.work().and_then(|work| work.verify());
        ran.is_some_and(|ran| self.excuses(ran))
    }

    /// The latest version fails in a way that the base did not.
    pub fn newly_red(&self) -> bool {
        self.red() && !self.inherited_red()
    }

    /// Each quiet round in a row is a different check.
    pub fn lens(&self) -> Lens {
        [Lens::Correctness, Lens::Failure, Lens::Requirements][self.series.quiet as usize % 3]
    }
}
