//! Reads a test run's output, however long: which tests failed, and the lines that say why.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::engine::FaultSign;
use crate::text::{self, pattern};

/// Output up to this size is kept whole, and no excerpt is larger.
const EXCERPT: usize = 12_000;
const END: usize = 2500;
const LINE: usize = 500;
/// How many lines are kept before and after a line that reports a failure.
const BEFORE: usize = 6;
const AFTER: usize = 14;
/// The most signs of one kind that are kept for a run. Any more are combined into one hash.
const MOST_SIGNS: usize = 300;

/// The failures in one command's output.
pub struct Failures {
    pub excerpt: String,
    pub signs: BTreeSet<FaultSign>,
}

impl Failures {
    /// Names the failed tests as the runner's report does. The names in the output stay as hashes,
    /// since some may be from another runner.
    pub fn name_as_reported(&mut self, reported: &BTreeSet<String>) {
        if reported.is_empty() {
            return;
        }
        let hashed = |sign| match sign {
            FaultSign::Test(name) => FaultSign::Output(short_hash(&name)),
            other => other,
        };
        self.signs = std::mem::take(&mut self.signs)
            .into_iter()
            .map(hashed)
            .collect();
        self.signs
            .extend(bounded(reported.clone(), FaultSign::Test));
    }
}

/// Finds the failures in a run's output. `folders` are paths that differ from run to run. They are
/// taken out of the signs, so that two runs can be compared.
pub fn read(lines: impl Iterator<Item = String>, folders: &[&str]) -> Failures {
    let mut end = OutputTail::default();
    let [mut certain, mut likely] = [Passages::default(), Passages::default()];
    let mut tests: BTreeMap<String, usize> = BTreeMap::new();
    let mut all = BTreeSet::new();
    let mut broken_builds = BTreeSet::new();
    for line in lines {
        let line = text::head(&line, LINE);
        let test = failed_test(line);
        let is_certain = test.is_some() || tells_of_failure(line);
        certain.add(line, is_certain, &end, folders);
        likely.add(line, may_tell_of_failure(line), &end, folders);
        if let Some(name) = test {
            *tests
                .entry(text::line(&without(folders, name), 200))
                .or_default() += 1;
        }
        if broken_builds.len() <= MOST_SIGNS && tells_of_a_broken_build(line) {
            broken_builds.insert(steady(line, folders));
        }
        if all.len() <= MOST_SIGNS {
            all.insert(steady(line, folders));
        }
        end.add(line);
    }
    let passages = if certain.text.is_empty() {
        likely
    } else {
        certain
    };
    let namesakes = namesakes(&tests);
    let mut signs = if !tests.is_empty() {
        bounded(tests.into_keys().collect(), FaultSign::Test)
    } else if !passages.signs.is_empty() {
        bounded(passages.signs, FaultSign::Output)
    } else {
        all.insert(steady(text::tail(&end.text(), END), folders));
        bounded(all, FaultSign::Output)
    };
    signs.extend(bounded(broken_builds, FaultSign::Output));
    signs.extend(bounded(namesakes, FaultSign::Output));
    let mut excerpt = end.text();
    if end.is_cut && !passages.text.is_empty() {
        excerpt = format!("{}[…]\n{}", passages.text, text::tail(&excerpt, END));
    }
    Failures { excerpt, signs }
}

/// Returns the last `bytes` of an output, without looking for failures.
pub fn end(lines: impl Iterator<Item = String>, bytes: usize) -> String {
    let mut end = OutputTail::default();
    for line in lines {
        end.add(text::head(&line, LINE));
    }
    text::tail(&end.text(), bytes).into()
}

/// Returns a sign for each repeated failure under one test name. Two files may each have a test of
/// that name.
fn namesakes(failures: &BTreeMap<String, usize>) -> BTreeSet<String> {
    let mut signs = BTreeSet::new();
    for (name, count) in failures {
        signs.extend((1..*count).map(|number| short_hash(&format!("{name} {number}"))));
    }
    signs
}

fn bounded(signs: BTreeSet<String>, sign: fn(String) -> FaultSign) -> BTreeSet<FaultSign> {
    let rest = text::list(signs.iter().skip(MOST_SIGNS), "\n");
    let mut bounded: BTreeSet<_> = signs.into_iter().take(MOST_SIGNS).map(sign).collect();
    if !rest.is_empty() {
        bounded.insert(FaultSign::Output(short_hash(&rest)));
    }
    bounded
}

/// The last lines of the output read so far.
#[derive(Default)]
struct OutputTail {
    lines: VecDeque<String>,
    bytes: usize,
    count: usize,
    is_cut: bool,
}

impl OutputTail {
    fn add(&mut self, line: &str) {
        self.count += 1;
        self.bytes += line.len() + 1;
        self.lines.push_back(format!("{line}\n"));
        while self.bytes > EXCERPT
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len();
            self.is_cut = true;
        }
    }

    fn text(&self) -> String {
        text::list(&self.lines, "")
    }
}

/// The first lines that report a failure in one way, with the lines around them.
#[derive(Default)]
struct Passages {
    text: String,
    signs: BTreeSet<String>,
    /// The index of the line after the last one in `text`. `wanted_to` is the index at which to
    /// stop adding lines.
    kept_to: usize,
    wanted_to: usize,
}

impl Passages {
    fn add(&mut self, line: &str, is_sign: bool, before: &OutputTail, folders: &[&str]) {
        if is_sign && self.signs.len() < 100 * MOST_SIGNS {
            self.signs.insert(steady(line, folders));
        }
        if self.text.len() + (BEFORE + 1) * LINE > EXCERPT - END {
            return;
        }
        if is_sign {
            let missed = before.count - self.kept_to;
            if missed > BEFORE {
                self.text += "[…]\n";
            }
            let from = before.lines.len().saturating_sub(missed.min(BEFORE));
            self.text.extend(before.lines.range(from..).cloned());
            self.wanted_to = before.count + AFTER;
        }
        if before.count < self.wanted_to {
            self.text += &format!("{line}\n");
            self.kept_to = before.count + 1;
        }
    }
}

/// Returns the name of the test that this line reports as failed. It knows pytest, unittest, Cargo,
/// nextest, Go, Jest, Vitest, TAP, Node.js, Bun, Maven, Gradle, RSpec and a plain `FAILED name`.
fn failed_test(line: &str) -> Option<&str> {
    let forms = pattern!(
        r"(?x)
        ^(?:FAIL|ERROR):\ (\w+\ \(.*\).*)$
        | ^(?:FAILED|ERROR|SUBFAILED(?:\[.*?\]|\(.*?\)|\ )*?)\ (\S+\.py.*?)(?:\ -\ .*)?$
        | ^test\ (.+?)(?:\ \(line\ \d+\))?\ \.\.\.\ FAILED$
        | ^\s+FAIL\ \[.*?\]\ (?:\(.*?\)\ )?(.+)$ | ^\s*---\ FAIL:\ (\S+)
        | ^\s*●\ (.+)$ | ^\s*FAIL\s+(.+\ >\ .+)$ | ^\s*FAIL\s+(\S+)\ \[\ 
        | ^\s*not\ ok\b\ ?\d*\ ?-?\ ?([^\#]+?)(?:\ \#\ time.*)?$
        | ^\s*✖\ (.+)\ \([\d.]+m?s\)$ | ^\(fail\)\ (.+?)(?:\ \[[\d.]+m?s\])?$
        | ^\[ERROR\]\ (\S+)(?:\ --)?\s+Time\ elapsed:.*<<<\ (?:FAILURE|ERROR)!
        | ^(\S.*\ >\ .+)\ FAILED$ | ^rspec\ \S+\ \#\ (.+)$
        | ^\s*FAIL(?:ED)?:?\ +([\w./:\[\]-]*[\w\]]):?(?:\s*$|:\ |\ -\ |\s+\(?[\d.]+\ ?m?s)"
    );
    let name = forms
        .captures(without_prefix(line))?
        .iter()
        .skip(1)
        .flatten()
        .next()?;
    // Jest heads what a test has printed in the same way.
    Some(name.as_str()).filter(|name| *name != "Console")
}

/// Strips the package name that pnpm and Turborepo put before each line.
fn without_prefix(line: &str) -> &str {
    let prefix = pattern!(r"^[@\w./-]+[ :]test(:\w+)?: ").find(line);
    &line[prefix.map_or(0, |prefix| prefix.end())..]
}

fn tells_of_failure(line: &str) -> bool {
    let signs = pattern!(
        r"(?x)
        \bFAIL(ED|URE)?\b | ^E\ {3} | ^_{3,}\ .*\ _{3,}$ | ^Traceback | \bpanic(ked)?\b.*: | ^\s*\d+\)\ \S
        | ^\s*(\w+\.)*\w*(Error|Exception)\b | \b(fatal\ )?error(\[\w+\]|\ TS\d+)?:\x20 | ^\[ERROR\]
        | ^\S+:\d+:\d+:\ [A-Z]+\d+\  | \b[Aa]ssertion.*failed | Segmentation\ fault"
    );
    signs.is_match(without_prefix(line)) && !is_a_pass(line)
}

/// Returns whether the line is an error from a compiler, a type checker or a linter. Such an error
/// counts as a failure even when named tests failed too.
fn tells_of_a_broken_build(line: &str) -> bool {
    let signs = pattern!(
        r"(?x) ^error\[E\d+\] | ^error:\ could\ not\ compile | ^FAIL\t | error\ TS\d+
        | ^\S+:\d+(:\d+)?:\ (fatal\ )?error: | ^\S+\.(go|py):\d+:\d+:\x20"
    );
    signs.is_match(without_prefix(line))
}

fn may_tell_of_failure(line: &str) -> bool {
    let signs = pattern!(r"(?i-u)\b(fail|error|assert|expected|mismatch|not found|denied|no such)");
    (signs.is_match(line) || line.contains(['✗', '✘', '✕', '×'])) && !is_a_pass(line)
}

fn is_a_pass(line: &str) -> bool {
    pattern!(r"^\s*(ok\b|PASS|[✓✔])|\.\.\. ok$| PASSED\b").is_match(line)
}

fn without(folders: &[&str], line: &str) -> String {
    let mut line = line.to_owned();
    for folder in folders {
        line = line.replace(folder, ".");
    }
    line
}

/// Hashes the line without the parts that vary between runs with the same failure: times,
/// addresses, line numbers, and how many tests passed.
fn steady(line: &str, folders: &[&str]) -> String {
    let varying = pattern!(
        r"(?xi-u)
        [\d.]+\ ?(ns|us|ms|s|secs?|seconds|m|min)\b | \d{4}-\d\d-\d\d[T\ ][\d:._]+ | \b\d\d:\d\d:\d\d[.\d]*
        | 0x[0-9a-f]+ | :\d+\b | \bline\ \d+ | \(\d+(,\d+)?\) | \btmp[\w.-]+ | \bpid[\ :=]+\d+
        | \d+\ (passed|passing|ok|tests?|total|skipped|examples|runs|assertions|files)\b"
    );
    short_hash(&varying.replace_all(&without(folders, line), ""))
}

fn short_hash(text: &str) -> String {
    text::sha256(text.trim())[..10].into()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn of(output: &str, folder: &str) -> Failures {
        read(output.lines().map(String::from), &[folder])
    }

    #[rstest]
    #[case(
        "FAILED tests/test_a.py::test_b[x y] - assert 1 == 2",
        "tests/test_a.py::test_b[x y]"
    )]
    #[case("ERROR tests/test_a.py", "tests/test_a.py")]
    #[case("FAIL: test_b (tests.A.test_b)", "test_b (tests.A.test_b)")]
    #[case("test money::rounds ... FAILED", "money::rounds")]
    #[case("test src/lib.rs - add (line 12) ... FAILED", "src/lib.rs - add")]
    #[case("        FAIL [   0.004s] shop money::rounds", "shop money::rounds")]
    #[case("    --- FAIL: TestAdd/zero (0.00s)", "TestAdd/zero")]
    #[case("  ● cart › adds up", "cart › adds up")]
    #[case("  ● Creates a user", "Creates a user")]
    #[case("SUBFAILED(i=2) a.py::T::test_b - 2 != 1", "a.py::T::test_b")]
    #[case("SUBFAILED[odd] (i=2) a.py::test_b", "a.py::test_b")]
    #[case(
        " FAIL  test/a.test.ts > cart > adds up",
        "test/a.test.ts > cart > adds up"
    )]
    #[case(" FAIL  test/a.test.ts [ test/a.test.ts ]", "test/a.test.ts")]
    #[case("    not ok 3 - adds up # time=2ms", "adds up")]
    #[case("packages/a test: not ok 1 - adds up", "adds up")]
    #[case("✖ adds up (1.5ms)", "adds up")]
    #[case("(fail) cart > adds up [0.2ms]", "cart > adds up")]
    #[case(
        "[ERROR] a.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!",
        "a.CartTest.adds"
    )]
    #[case("CartTest > adds() FAILED", "CartTest > adds()")]
    #[case("FAIL clock_test: 3 ms late", "clock_test")]
    #[case("FAILED test_old_import", "test_old_import")]
    fn a_failed_test_is_named(#[case] line: &str, #[case] name: &str) {
        assert_eq!(failed_test(line), Some(name));
    }

    #[rstest]
    fn these_name_none(
        #[values(
            "test error::fails_cleanly ... ok",
            "not ok 2 - later # TODO",
            "FAILED (failures=1)",
            "FAIL expected 3, got 4",
            "  ● Console",
            "FAIL\tshop\t0.1s",
            "ERROR could not connect"
        )]
        line: &str,
    ) {
        assert_eq!(failed_test(line), None);
    }

    #[test]
    fn a_failure_is_kept_from_the_middle_of_a_long_output() {
        let noise = "test_error_handling ... ok\nwarning: an error is unused\n".repeat(2000);
        let output = format!("{noise}    assert f() == 42\nE   assert 41 == 42\n{noise}TOTAL 97%");
        let excerpt = of(&output, "/x").excerpt;
        assert!(excerpt.contains("f() == 42\nE   assert 41") && excerpt.ends_with("TOTAL 97%\n"));
        assert!(excerpt.len() <= EXCERPT);
    }

    #[test]
    fn an_old_failing_test_does_not_hide_a_new_error_of_the_compilers() {
        let base = of("--- FAIL: TestOld (0.1s)", "/a").signs;
        let later = of(
            "--- FAIL: TestOld (0.1s)\nFAIL\tshop/cart [build failed]",
            "/a",
        )
        .signs;
        assert!(!later.is_subset(&base));
    }

    #[test]
    fn an_old_failing_test_does_not_hide_a_new_one_of_the_same_name() {
        let base = of("ok 1 - works\nnot ok 2 - works", "/a").signs;
        let later = of("not ok 1 - works\nnot ok 2 - works", "/a").signs;
        assert!(base.is_subset(&later) && !later.is_subset(&base));
    }

    #[test]
    fn unnamed_failures_are_the_same_in_another_folder_and_at_another_speed() {
        let base = of("/a/x.c:10: error: boom\n1 failed, 40 passed in 0.31s", "/a").signs;
        let later = of(
            "ok new\n/b/x.c:14: error: boom\n1 failed, 41 passed in 2s",
            "/b",
        )
        .signs;
        let worse = of("/b/x.c:14: error: boom\n/b/y.c:1: error: bang", "/b").signs;
        assert!(later.is_subset(&base) && !worse.is_subset(&base));
    }
}
