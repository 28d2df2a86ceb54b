//! Brings into a copy the files that no checkpoint holds and that `copy` or `.worktreeinclude`
//! names.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::dependencies::lend_file;
use super::venv;
use crate::store::files;
use crate::workspace::patterns::Patterns;
use crate::workspace::repo::Repo;
use crate::workspace::snapshot;
use crate::workspace::source_files::is_installed;

/// The prefix of an entry that names a folder beside the checkout instead of a pattern.
pub(super) const BESIDE: &str = "../";

/// What to do with a file that the copy already has.
#[derive(Clone, Copy, PartialEq)]
pub enum IfExisting {
    Refresh,
    /// Leave the file alone, since alpha works in the copy and may have edited it.
    Keep,
}

/// Returns the text of `.worktreeinclude`, which is empty if there is no such file.
pub fn listed(checkout: &Repo) -> Result<String> {
    let file = checkout.top.join(".worktreeinclude");
    Ok(files::read_text(&file, files::SETTINGS_LIMIT)?.unwrap_or_default())
}

pub fn bring(checkout: &Repo, copy: &Repo, named: &[String], existing: IfExisting) -> Result<()> {
    for name in named.iter().filter_map(|it| it.strip_prefix(BESIDE)) {
        link_beside(checkout, copy, name)?;
    }
    let patterns = [
        Patterns::new(&checkout.prefix, named),
        Patterns::new(Path::new(""), listed(checkout)?.lines()),
    ];
    if patterns.iter().all(Patterns::is_empty) {
        return Ok(());
    }
    let mut brought: Vec<PathBuf> = vec![];
    for entry in snapshot::outside_the_index(checkout)? {
        let is_named_whole = patterns.iter().any(|it| it.match_folder(&entry));
        let full = checkout.top.join(&entry);
        // A plain copy of installed dependencies would lead back to the checkout's code.
        let is_lent = venv::is_venv(&full) || entry.ends_with("node_modules");
        // A pattern such as `.env` is not meant to match inside a tool's cache.
        if is_lent || !is_named_whole && is_installed(&full) {
            continue;
        }
        let is_named = |path: &PathBuf| patterns.iter().any(|it| it.match_file(path));
        let inside: Vec<_> = files::below(&checkout.top, &entry)
            .filter(is_named)
            .collect();
        for path in &inside {
            bring_one(checkout, copy, path, existing)?;
        }
        if is_named_whole && !inside.is_empty() {
            brought.push(entry);
        } else {
            brought.extend(inside);
        }
    }
    copy.ignore_also(&brought)
}

/// Links a folder beside the checkout to the same place beside the copy, so that a path such as
/// `../shared` works from both.
fn link_beside(checkout: &Repo, copy: &Repo, name: &str) -> Result<()> {
    let beside = |top: &Path| files::beside_inside(top.parent().unwrap_or(top), name);
    let link = beside(&copy.top)?;
    if link.symlink_metadata().is_err() {
        files::link(&beside(&checkout.top)?, &link)?;
    }
    Ok(())
}

fn bring_one(checkout: &Repo, copy: &Repo, path: &Path, existing: IfExisting) -> Result<()> {
    let source = checkout.top.join(path);
    // The copy may have a link where the checkout has a folder.
    let Ok(target) = files::beside_inside(&copy.top, path) else {
        return Ok(());
    };
    let stamp = |path: &Path| {
        let meta = path.symlink_metadata().ok()?;
        Some((meta.len(), meta.modified().ok()?))
    };
    match stamp(&target) {
        Some(_) if existing == IfExisting::Keep => Ok(()),
        there if there == stamp(&source) => Ok(()),
        _ => lend_file(checkout, copy, &source, &target),
    }
}
