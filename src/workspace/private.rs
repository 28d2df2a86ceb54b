//! Recognises the content of the user's files that no checkpoint holds. That content must reach no
//! prompt or branch, even if alpha copies, moves or edits such a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::repo::Repo;
use crate::store::files;
use crate::text;

const LEFT_OUT: &str = "[lines of the user's own, which are private]\n";

/// Hashes of the user's private files. The content itself is not stored.
#[derive(Default, Serialize, Deserialize)]
pub struct PrivateHashes {
    /// Hashes of whole files, by file size.
    contents: BTreeMap<u64, BTreeSet<String>>,
    /// Hashes of the lines of source files, by path from the top of the working tree.
    lines: BTreeMap<PathBuf, BTreeSet<String>>,
}

impl PrivateHashes {
    pub fn known_to(repo: &Repo) -> Self {
        let record = repo.keeping.private.as_deref();
        record.and_then(files::read_json).unwrap_or_default()
    }

    pub(super) fn add_content(&mut self, bytes: &[u8]) {
        let of_this_size = self.contents.entry(bytes.len() as u64).or_default();
        of_this_size.insert(hash(bytes));
    }

    pub(super) fn add_lines(&mut self, path: PathBuf, source: &str) {
        let lines = source.lines().map(|line| hash(line.trim()));
        self.lines.insert(path, lines.collect());
    }

    /// Returns whether this file, of this size, has the same content as one of the user's.
    pub(super) fn is_copied_to(&self, file: &Path, size: u64) -> bool {
        self.contents.get(&size).is_some_and(|hashes| {
            !file.is_symlink() && fs::read(file).is_ok_and(|bytes| hashes.contains(&hash(&bytes)))
        })
    }

    /// Returns an ignored source file's text with only the lines that the job added. A note stands
    /// in for the user's own lines.
    pub fn without_users_lines(&self, path: &str, text: &str) -> String {
        let is_copy = |hashes: &BTreeSet<String>| hashes.contains(&hash(text));
        if self.contents.get(&(text.len() as u64)).is_some_and(is_copy) {
            return LEFT_OUT.into();
        }
        let Some(users) = self.lines.get(Path::new(path)) else {
            return text.into();
        };
        let mut shown = String::new();
        for line in text.lines() {
            if !users.contains(&hash(line.trim())) {
                shown += &format!("{line}\n");
            } else if !shown.ends_with(LEFT_OUT) {
                shown += LEFT_OUT;
            }
        }
        shown
    }
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    text::sha256(bytes)[..16].into()
}
