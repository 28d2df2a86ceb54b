//! The state of one stage: its phase, tasks, rounds and versions.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::size::Scrutiny;
use super::tree::Checkpoint;
use super::update::Update;
use crate::engine::checks::check::{CheckReason, CheckResult, CheckStatus};
use crate::engine::checks::measured::LineCoverage;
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
    /// A failure of verify goes back to alpha, before any peer is paid.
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
        /// The task passes the tests, and is reviewed while the next one is built.
        Built = "built",
    }
);

words!(Lens { Correctness = "correctness", Failure = "failure", Requirements = "requirements" });

/// One task of a plan that `execute` builds task by task.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub(in crate::engine) title: String,
    pub(in crate::engine) ending: Option<Ending>,
    /// Set when the task gets a review of its own while the next one is built.
    pub(in crate::engine) handed_over: bool,
}

/// Getters for code outside the engine.
impl Task {
    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }
}

/// A series of rounds with its own limit: those of one task, or of the work as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoundSeries {
    pub(in crate::engine) task: Option<TaskId>,
    pub(in crate::engine) rounds: u32,
    /// The slow peers that a round did not wait for.
    pub(in crate::engine) left_behind: BTreeSet<AgentId>,
    /// How many rounds in a row were quiet: no serious finding open, and no new test failure.
    pub(in crate::engine) quiet: u32,
    /// How often a test failure was sent back to alpha.
    pub(in crate::engine) mends: u32,
    pub(in crate::engine) progress: Progress,
}

/// Getters for code outside the engine.
impl RoundSeries {
    pub fn task(&self) -> Option<TaskId> {
        self.task
    }

    /// How many rounds in a row were quiet: no serious finding open, and no new test failure.
    pub fn quiet(&self) -> u32 {
        self.quiet
    }
}

/// Tracks whether the rounds are still changing anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// A hash of the work and the ledger.
    pub mark: String,
    /// How many rounds and fix attempts in a row left `mark` unchanged.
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
    /// The document, or for code, alpha's description of the change.
    pub(in crate::engine) text: String,
    pub(in crate::engine) origin: Origin,
    pub(in crate::engine) checkpoint: Option<Checkpoint>,
    pub(in crate::engine) runs: CheckRuns,
    /// Set when verify has run and no snapshot has been taken since.
    pub(in crate::engine) awaits_look: bool,
    /// Files that verify rewrites each time it runs.
    pub(in crate::engine) rewritten_by_verify: Vec<String>,
}

/// Getters for code outside the engine.
impl Version {
    /// The document, or for code, alpha's description of the change.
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

    /// Returns the result of the project's tests on this version.
    pub fn verify(&self) -> Option<&CheckResult> {
        self.runs.get(&CheckReason::Verify)
    }

    /// Returns the call in which alpha made this version.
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

    /// Returns which of the changed lines the tests executed, if any line could be measured.
    pub fn coverage(&self) -> Option<&LineCoverage> {
        self.runs
            .get(&CheckReason::Coverage)?
            .measured
            .coverage
            .as_ref()
    }

    /// Returns whether the change's tests fail without the change. `None` if it has no tests, or
    /// they could not be run on the base.
    pub fn tests_need_change(&self) -> Option<bool> {
        let on_base = self.runs.get(&CheckReason::TestsOnBase)?;
        let on_change = self.verify()?;
        match on_base.status {
            CheckStatus::Red if !on_base.fails_only_as(on_change) => Some(true),
            // Both runs may have crashed before any test.
            CheckStatus::Red => (!on_base.failed_tests().is_empty()).then_some(false),
            CheckStatus::Green => Some(false),
            CheckStatus::NotRun => None,
        }
    }
}

/// One run of `research`, `plan`, `execute` or `ask`.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub(in crate::engine) id: StageId,
    pub(in crate::engine) kind: StageKind,
    pub(in crate::engine) scrutiny: Scrutiny,
    /// The stage's folder: `plan`, or `plan-2` when a focus has that stage twice.
    pub(in crate::engine) dir: String,
    pub(in crate::engine) started: Time,
    pub(in crate::engine) ended: Option<Time>,
    pub(in crate::engine) phase: Phase,
    pub(in crate::engine) first_call: CallId,
    /// The first call of the current phase, or of the current try at it.
    pub(in crate::engine) phase_call: CallId,
    /// The number of the current try at the phase, from 1.
    pub(in crate::engine) tries: u32,
    /// The number of the last review round that began, from 1.
    pub(in crate::engine) round: u32,
    /// Reviews that came in during this round, late ones from earlier rounds included.
    pub(in crate::engine) heard: Vec<CallId>,
    pub(in crate::engine) series: RoundSeries,
    pub(in crate::engine) tasks: Vec<Task>,
    /// Set when the stage rebuilds the job's change on a later base.
    pub(in crate::engine) update: Option<Update>,
    /// The tree before alpha began. Only `execute` has one.
    pub(in crate::engine) base: Option<Checkpoint>,
    pub(in crate::engine) base_runs: CheckRuns,
    /// Set when the base is the job's own work, which broke tests. It has the runs from before.
    pub(in crate::engine) runs_before_the_breakage: Option<CheckRuns>,
    /// Set when the base was taken again after verify, so that files left by the tests do not count
    /// as alpha's.
    pub(in crate::engine) base_settled: bool,
    pub(in crate::engine) versions: Vec<Version>,
    /// The first version tested with the current verify command. Earlier ones used another.
    pub(in crate::engine) same_verify_from: VersionId,
    /// Set when a writing call was cut short, and its edits are in no version yet.
    pub(in crate::engine) interrupted: bool,
    /// For a job with no branch: the first version made wholly in the job's copy, not the checkout.
    pub(in crate::engine) first_in_copy: Option<VersionId>,
    /// Set once a merge back into the checkout has been tried, whether or not it succeeded.
    pub(in crate::engine) has_tried_to_merge: bool,
    /// Set once alpha has been told that it changed nothing.
    pub(in crate::engine) sent_back_empty: bool,
    /// Set once alpha has been told that it wrote a secret into a file.
    pub(in crate::engine) sent_back_for_secret: bool,
    /// Set once alpha has been told what the program could not prove.
    pub(in crate::engine) sent_back_unproven: bool,
    /// How often the rounds began again because the tree moved after they had converged.
    pub(in crate::engine) restarts: u32,
    pub(in crate::engine) ending: Option<Ending>,
    /// The call in which alpha gave its verdict, or said that it is blocked.
    pub(in crate::engine) verdict: Option<CallId>,
    pub(in crate::engine) outcome: Option<Outcome>,
    /// The grounds for agreement. Set if and only if the outcome is `agreed`.
    pub(in crate::engine) approval: Option<Approval>,
    /// The first condition for agreement that was not met.
    pub(in crate::engine) shortfall: Option<Shortfall>,
}

/// Getters for code outside the engine.
impl Stage {
    pub fn id(&self) -> StageId {
        self.id
    }

    pub fn kind(&self) -> StageKind {
        self.kind
    }

    /// The stage's folder: `plan`, or `plan-2` when a focus has that stage twice.
    pub fn dir(&self) -> &str {
        &self.dir
    }

    pub fn scrutiny(&self) -> Scrutiny {
        self.scrutiny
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

    /// The number of the current try at the phase, from 1.
    pub fn tries(&self) -> u32 {
        self.tries
    }

    /// The number of the last review round that began, from 1.
    pub fn round(&self) -> u32 {
        self.round
    }

    pub fn series(&self) -> &RoundSeries {
        &self.series
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// Set when the stage rebuilds the job's change on a later base.
    pub fn update(&self) -> Option<&Update> {
        self.update.as_ref()
    }

    /// The tree before alpha began. Only `execute` has one.
    pub fn base(&self) -> Option<&Checkpoint> {
        self.base.as_ref()
    }

    /// Set when the base was taken again after verify, so that files left by the tests do not count
    /// as alpha's.
    pub fn base_settled(&self) -> bool {
        self.base_settled
    }

    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// Set when a writing call was cut short, and its edits are in no version yet.
    pub fn interrupted(&self) -> bool {
        self.interrupted
    }

    /// Set once alpha has been told that it changed nothing.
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

    /// The grounds for agreement. Set if and only if the outcome is `agreed`.
    pub fn approval(&self) -> Option<&Approval> {
        self.approval.as_ref()
    }

    /// The first condition for agreement that was not met.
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
            scrutiny: Scrutiny::Full,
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
            runs_before_the_breakage: None,
            base_settled: false,
            versions: vec![],
            same_verify_from: VersionId::BASE,
            interrupted: false,
            first_in_copy: None,
            has_tried_to_merge: false,
            sent_back_empty: false,
            sent_back_for_secret: false,
            sent_back_unproven: false,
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

    /// Returns whether the stage was imported from the Python paircode's files. Such a stage has an
    /// outcome but no end time.
    pub fn imported(&self) -> bool {
        self.outcome.is_some() && self.ended.is_none()
    }

    /// Returns whether the stage ended without agreement, in a way that neither the peers nor the
    /// user have settled.
    pub fn fell_short(&self) -> bool {
        match self.outcome {
            _ if self.imported() => false,
            Some(Outcome::RoundLimit | Outcome::Unreviewed | Outcome::Blocked) => true,
            // An objection without a dispute has no crux through which the user could settle it.
            Some(Outcome::Disputed) => matches!(self.shortfall, Some(Shortfall::Objection(_))),
            Some(Outcome::Agreed | Outcome::Sealed) | None => false,
        }
    }

    /// Returns the id of the latest version, or [`VersionId::BASE`] if there is none.
    pub fn latest(&self) -> VersionId {
        VersionId(self.versions.len())
    }

    pub fn version_ids(&self) -> impl DoubleEndedIterator<Item = VersionId> + use<> {
        (1..=self.versions.len()).map(VersionId)
    }

    /// The latest version.
    pub fn latest_version(&self) -> Option<&Version> {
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

    /// Returns the stage's checkpoints in order, starting with the base.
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

    /// Returns the files that are kept out of this checkpoint but were not kept out of the base.
    pub fn newly_kept_out(&self, checkpoint: &Checkpoint) -> Vec<String> {
        let before = self.base.as_ref().map_or(&[][..], |base| &base.kept_out);
        let new = checkpoint.kept_out.iter().filter(|it| !before.contains(it));
        new.map(|it| it.path.clone()).collect()
    }

    /// Returns the files written since the base that are in no commit. Folders that were already
    /// ignored output are left out.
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

    /// Returns the number of parts in which `paircode review` reads the latest version, one per
    /// round.
    pub fn parts(&self) -> Option<u32> {
        self.latest_version()?.checkpoint.as_ref()?.parts
    }

    pub fn is_split(&self) -> bool {
        self.parts() > Some(1)
    }

    pub fn red(&self) -> bool {
        self.latest_version().is_some_and(Version::red)
    }

    /// The result of the project's tests on the base.
    pub fn base_verify(&self) -> Option<&CheckResult> {
        self.base_runs.get(&CheckReason::Base)
    }

    pub fn base_red(&self) -> bool {
        self.base_verify().is_some_and(|ran| !ran.passed())
    }

    /// Returns whether this run's failures are not alpha's: they all failed on the base too, and no
    /// version has passed since.
    pub fn excuses(&self, ran: &CheckResult) -> bool {
        let is_old = |base: &CheckResult| {
            // Format 1 did not say what failed, and excused any failure after a red base.
            let is_unknown = base.faults.is_empty() && !base.passed() && !ran.passed();
            base.command == ran.command && (is_unknown || ran.fails_only_as(base))
        };
        let runs = self.runs_without_alphas_faults();
        let on_the_base = [CheckReason::Base, CheckReason::Unchanged];
        let mut on_the_base = on_the_base.iter().filter_map(|reason| runs.get(reason));
        on_the_base.any(is_old) && !self.versions.iter().any(Version::green)
    }

    /// Returns the runs on the last tree whose failures are not alpha's.
    pub(in crate::engine) fn runs_without_alphas_faults(&self) -> &CheckRuns {
        self.runs_before_the_breakage
            .as_ref()
            .unwrap_or(&self.base_runs)
    }

    /// Returns whether the latest version fails only as the base did, which is not alpha's fault.
    pub fn inherited_red(&self) -> bool {
        let ran = self.latest_version().and_then(|work| work.verify());
        ran.is_some_and(|ran| self.excuses(ran))
    }

    /// Returns whether the latest version fails in a way that the base did not.
    pub fn newly_red(&self) -> bool {
        self.red() && !self.inherited_red()
    }

    /// Returns what the next review concentrates on. It changes with each quiet round in a row.
    pub fn lens(&self) -> Lens {
        [Lens::Correctness, Lens::Failure, Lens::Requirements][self.series.quiet as usize % 3]
    }
}
