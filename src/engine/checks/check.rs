//! Commands that the program runs itself, and how they went.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::engine::ids::{AgentId, CheckId, FindingId};
use crate::engine::words::{is_default, words};
use crate::text::{self, pattern};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckReason {
    /// Verify, before the stages that lead up to `execute` are paid for.
    Trial,
    Base,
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
    Repro(FindingId),
    /// A fork's tests on alpha's code.
    ForkTests(AgentId),
    /// Alpha's tests on a fork's code.
    AlphaTests(AgentId),
}

/// How verify runs in a copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    AsAPeer,
    /// Only in logs of format 2.
    AsTheUser,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunningCheck {
    pub id: CheckId,
    pub check: CheckReason,
    /// Verify has become another command since it began, so its result says nothing.
    pub outdated: bool,
}

words!(CheckStatus { Green = "green", Red = "red", NotRun = "not run" });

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
    /// Format 1 did not say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faults: BTreeSet<Fault>,
    /// What failed in the run before this one, on the same tree, and did not fail again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flaky: Vec<String>,
}

/// One thing that is wrong in a run, in a form that is the same from run to run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fault {
    /// The name of the command, if verify has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: String,
    pub sign: FaultSign,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultSign {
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

    /// Both failed, and nothing is wrong in this run that was not wrong in `other`.
    pub fn fails_only_as(&self, other: &CheckResult) -> bool {
        let both_failed = !self.passed() && self.status == other.status;
        both_failed && self.faults.is_subset(&other.faults)
    }
}
