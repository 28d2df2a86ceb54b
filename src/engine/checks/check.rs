//! Commands that the program runs itself, and how they went.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::measured::Measurements;
use crate::engine::ids::{AgentId, CheckId, FindingId};
use crate::engine::words::{is_default, words};
use crate::text::{self, pattern};

/// Why the program runs a command. Each kind of evidence has its own reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckReason {
    /// Verify, before the stages that lead up to `execute` are paid for.
    Trial,
    /// Verify on the base of a stage.
    Base,
    /// Verify on the latest version.
    Verify,
    /// Verify in the user's own checkout, to see why it is red in the job's copy.
    Original,
    /// Verify in a copy of a tree on which its result is known.
    Control(Confinement),
    /// Verify in a fresh copy of the checkpoint, which lacks new files that are ignored or kept
    /// out.
    Committed,
    /// Verify on the base, with the change's tests laid over it.
    TestsOnBase,
    /// Verify on the proof base, in a copy. It is needed when the commands have changed since.
    Unchanged,
    /// Verify on the change, with the base's tests, test settings and scripts laid over it.
    OldTests,
    /// Verify on the change, while the changed lines that run are recorded.
    Coverage,
    /// The linters on the change.
    Lint,
    /// The linters on the proof base.
    LintOnBase,
    /// Verify on the change, with these peers' blind tests laid over it.
    BlindTests(Vec<AgentId>),
    /// A finding's command.
    Repro(FindingId),
    /// A fork's tests on alpha's code.
    ForkTests(AgentId),
    /// Alpha's tests on a fork's code.
    AlphaTests(AgentId),
}

impl CheckReason {
    /// The part of its log's file name that comes after the number.
    pub(in crate::engine) fn log_name(&self) -> String {
        match self {
            Self::Trial => "trial".into(),
            Self::Base => "base".into(),
            Self::Verify => "verify".into(),
            Self::Original => "checkout".into(),
            Self::Control(_) => "control".into(),
            Self::Committed => "committed".into(),
            Self::TestsOnBase => "tests-on-base".into(),
            Self::Unchanged => "unchanged".into(),
            Self::OldTests => "old-tests".into(),
            Self::Coverage => "coverage".into(),
            Self::Lint => "lint".into(),
            Self::LintOnBase => "lint-on-base".into(),
            Self::BlindTests(_) => "blind-tests".into(),
            Self::Repro(id) => format!("repro-{id}"),
            Self::ForkTests(peer) => format!("tests-of-{peer}"),
            Self::AlphaTests(peer) => format!("tests-on-{peer}"),
        }
    }

    /// If a new failure in this run turns the version's verify red, returns what was different
    /// about the run.
    pub fn refutes_verify(&self) -> Option<&'static str> {
        match self {
            Self::Committed => Some("without the files that are in no commit"),
            _ => None,
        }
    }

    /// The reason for a refutation in a log that does not record it.
    pub(in crate::engine) fn only_refutation_of_format_2() -> Self {
        Self::Committed
    }

    /// Whether it runs in the job's own copy.
    pub(in crate::engine) fn is_in_jobs_copy(&self) -> bool {
        matches!(self, Self::Trial | Self::Base | Self::Verify)
    }

    /// Whether it runs a peer's command or a peer's code.
    pub(in crate::engine) fn involves_a_peer(&self) -> bool {
        matches!(
            self,
            Self::Repro(_) | Self::BlindTests(_) | Self::ForkTests(_) | Self::AlphaTests(_)
        )
    }

    /// Whether its result holds for a later version that has the same files.
    pub(in crate::engine) fn holds_for_the_same_files(&self) -> bool {
        !self.involves_a_peer() && *self != Self::Committed
    }
}

/// How verify runs in a copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    AsAPeer,
    /// Only in logs of format 2.
    AsTheUser,
}

/// The check that is running.
#[derive(Clone, Debug, PartialEq)]
pub struct RunningCheck {
    pub(in crate::engine) id: CheckId,
    pub(in crate::engine) check: CheckReason,
    /// Set when the verify command has changed since the check began, so that its result does not
    /// count.
    pub(in crate::engine) outdated: bool,
}

/// Getters for code outside the engine.
impl RunningCheck {
    pub fn check(&self) -> &CheckReason {
        &self.check
    }
}

words!(CheckStatus { Green = "green", Red = "red", NotRun = "not run" });

/// The recorded result of a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    #[serde(rename = "light")]
    pub status: CheckStatus,
    /// How it ended, in a few words: `exit 101`, `timed out after 30m`.
    pub ending: String,
    /// The failures in its output, and the end of it.
    pub output: String,
    pub seconds: f64,
    /// The file with all of its output, in the focus's folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub log: Option<String>,
    /// What failed. Logs of format 1 did not record this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faults: BTreeSet<Fault>,
    /// What failed in the run before this one, on the same tree, and did not fail again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flaky: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub measured: Box<Measurements>,
}

/// One thing that is wrong in a run, in a form that is the same from run to run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    /// The name of the command, if verify has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: String,
    pub sign: FaultSign,
}

/// What identifies a fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultSign {
    /// The name of a failing test.
    Test(String),
    /// A hash of output, where the runner names no test.
    Output(String),
}

impl Fault {
    pub fn test(&self) -> Option<&str> {
        match &self.sign {
            FaultSign::Test(name) => Some(name),
            FaultSign::Output(_) => None,
        }
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Green
    }

    pub fn failed_tests(&self) -> Vec<&str> {
        self.faults.iter().filter_map(Fault::test).collect()
    }

    /// Why it failed, in one short line.
    pub fn cause(&self) -> String {
        let tests = self.failed_tests();
        if self.status == CheckStatus::Red && !tests.is_empty() {
            return text::line(&tests.join(", "), 160);
        }
        let lines = || self.output.lines().filter(|line| !line.trim().is_empty());
        let says_why = pattern!(r"(?i-u)not found|no such|no module|cannot|denied|missing|failed");
        let telling = lines().find(|line| says_why.is_match(line));
        let line = telling.or(lines().next_back()).unwrap_or(&self.ending);
        text::line(line, 160)
    }

    /// Returns whether both runs failed, and every fault in this one is also in `other`.
    pub fn fails_only_as(&self, other: &CheckResult) -> bool {
        let both_failed = !self.passed() && self.status == other.status;
        both_failed && self.faults.is_subset(&other.faults)
    }
}
