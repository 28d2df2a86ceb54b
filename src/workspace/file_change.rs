//! One file's part of a diff.

use super::locks::{self, LockChange};
use crate::text;

/// What a binary file is, going by its first bytes.
#[derive(Clone, Debug)]
pub struct BinarySummary {
    pub text: String,
    /// Set for an image, a sound, a film or a font. Other kinds can hold code.
    pub is_media: bool,
}

/// One file's part of a diff: its line counts and its patch.
#[derive(Clone, Debug, Default)]
pub struct FileChange {
    pub path: String,
    pub added: u64,
    pub removed: u64,
    pub binary: bool,
    /// Set when the project marks the file as generated, or as not for reviewers.
    pub is_excluded: bool,
    pub patch: String,
    /// Set when `patch` holds only the start of the file's patch.
    pub truncated: bool,
    /// What differs in a lock file that could be read. Reviewers get that as its `patch`.
    pub lock: Option<LockChange>,
    pub binary_summary: Option<BinarySummary>,
}

impl FileChange {
    pub fn deleted(&self) -> bool {
        self.patch
            .lines()
            .take(3)
            .any(|line| line.starts_with("deleted file mode"))
    }

    pub fn added_lines(&self) -> Vec<&str> {
        self.lines_marked('+')
    }

    pub fn removed_lines(&self) -> Vec<&str> {
        self.lines_marked('-')
    }

    /// Returns each line of the patch's hunks, with the number that it has, or would have, in the
    /// new file.
    fn numbered(&self) -> Vec<(usize, &str)> {
        let mut lines = vec![];
        let mut next = None;
        for line in self.patch.lines() {
            if let Some(hunk) = text::pattern!(r"^@@ [^ ]+ \+([0-9]+)").captures(line) {
                next = hunk[1].parse().ok();
            } else if let Some(number) = &mut next {
                lines.push((*number, line));
                *number += usize::from(!line.starts_with(['-', '\\']));
            }
        }
        lines
    }

    /// Returns the added lines, each with its number from 1.
    pub fn new_lines(&self) -> Vec<(usize, &str)> {
        let numbered = self.numbered().into_iter();
        numbered
            .filter_map(|(number, line)| Some((number, line.strip_prefix('+')?)))
            .collect()
    }

    /// Returns the line at which each edit of old lines begins. If no old line is edited, it
    /// returns where lines are added.
    pub fn edits(&self) -> Vec<usize> {
        let lines = self.numbered();
        let mark = if self.removed > 0 { '-' } else { '+' };
        let runs = lines.chunk_by(|one, next| one.1.starts_with(mark) == next.1.starts_with(mark));
        let edits = runs
            .map(|run| run[0])
            .filter(|(_, line)| line.starts_with(mark));
        edits.map(|(number, _)| number.max(1)).collect()
    }

    fn lines_marked(&self, mark: char) -> Vec<&str> {
        let hunks = self
            .patch
            .lines()
            .skip_while(|line| !line.starts_with("@@"));
        hunks
            .filter_map(|line| line.strip_prefix(mark))
            .map(str::trim)
            .collect()
    }

    pub fn is_a_lock_file(&self) -> bool {
        locks::is_a_lock_file(&self.path)
    }

    /// Returns whether the file is only named to reviewers, since nobody reads it line by line.
    pub(super) fn summarised(&self) -> bool {
        self.binary || self.is_excluded || self.is_a_lock_file() && self.lock.is_none()
    }

    pub(super) fn summary(&self) -> String {
        let path = text::line(&self.path, 200);
        if self.binary {
            format!("{path} (binary)")
        } else {
            format!("{path} +{} -{}", self.added, self.removed)
        }
    }
}
