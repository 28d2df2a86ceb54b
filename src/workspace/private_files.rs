//! Finds the user's files that no checkpoint holds, and records hashes of their content.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::kept_out::SIZE_LIMIT;
use super::private::PrivateHashes;
use super::repo::{CheckpointPolicy, Repo};
use super::source_files::is_source;
use super::{ignored, snapshot};
use crate::store::files;

/// The file sizes to record. A smaller file may equal another by chance, and a larger one is
/// already kept out for its size.
const SIZES: RangeInclusive<u64> = 8..=SIZE_LIMIT;
const MOST_BYTES: u64 = 100_000_000;
const MOST_IN_A_FOLDER: usize = 2000;

/// Records the user's private files, once for each job. A file written after `since` counts as the
/// job's own, unless it is listed among the user's ignored files.
pub fn learn(checkout: &Repo, keeping: &CheckpointPolicy, since: SystemTime) -> Result<()> {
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
    let mut private = PrivateHashes::default();
    let mut total = 0;
    for (size, path) in found {
        total += size;
        if total > MOST_BYTES {
            break;
        }
        if let Ok(bytes) = fs::read(checkout.top.join(&path)) {
            private.add_content(&bytes);
            let is_code = is_source(&path.to_string_lossy()) || bytes.starts_with(b"#!");
            if is_code && size <= ignored::MOST_BYTES {
                private.add_lines(path, &String::from_utf8_lossy(&bytes));
            }
        }
    }
    Ok(files::write_json(record, &private)?)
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
