//! What a look at a simulated tree shows, and what a run on it measures, given its flaw.

use super::ready_oracle::Flaw;
use super::world::Disk;
use crate::engine::*;

const OLD_TESTS: [&str; 2] = ["test_a.py::test_one", "test_a.py::test_two"];
const NEW_TEST: &str = "test_b.py::test_new";

impl Disk {
    pub fn flaw(&self) -> Option<Flaw> {
        self.flaws.get(&self.tree).copied()
    }

    pub fn facts(&self) -> ChangeFacts {
        let remark = |what| FileRemark {
            what,
            place: Place::at("file", 1),
            detail: String::new(),
        };
        let remarks = match self.flaw() {
            Some(Flaw::HasAFileNobodySaw) => vec![remark(FileTrait::OnlyNamed)],
            Some(Flaw::EditsCi) => vec![remark(FileTrait::Ci)],
            Some(Flaw::HasABackup) => vec![remark(FileTrait::Backup)],
            _ => vec![],
        };
        let edits_tests = matches!(
            self.flaw(),
            Some(Flaw::BreaksAnOldTest | Flaw::SkipsAnOldTest | Flaw::DropsAnOldTest)
        );
        let mut facts = ChangeFacts {
            needs_tests: true,
            has_code: self.is_measured,
            touches_tests: self.is_measured,
            edited_tests: Vec::from_iter(edits_tests.then(|| Place::at("test_a.py", 4))),
            remarks,
            linters: if self.is_measured {
                NamedCommand::only("lint")
            } else {
                vec![]
            },
            ..ChangeFacts::default()
        };
        (self.adjust_facts)(&mut facts);
        facts
    }

    /// Adds what this run measures. A flaw may also make it fail.
    pub fn measure(&self, check: &CheckReason, report: &mut CheckReport) {
        if self.is_measured && report.exit != CheckExit::Skipped {
            self.measure_by_the_flaw(check, report);
        }
        (self.adjust_report)(check, report);
    }

    fn measure_by_the_flaw(&self, check: &CheckReason, report: &mut CheckReport) {
        use CheckReason::{Coverage, Lint, OldTests, TestsOnBase, Verify};
        let mut tests = TestList {
            passed: OLD_TESTS.map(String::from).into(),
            ..TestList::default()
        };
        if matches!(check, Verify | TestsOnBase | Coverage) {
            tests.passed.insert(NEW_TEST.into());
        }
        let mut fail = |name: &str| {
            report.exit = CheckExit::Failed;
            report.faults.insert(Fault {
                command: String::new(),
                sign: FaultSign::Test(name.into()),
            });
        };
        let mut coverage = LineCoverage {
            run: 3,
            total: 3,
            ..LineCoverage::default()
        };
        match (check, self.flaw()) {
            (TestsOnBase, Some(Flaw::HasATestThatProvesNothing)) => {}
            (TestsOnBase, _) => fail(NEW_TEST),
            (OldTests, Some(Flaw::BreaksAnOldTest)) => fail(OLD_TESTS[0]),
            (Verify, Some(Flaw::SkipsAnOldTest)) => {
                tests.skipped.extend(tests.passed.take(OLD_TESTS[0]))
            }
            (OldTests, Some(Flaw::DropsAnOldTest)) => _ = tests.passed.remove(OLD_TESTS[0]),
            (Verify, Some(Flaw::RunsNoTest)) => tests = TestList::default(),
            (Coverage, Some(Flaw::HasALineThatNothingRuns)) => coverage.gaps.push(gap(1, None)),
            (Lint, Some(Flaw::BreaksALintRule)) => {
                report.exit = CheckExit::Failed;
                report
                    .measured
                    .complaints
                    .push(complaint("a.py", 3, "unused"));
            }
            _ => {}
        }
        report.measured.tests = Some(tests);
        report.measured.coverage = (*check == Coverage).then_some(coverage);
    }
}

pub fn gap(lines: usize, error_handling_at: Option<usize>) -> CoverageGap {
    CoverageGap {
        path: "a.py".into(),
        first: 7,
        last: 6 + lines,
        lines,
        error_handling_at,
    }
}

pub fn complaint(path: &str, line: usize, text: &str) -> LintComplaint {
    LintComplaint {
        place: Place::at(path, line),
        text: text.into(),
    }
}
