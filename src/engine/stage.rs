//! The state of one stage.

use super::{CallId, Checkpoint, Light, Ran, StageKind, Time, Version, words};

words!(Phase {
    /// `execute` only: the base checkpoint, verify on it, and the list of tasks.
    Prepare = "prepare",
    Draft = "draft",
    /// Alpha builds a task after the first.
    Build = "build",
    /// The program tests a new version and decides what follows.
    Check = "check",
    Review = "review",
    /// The program runs the new findings' commands and decides whether alpha has anything to answer.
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
    }
);

words!(Lens { Correctness = "correctness", Failure = "failure", Requirements = "requirements" });

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub title: String,
    pub ending: Option<Ending>,
}

/// A run of rounds with its own limit: one task, or the work as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Leg {
    pub task: Option<usize>,
    /// How many versions existed before it.
    pub from_version: usize,
    pub rounds: u32,
    pub quiet: u32,
    pub mends: u32,
    /// Rounds and mends in a row that changed neither the work nor the ledger.
    pub stalls: u32,
    pub mark: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub kind: StageKind,
    /// Its folder: `plan`, or `plan-2` when a focus has that stage twice.
    pub dir: String,
    pub started: Time,
    pub ended: Option<Time>,
    pub phase: Phase,
    pub first_call: CallId,
    /// The first call of the current phase, or of the current try at it.
    pub phase_call: CallId,
    pub tries: u32,
    /// The last review round begun, from 1.
    pub round: u32,
    /// Reviews that came in during this round, late ones from earlier rounds included.
    pub heard: Vec<CallId>,
    pub leg: Leg,
    pub tasks: Vec<Task>,
    pub base: Option<Checkpoint>,
    pub base_verify: Option<Ran>,
    /// The base was taken again after verify, so that files which the tests leave are not alpha's.
    pub base_settled: bool,
    pub versions: Vec<Version>,
    /// A writing call was cut short, and its edits are in no version yet.
    pub interrupted: bool,
    pub ending: Option<Ending>,
    /// The call in which alpha gave its verdict, or said that it is blocked.
    pub verdict: Option<CallId>,
    pub outcome: Option<Outcome>,
}

impl Stage {
    pub(super) fn new(kind: StageKind, dir: String, started: Time, first_call: CallId) -> Self {
        Self {
            kind,
            dir,
            started,
            ended: None,
            phase: if kind == StageKind::Execute { Phase::Prepare } else { Phase::Draft },
            first_call,
            phase_call: first_call,
            tries: 1,
            round: 0,
            heard: vec![],
            leg: Leg::default(),
            tasks: vec![],
            base: None,
            base_verify: None,
            base_settled: false,
            versions: vec![],
            interrupted: false,
            ending: None,
            verdict: None,
            outcome: None,
        }
    }

    pub fn executes(&self) -> bool {
        self.kind == StageKind::Execute
    }

    /// It was taken over from the Python paircode's files, and so has an outcome but no end of its own.
    pub fn imported(&self) -> bool {
        self.outcome.is_some() && self.ended.is_none()
    }

    pub fn work(&self) -> Option<&Version> {
        self.versions.last()
    }

    /// Versions are numbered from 1.
    pub fn version(&self, number: usize) -> Option<&Version> {
        self.versions.get(number.checked_sub(1)?)
    }

    /// Version 0 is the base.
    pub fn checkpoint(&self, version: usize) -> Option<&Checkpoint> {
        if version == 0 { self.base.as_ref() } else { self.version(version)?.checkpoint.as_ref() }
    }

    pub fn last_checkpoint(&self) -> Option<&Checkpoint> {
        (0..=self.versions.len()).rev().find_map(|version| self.checkpoint(version))
    }

    pub fn red(&self) -> bool {
        self.work().is_some_and(Version::red)
    }

    pub fn base_red(&self) -> bool {
        self.base_verify.as_ref().is_some_and(|ran| ran.light != Light::Green)
    }

    /// The suite was red before alpha began and has not been green since, so red says nothing against alpha.
    pub fn inherited_red(&self) -> bool {
        let green = |version: &Version| version.verify.as_ref().is_some_and(|ran| ran.light == Light::Green);
        self.base_red() && !self.versions.iter().any(green)
    }

    /// Each quiet round in a row is a different check.
    pub fn lens(&self) -> Lens {
        [Lens::Correctness, Lens::Failure, Lens::Requirements][self.leg.quiet as usize % 3]
    }
}
