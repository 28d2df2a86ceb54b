//! Reads the files that the probes wrote.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::store::files;

/// The most bytes that are read of one file.
const FILE_LIMIT: u64 = 200_000_000;

/// For each file that was seen, the lines that can run, and whether each did.
pub(super) type LineHits = BTreeMap<String, BTreeMap<usize, bool>>;

/// Returns the files in `folder` that have this ending. The tests could have put anything there,
/// so links and pipes are left out.
pub(super) fn files_ending(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let names = files::names(folder).into_iter();
    let paths = names
        .filter(|it| it.ends_with(ending))
        .map(|it| folder.join(it));
    paths.filter(|path| is_plain_file(path)).collect()
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file())
}

/// Returns a file's text. It is empty for a file that cannot be read, and for anything else.
pub(super) fn content_of(path: &Path) -> String {
    let mut bytes = vec![];
    if is_plain_file(path) {
        let _ = File::open(path).and_then(|file| file.take(FILE_LIMIT).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into()
}
