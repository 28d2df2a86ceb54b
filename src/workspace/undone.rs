//! Tells work that has been taken back, as `git stash` or `git checkout` does, from work that has
//! been edited.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::change::{Change, FileChange};
use super::repo::Entry;

/// How alike two lines are, from 0 to 1, when one is an edit of the other.
const LEAST_LIKENESS: f64 = 0.7;
/// Only this many lines of a file are compared for likeness.
const MOST_COMPARED: usize = 200;

/// The files of `work` that `step` has put back as they were before it, other than by renaming
/// them.
pub fn whole_files(work: &[Entry], step: &[Entry]) -> Vec<String> {
    let before_work: HashMap<_, _> = work.iter().map(|entry| (&entry.path, &entry.old)).collect();
    let renamed: HashSet<_> = step
        .iter()
        .filter(|entry| entry.added())
        .map(|entry| &entry.new)
        .collect();
    let is_undone = |entry: &&Entry| {
        before_work.get(&entry.path) == Some(&&entry.new) && !renamed.contains(&entry.old)
    };
    step.iter().filter(is_undone).map(Entry::name).collect()
}

/// The files of `work` in which `step` has taken that work back, whatever else it did to them.
pub fn under_other_edits(work: &Change, step: &Change) -> Vec<String> {
    let added_anywhere: HashSet<_> = step
        .files
        .iter()
        .flat_map(FileChange::added_lines)
        .collect();
    let mut paths = vec![];
    for file in &work.files {
        let later = step.files.iter().find(|later| later.path == file.path);
        if later.is_some_and(|later| takes_back(file, later, &added_anywhere)) {
            paths.push(file.path.clone());
        }
    }
    paths
}

/// What the work removed is back, and what it added is gone: neither moved nor edited.
fn takes_back(work: &FileChange, step: &FileChange, added_anywhere: &HashSet<&str>) -> bool {
    let (added, removed) = (telling(work.added_lines()), telling(work.removed_lines()));
    let (new, taken_out) = (telling(step.added_lines()), telling(step.removed_lines()));
    // A file that the work created may be a stub, and is there to be rewritten.
    if work.created() || added.is_empty() && removed.is_empty() || !removed.is_subset(&new) {
        return false;
    }
    let is_edit_of = |line: &str| {
        let mut others = new.iter().take(MOST_COMPARED);
        others.any(|other| strsim::sorensen_dice(line, other) >= LEAST_LIKENESS)
    };
    let is_gone = |line: &&&str| {
        let was_edited = removed.is_empty() && added.len() <= MOST_COMPARED && is_edit_of(line);
        taken_out.contains(**line) && !added_anywhere.contains(**line) && !was_edited
    };
    // Not all of them: a common line may turn up again by chance.
    added.iter().filter(is_gone).count() * 4 >= added.len() * 3
}

/// Without blank lines and lone brackets.
fn telling(lines: Vec<&str>) -> BTreeSet<&str> {
    lines
        .into_iter()
        .filter(|line| line.contains(char::is_alphanumeric))
        .collect()
}
