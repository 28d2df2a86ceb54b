//! Knows what the user's files outside the checkpoints hold, so that it reaches no prompt or branch
//! when alpha copies, moves or edits one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::kept_out::SIZE_LIMIT;
use super::repo::{Keeping, Repo};
use super::source_files::is_source;
use super::{ignored, snapshot};
use crate::store::files;
use crate::text;

/// A smaller file may equal another by chance, and a larger one is kept out for its size.
const SIZES: RangeInclusive<u64> = 8..=SIZE_LIMIT;
const MOST_BYTES: u64 = 100_000_000;
const MOST_IN_A_FOLDER: usize = 2000;
const LEFT_OUT: &str = "[lines of the user's own, which are private]\n";

/// Hashes only.
#[derive(Default, Serialize, Deserialize)]
pub struct Private {
    /// Of whole files, by their size.
    contents: BTreeMap<u64, BTreeSet<String>>,
    /// Of the lines of source files, by path from the top of the working tree.
    lines: BTreeMap<PathBuf, BTreeSet<String>>,
}

impl Private {
    /// Reads the user's files, unless that has been done in this job. One that was written after
    /// `since` is the job's own.
    pub fn learn(checkout: &Repo, keeping: &Keeping, since: SystemTime) -> Result<()> {
        let Some(record) = keeping.private.as_ref().filter(|it| !it.exists()) else {
            return Ok(());
        };
        let is_users = |path: &Path, meta: &fs::Metadata| {
            let was_there = keeping.users_ignored.iter().any(|it| path == it);
            was_there || meta.modified().is_ok_and(|time| time < since)
        };
        let mut found = vec![];
        for path in files_outside_checkpoints(checkout)? {
            if let Ok(meta) = checkout.top.join(&path).symlink_metadata()
                && meta.is_file()
                && SIZES.contains(&meta.len())
                && is_users(&path, &meta)
            {
                found.push((meta.len(), path));
            }
        }
        found.sort();
        let mut private = Self::default();
        let mut total = 0;
        for (size, path) in found {
            total += size;
            if total > MOST_BYTES {
                break;
            }
            if let Ok(bytes) = fs::read(checkout.top.join(&path)) {
                private.add(path, &bytes);
            }
        }
        Ok(files::write_json(record, &private)?)
    }

    pub fn known_to(repo: &Repo) -> Self {
        let record = repo.keeping.private.as_deref();
        record.and_then(files::read_json).unwrap_or_default()
    }

    fn add(&mut self, path: PathBuf, bytes: &[u8]) {
        let of_this_size = self.contents.entry(bytes.len() as u64).or_default();
        of_this_size.insert(hash(bytes));
        let is_code = is_source(&path.to_string_lossy()) || bytes.starts_with(b"#!");
        if is_code && bytes.len() as u64 <= ignored::MOST_BYTES {
            let text = String::from_utf8_lossy(bytes);
            let lines = text.lines().map(|line| hash(line.trim()));
            self.lines.insert(path, lines.collect());
        }
    }

    /// Whether this file, of this size, holds just what one of the user's did.
    pub(super) fn is_copied_to(&self, file: &Path, size: u64) -> bool {
        self.contents.get(&size).is_some_and(|hashes| {
            !file.is_symlink() && fs::read(file).is_ok_and(|bytes| hashes.contains(&hash(&bytes)))
        })
    }

    /// What the job has added to an ignored source file.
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

fn files_outside_checkpoints(checkout: &Repo) -> Result<Vec<PathBuf>> {
    let mut paths = vec![];
    for entry in snapshot::outside_the_index(checkout)? {
        let as_folder = format!("{}/", entry.display());
        if !ignored::is_rebuilt(&checkout.top, &as_folder) && !ignored::is_cache(&as_folder) {
            paths.extend(files::below(&checkout.top, &entry).take(MOST_IN_A_FOLDER));
        }
    }
    paths.retain(|path| !ignored::is_cache(&path.to_string_lossy()));
    Ok(paths)
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    text::sha256(bytes)[..16].into()
}
