//! Tells tests from the rest of a change, and notices when they got weaker.

use std::collections::HashSet;

use anyhow::Result;

use super::change::{Change, FileChange};
use super::entry::ChangedFile;
use super::repo::Repo;
use crate::text::{self, pattern};

pub fn is_test(path: &str) -> bool {
    pattern!(r"(^|/)(tests?|spec|testdata|fixtures|__(tests|fixtures|mocks|snapshots)__)/|(^|/)(test[_-][^/]*|conftest\.py|tests?\.\w+)$|[._-](tests?|spec)\.\w+$|Tests?\.\w+$").is_match(path)
}

/// Returns whether the change adds or edits tests in this file.
pub fn has_tests(file: &FileChange) -> bool {
    let is_rust_test =
        |line: &&str| pattern!(r"^#\[(\w+::)?((rs)?test|case)\b|^assert").is_match(line);
    let in_source = file.path.ends_with(".rs") && file.added_lines().iter().any(is_rust_test);
    !file.deleted() && (is_test(&file.path) || in_source)
}

/// Returns a version of a Rust file with its old code and its new tests, if the tests changed. This
/// is needed because Rust keeps unit tests at the end of the file that they test.
pub fn old_code_with_new_tests(repo: &Repo, entry: &ChangedFile) -> Result<Option<ChangedFile>> {
    if !entry.name().ends_with(".rs") || entry.added() || entry.deleted() {
        return Ok(None);
    }
    let read = |id: &str| repo.git().args(["cat-file", "blob", id]).line();
    let (old, new) = (read(&entry.old)?, read(&entry.new)?);
    let tests_begin = |source: &str| {
        let module = pattern!(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").find(source);
        module.map_or(source.len(), |module| module.start())
    };
    let (old_code, old_tests) = old.split_at(tests_begin(&old));
    let new_tests = &new[tests_begin(&new)..];
    if new_tests.is_empty() || new_tests == old_tests {
        return Ok(None);
    }
    let git = repo.git().args(["hash-object", "-w", "--stdin"]);
    let source = format!("{}\n\n{new_tests}\n", old_code.trim_end());
    Ok(Some(ChangedFile {
        new: git.input(source.as_bytes())?.line()?,
        ..entry.clone()
    }))
}

/// Returns a sentence for each sign that tests were weakened. These are hints for reviewers, not
/// proof.
pub fn weakened(change: &Change) -> Vec<String> {
    change.files.iter().flat_map(signs).take(40).collect()
}

fn signs(file: &FileChange) -> Vec<String> {
    let path = text::line(&file.path, 200);
    if file.deleted() && is_test(&file.path) {
        return vec![format!("{path}: a test file was deleted")];
    }
    let (added, removed) = (file.added_lines(), file.removed_lines());
    let count = |lines: &[&str], kind: &regex::Regex| {
        lines.iter().filter(|line| kind.is_match(line)).count()
    };
    let skips = pattern!(
        r"^#\[ignore|^@(pytest\.mark\.(skip|xfail)|unittest\.(skip|expectedFailure)|Disabled|Ignore)|\b(pytest\.skip|t\.Skip\w*|self\.skipTest)\(|\b(it|test|describe)\.(skip|only|todo)\b|^x(it|describe|test)\("
    );
    let tests = pattern!(
        r"^#\[(\w+::)?(rs)?test\b|^(async )?def test|^func Test|^(it|test)(\.\w+)?\(|^@Test\b"
    );
    let assertion = pattern!(r"^(self\.|t\.)?(assert|expect\(|require\.|Error|Fatal)");
    let runner = pattern!(
        r#"^"test"\s*:|^(addopts|testpaths|norecursedirs)\b|^(auto|doc)?tests?\s*=\s*false|^(test|check)\s*:"#
    );
    let kept: HashSet<_> = added.iter().collect();
    let changed = removed
        .iter()
        .filter(|line| assertion.is_match(line) && !kept.contains(line))
        .count();
    let is_config = pattern!(
        r"(^|/)(package\.json|pytest\.ini|pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml|Makefile)$"
    )
    .is_match(&file.path);
    let mut signs = vec![];
    let mut sign = |number: usize, noun: &str, what: &str| {
        if number > 0 {
            signs.push(format!("{path}: {} {what}", text::count(number, noun)));
        }
    };
    sign(
        count(&removed, tests).saturating_sub(count(&added, tests)),
        "test",
        "removed",
    );
    sign(
        count(&added, skips).saturating_sub(count(&removed, skips)),
        "test",
        "newly skipped or singled out",
    );
    sign(changed, "assertion", "changed or removed");
    sign(
        if is_config {
            count(&added, runner).max(count(&removed, runner))
        } else {
            0
        },
        "setting",
        "of the test runner changed",
    );
    signs
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("src/a.rs", "+#[ignore]\n", &["src/a.rs: 1 test newly skipped or singled out"])]
    #[case("t.py", "-def test_a():\n-    assert f() == 2\n", &["t.py: 1 test removed", "t.py: 1 assertion changed or removed"])]
    #[case("a.test.js", "-  expect(f()).toBe(2)\n+  expect(f()).toBeTruthy()\n", &["a.test.js: 1 assertion changed or removed"])]
    #[case("package.json", "-\"test\": \"jest\"\n+\"test\": \"true\"\n", &["package.json: 1 setting of the test runner changed"])]
    #[case("t.py", "-assert a\n+    assert a\n+def test_b():\n+    assert b\n", &[])]
    fn weaker_tests_are_named_and_stronger_ones_are_not(
        #[case] path: &str,
        #[case] body: &str,
        #[case] expected: &[&str],
    ) {
        let file = FileChange {
            path: path.into(),
            patch: format!("--- a\n+++ b\n@@ -1 +1 @@\n{body}"),
            ..FileChange::default()
        };
        assert_eq!(signs(&file), expected);
    }
}
