//! Finds the files on disk that a deny rule matches.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::text::pattern;
use crate::workspace::Patterns;

pub(super) const BUILD_FOLDERS: &[&str] = &[
    ".git",
    ".next",
    ".venv",
    "__pycache__",
    "build",
    "coverage",
    "dist",
    "node_modules",
    "target",
    "vendor",
    "venv",
];
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Returns the paths below `root` that a `.gitignore` pattern matches, with links resolved.
pub fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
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
        // A search of the whole disk could take hours.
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
