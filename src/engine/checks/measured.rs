//! What is measured of a run besides its exit code: its tests, the lines that they executed, and a
//! linter's complaints.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::state::facts::Place;
use crate::engine::words::{is_default, words};

/// With more tests than this, only their number is kept.
const MOST_NAMED: usize = 50_000;
/// The most lines of error handling that may go untested in one place.
const SHORT_HANDLING: usize = 2;
/// The same, for a gap that begins with the error. One statement may be wrapped over these.
const WRAPPED_HANDLING: usize = 4;

/// The measurements of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurements {
    /// `None` if no test runner was recognized.
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Option<TestList>,
    /// Only for a run that was to measure it.
    #[serde(skip_serializing_if = "is_default")]
    pub coverage: Option<LineCoverage>,
    #[serde(skip_serializing_if = "is_default")]
    pub complaints: Vec<LintComplaint>,
    /// The names of the commands that could not start, and that the run could do without.
    #[serde(skip_serializing_if = "is_default")]
    pub unstarted: Vec<String>,
}

words!(TestOutcome { Passed = "passed", Failed = "failed", Skipped = "skipped" });

/// The tests of one run. A name is `file::test`, with Go's package in place of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestList {
    #[serde(skip_serializing_if = "is_default")]
    pub passed: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: BTreeSet<String>,
    /// How many more ran, whose runner gave only a sum.
    #[serde(skip_serializing_if = "is_default")]
    pub unnamed: usize,
}

impl TestList {
    pub fn of(outcomes: BTreeMap<String, TestOutcome>) -> Self {
        let mut list = Self::default();
        for (name, outcome) in outcomes {
            match outcome {
                TestOutcome::Passed => list.passed.insert(name),
                TestOutcome::Failed => list.failed.insert(name),
                TestOutcome::Skipped => list.skipped.insert(name),
            };
        }
        if list.passed.len() > MOST_NAMED {
            list.unnamed = std::mem::take(&mut list.passed).len();
        }
        list
    }

    pub fn unnamed(count: usize) -> Self {
        Self {
            unnamed: count,
            ..Self::default()
        }
    }

    /// Adds the tests of another command. A name that both have gets the command's in front.
    pub fn add(&mut self, other: TestList, command: &str) {
        let named = |name: String| match self.has(&name) {
            true => format!("{command}: {name}"),
            false => name,
        };
        let [passed, failed, skipped] = [other.passed, other.failed, other.skipped]
            .map(|names| names.into_iter().map(named).collect::<Vec<_>>());
        self.passed.extend(passed);
        self.failed.extend(failed);
        self.skipped.extend(skipped);
        self.unnamed += other.unnamed;
    }

    /// How many tests ran. A skipped one did not.
    pub fn ran(&self) -> usize {
        self.passed.len() + self.failed.len() + self.unnamed
    }

    pub(in crate::engine) fn has(&self, name: &str) -> bool {
        self.passed.contains(name) || self.failed.contains(name) || self.skipped.contains(name)
    }
}

/// Which of a change's lines the tests executed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineCoverage {
    pub run: usize,
    /// The changed lines that can be executed.
    pub total: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: Vec<CoverageGap>,
    /// Changed files of code that no probe could see into.
    #[serde(skip_serializing_if = "is_default")]
    pub unmeasured: Vec<String>,
    /// New assertions in tests that never ran.
    #[serde(skip_serializing_if = "is_default")]
    pub idle_assertions: Vec<Place>,
}

/// Changed lines in a row that no test executed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoverageGap {
    pub path: String,
    pub first: usize,
    pub last: usize,
    /// How many of the lines can be executed.
    pub lines: usize,
    /// Which of those is the first to raise or handle an error, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_handling_at: Option<usize>,
}

impl CoverageGap {
    /// Returns whether it is only a line or two of error handling, which holds nothing.
    pub fn is_excused(&self) -> bool {
        match self.error_handling_at {
            Some(0) => self.lines <= WRAPPED_HANDLING,
            Some(_) => self.lines <= SHORT_HANDLING,
            None => false,
        }
    }
}

/// One thing that a linter or a type checker objects to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LintComplaint {
    /// Empty for a command that failed, and named no place.
    pub place: Place,
    pub text: String,
}

/// Returns the complaints that `before` does not have. Lines move, so only files and texts are
/// compared, each as often as it occurs.
pub fn new_complaints<'a>(
    now: &'a [LintComplaint],
    before: &[LintComplaint],
) -> Vec<&'a LintComplaint> {
    let key = |it: &LintComplaint| {
        (
            it.place.path().to_owned(),
            it.text.replace(char::is_numeric, ""),
        )
    };
    let mut surplus: BTreeMap<_, isize> = BTreeMap::new();
    for (complaints, weight) in [(now, 1), (before, -1)] {
        for complaint in complaints {
            *surplus.entry(key(complaint)).or_default() += weight;
        }
    }
    // Of several alike, the new one is among those that are not where one was before.
    let is_new = |it: &&LintComplaint| surplus[&key(it)] > 0 && !before.contains(it);
    now.iter().filter(is_new).collect()
}
