//! Lists the tests of a run, from the runners' reports and from what they printed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::language::Language;
use super::named::NamedTests;
use super::printed;
use super::written::content_of;
use crate::engine::{TestList, TestOutcome};
use crate::store::files;

/// What the runners of one command said about their tests.
#[derive(Default)]
pub struct TestRun {
    /// `None` if no runner was recognized.
    pub tests: Option<TestList>,
    /// The failures in the runners' reports. Those that were only printed are not here.
    pub reported_failures: BTreeSet<String>,
    /// The languages of the runners.
    pub languages: BTreeSet<Language>,
}

/// Reads a command's run. `folder` has the probes' reports, and `top` is the working tree's top.
pub fn read(folder: &Path, top: &Path, output: impl Iterator<Item = String>) -> TestRun {
    let top = top.canonicalize().unwrap_or_else(|_| top.into());
    let mut run = TestRun::default();
    let mut outcomes = BTreeMap::new();
    // The names begin with a time. If a script runs a test again, the later outcome counts.
    let mut names = files::names(folder);
    names.sort();
    for name in names {
        let content = content_of(&folder.join(&name));
        let tests = if name.ends_with(".json") {
            read_jest(&content, &top, &mut run.languages)
        } else {
            read_own(&content, &mut run.languages)
        };
        outcomes.extend(tests.outcomes);
    }
    let failed = outcomes
        .iter()
        .filter(|(_, it)| **it == TestOutcome::Failed);
    run.reported_failures = failed.map(|(name, _)| name.clone()).collect();

    let printed = printed::read(output, &top.to_string_lossy());
    outcomes.extend(printed.named.outcomes);
    let is_counted = !run.languages.is_empty() || printed.count.is_some();
    if !outcomes.is_empty() {
        run.tests = Some(TestList::of(outcomes));
    } else if is_counted {
        run.tests = Some(TestList::unnamed(printed.count.unwrap_or(0)));
    }
    run.languages.extend(printed.languages);
    run
}

/// One line of a report that a probe wrote.
#[derive(Deserialize)]
#[serde(untagged)]
enum ReportLine {
    Runner {
        language: Language,
    },
    Test {
        file: String,
        name: String,
        outcome: TestOutcome,
    },
}

fn read_own(content: &str, languages: &mut BTreeSet<Language>) -> NamedTests {
    let mut tests = NamedTests::default();
    for line in content.lines().flat_map(serde_json::from_str) {
        match line {
            ReportLine::Runner { language } => _ = languages.insert(language),
            ReportLine::Test {
                file,
                name,
                outcome,
            } => tests.add(&file, &name, outcome),
        }
    }
    tests
}

/// The report of Jest's `--json`, which Vitest writes too.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: PathBuf,
    status: String,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: String,
}

fn read_jest(content: &str, top: &Path, languages: &mut BTreeSet<Language>) -> NamedTests {
    let mut tests = NamedTests::default();
    let Ok(report) = serde_json::from_str::<JestReport>(content) else {
        return tests;
    };
    languages.insert(Language::JavaScript);
    for file in report.test_results {
        let path = file
            .name
            .strip_prefix(top)
            .unwrap_or(&file.name)
            .to_string_lossy();
        for test in &file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" => TestOutcome::Passed,
                "failed" => TestOutcome::Failed,
                _ => TestOutcome::Skipped,
            };
            tests.add(&path, &test.full_name, outcome);
        }
        let has_failed_test = file
            .assertion_results
            .iter()
            .any(|it| it.status == "failed");
        if file.status == "failed" && !has_failed_test {
            tests.add(&path, "", TestOutcome::Failed);
        }
    }
    tests
}
