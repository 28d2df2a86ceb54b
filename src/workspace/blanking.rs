//! Removes the secrets that alpha has written into its files, before a checkpoint stores them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::change::Change;
use super::file_change::FileChange;
use super::kept_out::SIZE_LIMIT;
use super::patterns::Patterns;
use super::repo::Repo;
use super::{credentials, snapshot};
use crate::engine::CommitId;
use crate::store::files;
use crate::store::secrets::Secrets;

/// The text that replaces a secret. It is in two parts so that this file does not contain it.
const MARK: &str = concat!("[secret removed", " by paircode]");

/// Replaces secrets with a mark in the copy's files that differ from `start`. Secrets that `start`
/// already has are left alone, and so are the files that `include` names.
pub fn blank_new_secrets(copy: &Repo, start: &CommitId, secrets: &Secrets) -> Result<()> {
    let included = Patterns::new(&copy.prefix, &copy.keeping.include);
    for path in snapshot::maybe_changed_since(copy, start)? {
        let Some(file) = small_file(copy, &path).filter(|_| !included.match_file(&path)) else {
            continue;
        };
        // An unreadable file is in no checkpoint, so it needs no blanking.
        let content = fs::read(&file).unwrap_or_default();
        let found = secrets.found_in(&String::from_utf8_lossy(&content));
        let found: Vec<_> = found.iter().map(String::as_str).collect();
        let old = credentials::committed_in(copy, start, &found);
        let mut blanked = content.clone();
        for secret in found.iter().filter(|secret| !old.contains(**secret)) {
            let literal = regex::bytes::Regex::new(&regex::escape(secret))?;
            blanked = literal.replace_all(&blanked, MARK.as_bytes()).into_owned();
        }
        if blanked != content {
            let permissions = file.metadata()?.permissions();
            files::write(&file, blanked)?;
            fs::set_permissions(&file, permissions)?;
        }
    }
    Ok(())
}

/// Returns the files in which the change contains the mark of a removed secret.
pub(super) fn marked_in(copy: &Repo, change: &Change) -> Vec<String> {
    let has_it = |file: &&FileChange| {
        if !file.binary {
            return file.added_lines().iter().any(|line| line.contains(MARK));
        }
        let content = small_file(copy, file.path.as_ref()).and_then(|it| fs::read(it).ok());
        content.is_some_and(|it| String::from_utf8_lossy(&it).contains(MARK))
    };
    let marked = change.files.iter().filter(has_it);
    marked.map(|file| file.path.clone()).collect()
}

fn small_file(copy: &Repo, path: &Path) -> Option<PathBuf> {
    let file = files::inside(&copy.top, path).ok()?;
    let meta = file.metadata().ok()?;
    (meta.is_file() && meta.len() <= SIZE_LIMIT).then_some(file)
}
