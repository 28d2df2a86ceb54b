//! The paths that Codex's sandbox is to hide. They are looked for here, since its own patterns
//! match no folder, pass over a link, and reach into installed dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ignore::WalkBuilder;

use super::settings;
use crate::agent::launch::Request;
use crate::agent::rules::BUILD_FOLDERS;
use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::Patterns;

/// So many fit in one argument.
const MOST_PATHS: usize = 600;
const WILDCARDS: [char; 3] = ['*', '?', '['];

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

/// What a pattern as in `.gitignore` matches below `root`, with its links resolved.
fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern
        .strip_suffix("/**")
        .map_or(pattern.into(), |folder| {
            format!("/{}", folder.trim_start_matches('/'))
        });
    let pattern = pattern.trim_end_matches('/');
    let anchored = if pattern.contains('/') { "" } else { "**/" };
    let pattern = format!("{anchored}{}", pattern.trim_start_matches('/'));
    let parts: Vec<_> = pattern.split('/').collect();
    let literal = parts.iter().take_while(|it| !it.contains(WILDCARDS));
    let (literal, rest) = parts.split_at(literal.count());
    let start = root.join(literal.join("/"));
    let found = match rest {
        [] => vec![start],
        // It could take all night to search the disk.
        _ if rest.contains(&"**") && root.parent().is_none() => vec![],
        _ => search(&start, rest),
    };
    found
        .iter()
        .filter_map(|it| it.canonicalize().ok())
        .collect()
}

fn search(start: &Path, parts: &[&str]) -> Vec<PathBuf> {
    let pattern = Patterns::new(start, [format!("/{}", parts.join("/"))]);
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(false);
    walk.max_depth((!parts.contains(&"**")).then_some(parts.len()));
    walk.filter_entry(|entry| !BUILD_FOLDERS.iter().any(|name| entry.file_name() == *name));
    let paths = walk
        .build()
        .flatten()
        .skip(1)
        .map(|entry| entry.into_path());
    // Git fails on a tracked file that it cannot read, and these hold no secret.
    let is_a_sample = |path: &Path| {
        pattern!(r"\.env\.(example|sample|template)$").is_match(&path.to_string_lossy())
    };
    paths
        .filter(|path| pattern.match_file(path) && !is_a_sample(path))
        .collect()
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
