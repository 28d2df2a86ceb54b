//! Reads and stores the content of single files in git.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::entry::ChangedFile;
use super::git::checked;
use super::repo::Repo;
use crate::engine::CommitId;

/// The most bytes that are read of one file as text.
const TEXT_LIMIT: usize = 50_000_000;

impl Repo {
    /// Returns the start of the file with this id. The id of a missing file gives nothing.
    pub(super) fn start_of(&self, id: &str, bytes: usize) -> Result<Vec<u8>> {
        if id.bytes().all(|byte| byte == b'0') {
            return Ok(vec![]);
        }
        self.git().args(["cat-file", "blob", id]).read_start(bytes)
    }

    pub(super) fn text_of(&self, id: &str) -> Result<String> {
        Ok(crate::text::decode(&self.start_of(id, TEXT_LIMIT)?))
    }

    pub(super) fn has_path(&self, commit: &CommitId, path: &str) -> bool {
        let object = format!("{commit}:{}", path.trim_end_matches('/'));
        self.git()
            .args(["cat-file", "-e", "--", &object])
            .run()
            .is_ok()
    }

    /// Returns whether the commit has all of these files.
    pub fn has_all(&self, commit: &CommitId, paths: &BTreeSet<String>) -> bool {
        if paths.is_empty() {
            return true;
        }
        let listed = self.files_of(commit).unwrap_or_default();
        listed
            .iter()
            .filter(|it| paths.contains(&*it.to_string_lossy()))
            .count()
            == paths.len()
    }

    /// Returns the paths of all of a commit's files, from the top of the working tree.
    pub(super) fn files_of(&self, commit: &CommitId) -> Result<Vec<PathBuf>> {
        let list = [
            "ls-tree",
            "-r",
            "-z",
            "--name-only",
            "--full-tree",
            checked(commit)?,
        ];
        self.git().args(list).paths()
    }

    /// Returns the entry with this text as its new content.
    pub(super) fn with_content(
        &self,
        entry: &ChangedFile,
        text: impl AsRef<[u8]>,
    ) -> Result<ChangedFile> {
        let git = self.git().args(["hash-object", "-w", "--stdin"]);
        Ok(ChangedFile {
            new: git.input(text.as_ref())?.line()?,
            ..entry.clone()
        })
    }
}
