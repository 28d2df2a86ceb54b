//! Takes the secrets that alpha has written out of its files, before a checkpoint can hold them.

use std::fs;

use anyhow::Result;

use super::change::{Change, FileChange};
use super::kept_out::SIZE_LIMIT;
use super::patterns::Patterns;
use super::repo::Repo;
use super::{credentials, snapshot};
use crate::engine::CommitId;
use crate::store::files;
use crate::store::secrets::Secrets;

/// In two parts, so that this file does not have it.
const MARK: &str = concat!("[secret removed", " by paircode]");

/// Rewrites the copy's files that differ from `start`. What that commit has already is left alone,
/// and so are the files that `include` names.
pub fn blank_new_secrets(copy: &Repo, start: &CommitId, secrets: &Secrets) -> Result<()> {
    let tree = snapshot::of_everything(copy)?.tree;
    let now = copy.commit(&tree, &[], "Look for secrets")?;
    let included = Patterns::new(&copy.prefix, &copy.keeping.include);
    for entry in copy.entries(start, &now)? {
        let Ok(file) = files::inside(&copy.top, &entry.path) else {
            continue;
        };
        let is_small = file
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= SIZE_LIMIT);
        if !is_small || included.match_file(&entry.path) {
            continue;
        }
        let content = fs::read(&file)?;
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

/// The files in which the change has the mark.
pub(super) fn marked_in(change: &Change) -> Vec<String> {
    let has_it = |file: &&FileChange| file.added_lines().iter().any(|line| line.contains(MARK));
    change
        .files
        .iter()
        .filter(has_it)
        .map(|file| file.path.clone())
        .collect()
}
