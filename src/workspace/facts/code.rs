//! Finds the changed lines that the tests should execute.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::engine::CommitRange;
use crate::text::pattern;
use crate::workspace::change::Change;
use crate::workspace::probes::Language;
use crate::workspace::probes::lines::ChangedLines;
use crate::workspace::repo::Repo;
use crate::workspace::source_files::is_in_the_source;
use crate::workspace::test_files::{is_test, of_base, rust_test_lines};

/// Returns whether the file is there to show, time or build the project, and no part of it.
pub fn is_beside_the_product(path: &str) -> bool {
    let beside = pattern!(
        r"(?x) (^|/)(docs?|_?examples?|bench(es|marks?)?|fuzz|vendor|\.[a-z]+)/
        | (^|/)(setup\.py|build\.rs|[^/]+\.config\.[cm]?[jt]s|\.[a-z]+rc\.[cm]?js)$"
    );
    beside
        .find(path)
        .is_some_and(|found| !is_in_the_source(&path[..found.start() + 1]))
}

/// Returns whether this is a file of the product, in a language whose lines are measured.
pub fn is_measured(repo: &Repo, path: &str) -> bool {
    let own = Path::new(path)
        .strip_prefix(&repo.prefix)
        .ok()
        .and_then(Path::to_str);
    let own = own.unwrap_or(path);
    let serves_the_tests = is_test(own) || of_base::is_a_test_setting(own);
    Language::of(path).is_some() && !serves_the_tests && !is_beside_the_product(own)
}

/// Returns whether this is a test that its runner could fail to collect. Samples and tests of types
/// are not meant to run.
fn is_a_measured_test(path: &str) -> bool {
    let is_a_script = matches!(
        Language::of(path),
        Some(Language::Python | Language::JavaScript)
    );
    is_a_script
        && is_test(path)
        && !pattern!(r"fixtures|data/|samples?/|types?[/._-]|\.test-d\.").is_match(path)
}

/// Returns the lines that `span` adds or edits in the measured files. A line that only has other
/// white space is left out.
pub fn changed_lines(repo: &Repo, span: &CommitRange) -> Result<Vec<ChangedLines>> {
    let entries = repo.entries(&span.from, &span.to)?;
    let mut changed = vec![];
    for file in Change::between(repo, &span.from, &span.to)?.files {
        let entry = entries.iter().find(|entry| entry.name() == file.path);
        let is_test = is_a_measured_test(&file.path) && !is_measured(repo, &file.path);
        let Some(entry) = entry.filter(|_| is_test || is_measured(repo, &file.path)) else {
            continue;
        };
        let mut lines: BTreeMap<_, _> = file
            .new_lines()
            .into_iter()
            .map(|(number, it)| (number, it.to_owned()))
            .collect();
        // In Python, indentation is meaning.
        if !file.path.ends_with(".py") {
            let removed = file.removed_lines();
            lines.retain(|_, line| !removed.contains(&line.trim()));
        }
        let source = repo.text_of(&entry.new)?;
        if file.path.ends_with(".rs") {
            let tests = rust_test_lines(&source);
            lines.retain(|number, _| !tests.iter().any(|it| it.contains(number)));
        }
        if !lines.is_empty() {
            changed.push(ChangedLines {
                path: file.path,
                lines,
                source,
                is_test,
            });
        }
    }
    Ok(changed)
}
