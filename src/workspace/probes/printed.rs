//! Reads the runners whose output is their report: Cargo, Go, Node.js and others that speak TAP.
//! Of the rest it reads only the count at the end.

use std::collections::BTreeSet;

use serde_json::Value;

use super::language::Language;
use super::named::NamedTests;
use crate::engine::TestOutcome::{self, Failed, Passed, Skipped};
use crate::text::{self, pattern};

/// What a run's output says about its tests.
#[derive(Default)]
pub struct PrintedTests {
    pub named: NamedTests,
    /// How many tests ran, by the runners' own sums. `None` if none gave one.
    pub count: Option<usize>,
    pub languages: BTreeSet<Language>,
}

pub fn read(output: impl Iterator<Item = String>, top: &str) -> PrintedTests {
    let mut reader = OutputReader::default();
    for line in output {
        let line = text::head(&line, 1000).replace(&format!("{top}/"), "");
        reader.cargo(&line);
        reader.go(&line);
        reader.tap(&line);
        reader.node(&line);
        reader.sum(&line);
    }
    if reader.has_uncounted_tests {
        reader.found.count = None;
    }
    reader.found
}

/// Tests wait in a list until their runner's last line shows that they are really its tests.
#[derive(Default)]
struct OutputReader {
    found: PrintedTests,
    cargo_target: String,
    cargo_tests: Vec<(String, TestOutcome)>,
    go_tests: Vec<(String, TestOutcome)>,
    tap_heading: String,
    tap_tests: Vec<(String, TestOutcome)>,
    node_suites: Vec<String>,
    node_tests: Vec<(String, TestOutcome)>,
    /// Set when Go has passed a package without naming its tests.
    has_uncounted_tests: bool,
}

impl PrintedTests {
    fn add_all(&mut self, file: &str, tests: &mut Vec<(String, TestOutcome)>) {
        for (name, outcome) in tests.drain(..) {
            self.named.add(file, &name, outcome);
        }
    }

    fn add_count(&mut self, language: Language, count: usize) {
        self.languages.insert(language);
        *self.count.get_or_insert(0) += count;
    }
}

/// Adds up the numbers before "passed" and "failed".
fn passed_and_failed(line: &str) -> usize {
    let numbers =
        pattern!(r"(?-u)(\d{1,9}) (?:passed|failed|passing|failing)\b").captures_iter(line);
    numbers.flat_map(|it| it[1].parse::<usize>()).sum()
}

impl OutputReader {
    fn cargo(&mut self, line: &str) {
        let test = pattern!(
            r"^test (.+?)(?: \(line [0-9]+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)"
        );
        let nextest = pattern!(r"^ +(PASS|FAIL|SKIP) \[.*?\] (?:\(.*?\) )?([^ ]+) (.+)$");
        let outcome = |word: &str| match word {
            "ok" | "PASS" => Passed,
            "FAILED" | "FAIL" => Failed,
            _ => Skipped,
        };
        if let Some(found) = pattern!(r"^ +Running (?:unittests )?([^ ]+\.rs) \(").captures(line) {
            self.cargo_target = found[1].into();
        } else if line.starts_with("   Doc-tests ") {
            self.cargo_target.clear();
        } else if let Some(found) = test.captures(line) {
            // A documentation test is named `file - item`.
            self.cargo_tests
                .push((found[1].replacen(" - ", "::", 1), outcome(&found[2])));
        } else if line.starts_with("test result: ") {
            self.found
                .add_all(&self.cargo_target, &mut self.cargo_tests);
            self.found
                .add_count(Language::Rust, passed_and_failed(line));
        } else if let Some(found) = nextest.captures(line) {
            self.found.languages.insert(Language::Rust);
            // Its summary repeats the failures.
            let name = format!("{}::{}", &found[2], &found[3]);
            self.found.named.outcomes.insert(name, outcome(&found[1]));
        }
    }

    fn go(&mut self, line: &str) {
        if line.starts_with("{\"Time\":") {
            return self.go_event(&serde_json::from_str(line).unwrap_or_default());
        }
        let test = pattern!(r"^ *--- (PASS|FAIL|SKIP): ([^ ]+) \(");
        if let Some(found) = test.captures(line) {
            let outcome = match &found[1] {
                "PASS" => Passed,
                "FAIL" => Failed,
                _ => Skipped,
            };
            self.go_tests.push((found[2].into(), outcome));
        } else if let Some(found) = pattern!(r"^(ok  |FAIL|\?   )\t([^ \t]+)").captures(line) {
            let has_none = line.contains("[no test");
            self.has_uncounted_tests |=
                &found[1] == "ok  " && self.go_tests.is_empty() && !has_none;
            self.found.add_all(&found[2], &mut self.go_tests);
            self.found.add_count(Language::Go, 0);
        }
    }

    /// Reads a line of `go test -json`.
    fn go_event(&mut self, event: &Value) {
        let outcome = match event["Action"].as_str() {
            Some("pass") => Passed,
            Some("fail") => Failed,
            Some("skip") => Skipped,
            _ => return,
        };
        self.found.add_count(Language::Go, 0);
        if let (Some(package), Some(test)) = (event["Package"].as_str(), event["Test"].as_str()) {
            self.found.named.add(package, test, outcome);
        }
    }

    fn tap(&mut self, line: &str) {
        let test =
            pattern!(r"^ *(not )?ok [0-9]+(?: -)? ?(.*?)(?: # (SKIP|TODO|skip|todo|time=).*)?$");
        if let Some(found) = test.captures(line) {
            let is_skipped = found.get(3).is_some_and(|it| it.as_str() != "time=");
            let outcome = match found.get(1) {
                _ if is_skipped => Skipped,
                Some(_) => Failed,
                None => Passed,
            };
            let name = format!("{} {}", self.tap_heading, &found[2]);
            self.tap_tests.push((name.trim().into(), outcome));
        } else if line.trim() == "type: 'suite'" {
            self.tap_tests.pop();
        } else if pattern!(r"^# tests [0-9]+$").is_match(line) {
            self.found.add_all("", &mut self.tap_tests);
            self.found.add_count(Language::JavaScript, 0);
        } else if line.starts_with("# Subtest") {
            self.tap_heading.clear();
        } else if let Some(heading) = line.strip_prefix("# ") {
            // Tape names a test in a comment, and then lists its assertions.
            self.tap_heading = heading.into();
        }
    }

    /// Reads the `spec` form of `node --test`.
    fn node(&mut self, line: &str) {
        let test = pattern!(r"^ *([✔✖﹣⚠]) (.+) \([0-9.]+m?s\)( # .*)?$");
        if let Some(suite) = line.trim_start().strip_prefix("▶ ") {
            self.node_suites.push(suite.into());
        } else if let Some(found) = test.captures(line) {
            let outcome = match &found[1] {
                _ if found.get(3).is_some() => Skipped,
                "✔" => Passed,
                _ => Failed,
            };
            let ends_a_suite = self.node_suites.pop_if(|it| *it == found[2]).is_some();
            if !ends_a_suite {
                self.node_tests.push((found[2].into(), outcome));
            }
        } else if line.starts_with("ℹ tests ") {
            self.found.add_all("", &mut self.node_tests);
            self.found.add_count(Language::JavaScript, 0);
        }
    }

    /// Reads the sums of unittest, pytest, Mocha, Jest and Vitest, for a run that no probe reached.
    fn sum(&mut self, line: &str) {
        let pytest = pattern!(r"^=* ?(no tests ran|[0-9]+ [a-z]+(, [0-9]+ [a-z]+)*) in [0-9.]+s");
        let of_node = pattern!(
            r"^ +[0-9]+ (passing \(|failing$)|^ *Tests:? +[0-9]+ [a-z]+|^No tests? (files )?found"
        );
        if let Some(found) = pattern!(r"^Ran ([0-9]{1,9}) tests? in [0-9.]+s").captures(line) {
            self.found
                .add_count(Language::Python, found[1].parse().unwrap_or(0));
        } else if pytest.is_match(line)
            && pattern!("passed|failed|skipped|deselected|no tests").is_match(line)
        {
            self.found
                .add_count(Language::Python, passed_and_failed(line));
        } else if of_node.is_match(line) {
            self.found
                .add_count(Language::JavaScript, passed_and_failed(line));
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn of(output: &str) -> PrintedTests {
        read(output.lines().map(String::from), "/top")
    }

    #[rstest]
    #[case(
        "     Running unittests src/lib.rs (target/a-1)\ntest a::b - should panic ... ok\ntest c ... ignored, slow\n\
         test result: ok. 1 passed\n   Doc-tests a\ntest src/lib.rs - add (line 3) ... FAILED\ntest result: FAILED.",
        "src/lib.rs::a::b passed, src/lib.rs::add failed, src/lib.rs::c skipped"
    )]
    #[case(
        "        FAIL [   0.004s] (1/2) shop rounds\n        FAIL [   0.004s] (1/2) shop rounds",
        "shop::rounds failed"
    )]
    #[case(
        "--- PASS: TestA (0.00s)\nok  \tshop/a\t0.1s\n--- FAIL: TestA (0.00s)\n    --- SKIP: TestA/x (0.00s)\nFAIL\tshop/b\t1s",
        "shop/a::TestA passed, shop/b::TestA failed, shop/b::TestA/x skipped"
    )]
    #[case(
        r#"{"Time":"1","Action":"pass","Package":"p","Test":"TestA"}"#,
        "p::TestA passed"
    )]
    #[case(
        "    ok 1 - adds\n    not ok 2 - adds\nok 1 - cart\n  type: 'suite'\nok 2 - later # SKIP\nok 3 - /top/plain.js\n# tests 4",
        "adds passed, adds #2 failed, later skipped, plain.js passed"
    )]
    #[case("# parses\nok 1 is equal\n# tests 1", "parses is equal passed")]
    #[case(
        "▶ cart\n  ✔ adds (1ms)\n  ﹣ later (0.1ms) # SKIP\n✔ cart (2ms)\nℹ tests 2\n✖ again (1ms)",
        "adds passed, later skipped"
    )]
    #[case("ok 1 of them\ntest x ... ok\n--- PASS: y (0s)", "")]
    fn each_test_is_named_with_its_outcome(#[case] output: &str, #[case] expected: &str) {
        let outcomes = of(output).named.outcomes.into_iter();
        let listed = text::list(outcomes.map(|(name, it)| format!("{name} {it}")), ", ");
        assert_eq!(listed, expected);
    }

    #[rstest]
    #[case("test result: ok. 0 passed; 0 failed; 2 ignored", Some(0))]
    #[case("?   \tshop\t[no test files]", Some(0))]
    #[case("?   \tshop\t[no test files]\nok  \tshop/a\t0.1s", None)]
    #[case("# tests 0", Some(0))]
    #[case("3 skipped in 0.01s", Some(0))]
    #[case("=== 1 failed, 4 passed in 0.3s ===", Some(5))]
    #[case("Ran 0 tests in 0.000s", Some(0))]
    #[case("  7 passing (9ms)", Some(7))]
    #[case("Tests:       1 skipped, 2 passed, 3 total", Some(2))]
    #[case("12 files in 0.3s", None)]
    fn a_count_is_known_only_from_a_runners_own_sum(
        #[case] output: &str,
        #[case] count: Option<usize>,
    ) {
        assert_eq!(of(output).count, count);
    }
}
