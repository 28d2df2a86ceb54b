//! Files that we put in other programs' folders. One that the user has changed is theirs, and
//! stays.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::{Home, files};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    New,
    Same,
    Removed,
    Absent,
    Theirs,
}

impl Written {
    pub fn told(self) -> &'static str {
        match self {
            Written::New => "written",
            Written::Same => "up to date",
            Written::Removed => "removed",
            Written::Absent => "not there",
            Written::Theirs => "left as it is, since it is not as paircode wrote it",
        }
    }
}

/// The hash of each file as we last wrote it.
fn ledger(home: &Home) -> (PathBuf, BTreeMap<PathBuf, String>) {
    let path = home.root().join("installed.json");
    let hashes = files::read_json(&path).unwrap_or_default();
    (path, hashes)
}

/// What becomes of a file that the user has written or edited.
#[derive(Clone, Copy, PartialEq)]
pub enum IfTheirs {
    Keep,
    BackUpAndReplace,
}

pub fn write(home: &Home, path: &Path, content: &str, if_theirs: IfTheirs) -> Result<Written> {
    home.create()?;
    let (ledger, mut hashes) = ledger(home);
    let written = match fs::read(path) {
        Ok(there) if there == content.as_bytes() => Written::Same,
        Ok(there) if hashes.get(path) != Some(&text::sha256(&there)) => {
            if if_theirs == IfTheirs::Keep {
                return Ok(Written::Theirs);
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
            Written::New
        }
        _ => Written::New,
    };
    if written == Written::New {
        files::write(path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    hashes.insert(path.into(), text::sha256(content));
    files::write_json(&ledger, &hashes)?;
    Ok(written)
}

/// `content` is what we would write today.
pub fn remove(home: &Home, path: &Path, content: &str) -> Result<Written> {
    let Ok(there) = fs::read(path) else {
        return Ok(Written::Absent);
    };
    if there != content.as_bytes() && ledger(home).1.get(path) != Some(&text::sha256(&there)) {
        return Ok(Written::Theirs);
    }
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    Ok(Written::Removed)
}
