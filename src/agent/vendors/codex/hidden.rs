//! Finds the paths that Codex's sandbox must hide. Codex's own patterns cannot do this: they match
//! no folder, skip links, and reach into installed dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::agent::launch::LaunchRequest;
use crate::agent::rules::denied_paths::WILDCARDS;

/// The most paths that fit in one argument.
const MOST_PATHS: usize = 600;

/// Returns the paths to hide, as keys for a permission profile.
pub fn paths(request: &LaunchRequest) -> Result<Vec<String>> {
    let mut found = BTreeSet::new();
    for root in request.roots() {
        found.extend(request.denied.paths_in(root));
    }
    found.extend(request.denied.paths_outside());
    let is_inside_another = |path: &&PathBuf| path.ancestors().skip(1).any(|it| found.contains(it));
    let hidden = found.iter().filter(|path| !is_inside_another(path));
    let keys: Vec<_> = hidden.flat_map(|path| keys(path)).collect();
    ensure!(
        keys.len() <= MOST_PATHS,
        "the deny rules match {} files, and codex can hide {MOST_PATHS}; deny their folders",
        keys.len()
    );
    Ok(keys)
}

/// Returns the keys that hide one path. Codex reads a path with a wildcard character in it as a
/// pattern, so such a path becomes a pattern that matches it.
fn keys(path: &Path) -> Vec<String> {
    let name = path.to_string_lossy();
    if !name.contains(WILDCARDS) {
        return vec![name.into()];
    }
    let pattern = name.replace(['*', '[', ']'], "?");
    vec![format!("{pattern}/**"), pattern]
}
