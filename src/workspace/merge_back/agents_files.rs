//! Tracks the files in the checkout that an agent wrote and the user has not committed. While there
//! are any, paircode runs none of the project's commands there.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::engine::CommitId;
use crate::store::files;
use crate::text;
use crate::workspace::checkpoint;
use crate::workspace::credentials::start_of;
use crate::workspace::entry::ChangedFile;
use crate::workspace::repo::Repo;

const FILE: &str = "merged.json";
const LOOSE_FILE: &str = "merged-loose.json";

/// For each file, the HEAD that it was merged on.
type MergedFiles = BTreeMap<String, Option<CommitId>>;

/// For each file that no commit has, the hash of what the agent wrote.
type LooseHashes = BTreeMap<String, String>;

/// Records a change's files as written by an agent. Call it before merging. `state` is the
/// project's folder inside the per-user folder.
pub fn add(checkout: &Repo, state: &Path, from: &CommitId, to: &CommitId) -> Result<()> {
    let mut merged = uncommitted(checkout, state)?;
    let head = checkout.head().commit;
    let change = checkout.entries(from, to)?;
    merged.extend(change.iter().map(|entry| (entry.name(), head.clone())));
    Ok(files::write_json(&state.join(FILE), &merged)?)
}

/// Returns the recorded files that are still uncommitted, relative to the top of the working tree.
pub fn list(checkout: &Repo, state: &Path) -> Result<Vec<String>> {
    Ok(uncommitted(checkout, state)?.into_keys().collect())
}

/// Records files that are in no commit as written by an agent. Call it before they are copied from
/// `source`.
pub fn add_loose(checkout: &Repo, state: &Path, source: &Path, paths: &[String]) -> Result<()> {
    let mut loose = unchanged_loose(checkout, state);
    let inside = paths
        .iter()
        .filter(|path| files::beside_inside(source, path).is_ok());
    for file in inside.flat_map(|path| files::below(source, Path::new(path))) {
        loose.insert(file.display().to_string(), hash_of(&source.join(&file)));
    }
    Ok(files::write_json(&state.join(LOOSE_FILE), &loose)?)
}

/// Returns the files from [`add_loose`] that the user has neither edited nor removed.
pub fn list_loose(checkout: &Repo, state: &Path) -> Vec<String> {
    unchanged_loose(checkout, state).into_keys().collect()
}

fn unchanged_loose(checkout: &Repo, state: &Path) -> LooseHashes {
    let mut loose: LooseHashes = files::read_json(&state.join(LOOSE_FILE)).unwrap_or_default();
    loose.retain(|path, hash| {
        let file = checkout.top.join(path);
        file.exists() && hash_of(&file) == *hash
    });
    loose
}

/// Hashes the start of a file, which is enough to tell whether it is still the agent's version.
fn hash_of(file: &Path) -> String {
    text::sha256(start_of(file))
}

fn uncommitted(checkout: &Repo, state: &Path) -> Result<MergedFiles> {
    let mut merged: MergedFiles = files::read_json(&state.join(FILE)).unwrap_or_default();
    let Some(head) = checkout.head().commit.filter(|_| !merged.is_empty()) else {
        return Ok(merged);
    };
    let (checkout, _index) = checkout.afresh()?;
    let now = checkpoint::take(&checkout, None, "Compare the project")?.commit;
    let changed = |from, to| {
        anyhow::Ok(
            checkout
                .entries(from, to)?
                .iter()
                .map(ChangedFile::name)
                .collect::<Vec<_>>(),
        )
    };
    let edited = changed(&head, &now)?;
    merged.retain(|path, _| edited.contains(path));
    let mut earlier_heads: Vec<_> = merged.values().flatten().cloned().collect();
    earlier_heads.sort();
    earlier_heads.dedup();
    for earlier in &earlier_heads {
        let committed = changed(earlier, &head).unwrap_or_default();
        merged.retain(|path, on| on.as_ref() != Some(earlier) || !committed.contains(path));
    }
    Ok(merged)
}
