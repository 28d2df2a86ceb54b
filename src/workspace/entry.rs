//! One path that differs between two trees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A path that differs between two trees, with its new mode and its old and new object ids.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: PathBuf,
    pub mode: String,
    pub old: String,
    pub new: String,
}

impl ChangedFile {
    /// The mode of an entry that stands for a commit of another repository.
    pub(super) const GITLINK: &str = "160000";

    /// Parses the records that `--raw -z` prints.
    pub(super) fn read_all(records: &[Vec<u8>]) -> Vec<Self> {
        let mut entries = vec![];
        for [meta, path] in records.as_chunks().0 {
            if let [_, mode, old, new, _] =
                String::from_utf8_lossy(meta).split(' ').collect::<Vec<_>>()[..]
            {
                entries.push(ChangedFile {
                    path: OsStr::from_bytes(path).into(),
                    mode: mode.into(),
                    old: old.into(),
                    new: new.into(),
                });
            }
        }
        entries
    }

    pub fn added(&self) -> bool {
        self.old.bytes().all(|byte| byte == b'0')
    }

    pub fn deleted(&self) -> bool {
        self.new.bytes().all(|byte| byte == b'0')
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}
