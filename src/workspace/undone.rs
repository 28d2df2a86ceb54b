//! Tells work that has been taken back, as `git stash` or `git checkout` does, from work that has
//! been edited.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::change::{Change, FileChange};
use super::entry::Entry;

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
    let work_added = with_words(work.added_lines());
    let work_removed = with_words(work.removed_lines());
    let step_added = with_words(step.added_lines());
    let step_removed = with_words(step.removed_lines());
    // A file that the work created may be a stub, and is there to be rewritten.
    if work.created() {
        return false;
    }
    let changed_no_words = work_added.is_empty() && work_removed.is_empty();
    let old_lines_are_back = work_removed.is_subset(&step_added);
    if changed_no_words || !old_lines_are_back {
        return false;
    }
    let compares_likeness = work_removed.is_empty() && work_added.len() <= MOST_COMPARED;
    let was_edited = |line: &str| {
        let mut others = step_added.iter().take(MOST_COMPARED);
        compares_likeness
            && others.any(|other| strsim::sorensen_dice(line, other) >= LEAST_LIKENESS)
    };
    let mut gone = 0;
    for line in work_added.intersection(&step_removed) {
        if !added_anywhere.contains(line) && !was_edited(line) {
            gone += 1;
        }
    }
    // Three in four are enough: a common line may turn up again by chance.
    gone * 4 >= work_added.len() * 3
}

/// Without blank lines and lone brackets.
fn with_words(lines: Vec<&str>) -> BTreeSet<&str> {
    lines
        .into_iter()
        .filter(|line| line.contains(char::is_alphanumeric))
        .collect()
}
