//! The change whose files are looked at, and the remarks that are made on them.

use std::collections::BTreeSet;

use crate::engine::{CommitRange, FileRemark, FileTrait, Place};
use crate::text;
use crate::workspace::change::Change;
use crate::workspace::entry::ChangedFile;
use crate::workspace::file_change::FileChange;
use crate::workspace::repo::Repo;

/// A change whose files are looked at.
pub struct InspectedChange<'a> {
    pub repo: &'a Repo,
    pub span: &'a CommitRange,
    /// The diff over `span`, as reviewers get it.
    pub change: &'a Change,
    pub entries: Vec<ChangedFile>,
}

impl InspectedChange<'_> {
    pub(super) fn file(&self, path: &str) -> Option<&FileChange> {
        self.change.files.iter().find(|file| file.path == path)
    }

    pub(super) fn entry(&self, path: &str) -> Option<&ChangedFile> {
        self.entries.iter().find(|entry| entry.name() == path)
    }
}

pub(super) fn remark(what: FileTrait, place: Place) -> FileRemark {
    FileRemark {
        what,
        place,
        detail: String::new(),
    }
}

pub(super) fn remark_naming(what: FileTrait, place: Place, names: &BTreeSet<String>) -> FileRemark {
    FileRemark {
        what,
        place,
        detail: text::line(&text::list(names, ", "), 200),
    }
}
