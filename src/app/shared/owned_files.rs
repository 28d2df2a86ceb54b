//! Files that paircode puts in other programs' folders. A file that the user has changed is left
//! alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::{Home, files};
use crate::text;

/// What happened to a file that was to be written or removed.
#[derive(Clone, Copy, PartialEq)]
pub enum FileOutcome {
    New,
    Same,
    Removed,
    Absent,
    Theirs,
}

impl FileOutcome {
    pub fn in_words(self) -> &'static str {
        match self {
            FileOutcome::New => "written",
            FileOutcome::Same => "up to date",
            FileOutcome::Removed => "removed",
            FileOutcome::Absent => "not there",
            FileOutcome::Theirs => "left as it is, since it is not as paircode wrote it",
        }
    }
}

/// Returns the ledger's path and its content: the hash of each file as paircode last wrote it.
fn ledger(home: &Home) -> (PathBuf, BTreeMap<PathBuf, String>) {
    let path = home.root().join("installed.json");
    let hashes = files::read_json(&path).unwrap_or_default();
    (path, hashes)
}

/// What to do with a file that the user has written or edited.
#[derive(Clone, Copy, PartialEq)]
pub enum IfTheirs {
    Keep,
    BackUpAndReplace,
}

pub fn write(home: &Home, path: &Path, content: &str, if_theirs: IfTheirs) -> Result<FileOutcome> {
    home.create()?;
    let (ledger, mut hashes) = ledger(home);
    let written = match fs::read(path) {
        Ok(there) if there == content.as_bytes() => FileOutcome::Same,
        Ok(there) if hashes.get(path) != Some(&text::sha256(&there)) => {
            if if_theirs == IfTheirs::Keep {
                return Ok(FileOutcome::Theirs);
            }
            let mut backups = (0..).map(|number| {
                path.with_added_extension(if number == 0 {
                    "bak".into()
                } else {
                    format!("{number}.bak")
                })
            });
            fs::rename(
                path,
                backups.find(|backup| !backup.exists()).unwrap_or_default(),
            )?;
            FileOutcome::New
        }
        _ => FileOutcome::New,
    };
    if written == FileOutcome::New {
        files::write(path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    hashes.insert(path.into(), text::sha256(content));
    files::write_json(&ledger, &hashes)?;
    Ok(written)
}

/// Removes the file, unless the user has changed it. `content` is what this version would write.
pub fn remove(home: &Home, path: &Path, content: &str) -> Result<FileOutcome> {
    let Ok(there) = fs::read(path) else {
        return Ok(FileOutcome::Absent);
    };
    if there != content.as_bytes() && ledger(home).1.get(path) != Some(&text::sha256(&there)) {
        return Ok(FileOutcome::Theirs);
    }
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(FileOutcome::Removed)
}
