//! Keeps the files that a landing replaces. Git may be unable to write them again, as when a filter
//! is down.

use std::path::Path;
use std::path::PathBuf;

use anyhow::Result;

use crate::store::files;
use crate::workspace::entry::ChangedFile;
use crate::workspace::repo::Repo;

/// Copies of some of the checkout's files.
pub struct FileBackup {
    top: PathBuf,
    folder: tempfile::TempDir,
    saved: Vec<PathBuf>,
    absent: Vec<PathBuf>,
}

impl FileBackup {
    pub fn of(repo: &Repo, entries: &[ChangedFile]) -> Result<Self> {
        let mut backup = Self {
            top: repo.top.clone(),
            folder: repo.temporary_folder()?,
            saved: vec![],
            absent: vec![],
        };
        for ChangedFile { path, .. } in entries {
            if let Some(file) = backup.file_at(path) {
                files::duplicate(&file, &backup.folder.path().join(path))?;
                backup.saved.push(path.clone());
            } else {
                backup.absent.push(path.clone());
            }
        }
        Ok(backup)
    }

    /// Returns the full path, if a file or a link is there.
    fn file_at(&self, path: &Path) -> Option<PathBuf> {
        let file = files::beside_inside(&self.top, path).ok()?;
        (!file.symlink_metadata().ok()?.is_dir()).then_some(file)
    }

    pub fn put_back(self) -> Result<()> {
        for file in self.absent.iter().filter_map(|path| self.file_at(path)) {
            files::remove(&file)?;
        }
        let content = |file: &Path| {
            let mode = file.symlink_metadata().map(|it| it.permissions()).ok();
            (
                std::fs::read_link(file).ok(),
                std::fs::read(file).ok(),
                mode,
            )
        };
        for path in &self.saved {
            let (kept, file) = (
                self.folder.path().join(path),
                files::beside_inside(&self.top, path)?,
            );
            // A file that git could not replace may be one that nobody can.
            if content(&kept) != content(&file) {
                files::duplicate(&kept, &file)?;
            }
        }
        Ok(())
    }
}
