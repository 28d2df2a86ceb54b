//! The paths that Codex's sandbox is to hide. They are looked for here, since its own patterns
//! match no folder, pass over a link, and reach into installed dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::settings;
use crate::agent::launch::{Request, granted};
use crate::agent::rules::denied_paths::{WILDCARDS, matches};
use crate::store::env::Env;

/// So many fit in one argument.
const MOST_PATHS: usize = 600;

/// As keys for a permission profile.
pub fn paths(request: &Request, env: &Env) -> Result<Vec<String>> {
    let mut in_project: Vec<_> = request.denied.files_for_commands().cloned().collect();
    let mut outside: Vec<_> = request.denied.outside.iter().map(PathBuf::from).collect();
    for pattern in settings::denied_files(env) {
        match pattern.strip_prefix("~/") {
            Some(rest) => outside.push(env.home(rest)),
            None if pattern.starts_with('/') => outside.push(pattern.into()),
            None => in_project.push(format!("/{pattern}")),
        }
    }
    let mut found = BTreeSet::new();
    for root in request.roots() {
        found.extend(in_project.iter().flat_map(|it| matches(root, it)));
    }
    for pattern in &outside {
        found.extend(matches(Path::new("/"), &pattern.to_string_lossy()));
    }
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

/// What the user's own permission profile denies outside the project. We hide it in Codex's place.
pub fn by_its_settings(env: &Env) -> Vec<PathBuf> {
    let patterns = settings::denied_files(env).into_iter();
    let outside = patterns.filter(|it| it.starts_with(['/', '~']));
    let absolute = granted(&outside.collect::<Vec<_>>(), Path::new("/"), env).into_iter();
    absolute
        .flat_map(|it| matches(Path::new("/"), &it.to_string_lossy()))
        .collect()
}
