//! The paths that Codex's sandbox is to hide. They are looked for here, since its own patterns
//! match no folder, pass over a link, and reach into installed dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::agent::launch::LaunchRequest;
use crate::agent::rules::denied_paths::WILDCARDS;

/// So many fit in one argument.
const MOST_PATHS: usize = 600;

/// As keys for a permission profile.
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

/// It would take a path that has a wildcard in it for a pattern, so it gets one that matches.
fn keys(path: &Path) -> Vec<String> {
    let name = path.to_string_lossy();
    if !name.contains(WILDCARDS) {
        return vec![name.into()];
    }
    let pattern = name.replace(['*', '[', ']'], "?");
    vec![format!("{pattern}/**"), pattern]
}
