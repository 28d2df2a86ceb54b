//! Tells tests from the rest of a change, so that one side's tests can run on the other's code.

mod in_source;
mod names;
pub mod of_base;

use anyhow::Result;

use super::entry::ChangedFile;
use super::file_change::FileChange;
use super::repo::Repo;
use crate::text::pattern;

pub use in_source::rust_test_lines;
pub use names::is_test;

/// Returns whether the change adds or edits tests in this file.
pub fn has_tests(file: &FileChange) -> bool {
    let is_rust_test =
        |line: &&str| pattern!(r"^#\[(\w+::)?((rs)?test|case)\b|^assert").is_match(line);
    let in_source = file.path.ends_with(".rs") && file.added_lines().iter().any(is_rust_test);
    !file.deleted() && (is_test(&file.path) || in_source)
}

/// Returns a version of a Rust file with its old code and its new tests, if the tests changed. This
/// is needed because Rust keeps unit tests in the file that they test.
pub fn old_code_with_new_tests(repo: &Repo, entry: &ChangedFile) -> Result<Option<ChangedFile>> {
    if !entry.name().ends_with(".rs") || entry.added() || entry.deleted() {
        return Ok(None);
    }
    let (old, new) = (repo.text_of(&entry.old)?, repo.text_of(&entry.new)?);
    let mixed = in_source::with_rust_tests_of(&old, &new);
    mixed
        .map(|source| repo.with_content(entry, &source))
        .transpose()
}
