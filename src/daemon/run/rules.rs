//! The instructions and deny rules that apply to a job's calls.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::worker::Worker;
use crate::agent::rules::{RuleSettings, Rules};
use crate::engine::{CommitId, IgnoredSource};
use crate::store::files;
use crate::workspace::change::Change;
use crate::workspace::file_change::FileChange;
use crate::workspace::standing_files::{StandingFiles, Untracked};
use crate::workspace::{ChangedFile, Patterns};

/// The most withheld files to list. More would not fit in a report.
const MOST_WITHHELD: usize = 20;

/// The rules, as saved before alpha first writes. They must be saved, since files that git ignores
/// are in no commit.
#[derive(Serialize, Deserialize)]
struct SavedRules {
    settings: RuleSettings,
    rules: Rules,
}

pub fn in_force(worker: &Worker) -> Result<Rules> {
    let (context, settings) = (&worker.context, &worker.rule_settings);
    let Some(as_of) = &worker.rules_as_of else {
        let root = context.dir.project.root();
        return Ok(Rules::on_disk(root, settings, &context.env));
    };
    if let Some(saved) = files::read_json::<SavedRules>(&context.job.rules())
        && saved.settings == *settings
    {
        return Ok(saved.rules);
    }
    let checkout = worker.checkout()?;
    let root = checkout.root();
    let untracked = match context.worktree {
        Some(_) => Untracked::NotInTheCommit,
        None => Untracked::InTheCommit,
    };
    let files = StandingFiles::at(checkout, as_of, untracked)?;
    let saved = SavedRules {
        settings: settings.clone(),
        rules: Rules::read(&files, &root, settings, &context.env),
    };
    // A file that could not be read because the op was ended must not be saved as missing.
    ensure!(!worker.interrupt.is_raised(), "it was ended");
    files::write_json(&context.job.rules(), &saved)?;
    Ok(saved.rules)
}

/// Returns the patterns of the files that are named to reviewers, but not shown.
pub fn only_named(worker: &Worker, rules: &Rules) -> Vec<String> {
    [&worker.project.exclude[..], &rules.denied.files].concat()
}

/// The parts of a change that need a review, and that a deny rule keeps from the reviewers.
pub fn withheld(
    worker: &Worker,
    rules: &Rules,
    change: &Change,
    ignored: &[IgnoredSource],
) -> Result<Vec<String>> {
    let prefix = &worker.checkout()?.prefix;
    let denied = rules.denied.patterns(prefix);
    let excluded = Patterns::new(prefix, &worker.project.exclude);
    let needs_reading = |file: &&FileChange| !file.deleted() && !file.is_a_lock_file();
    let changed = change
        .files
        .iter()
        .filter(needs_reading)
        .map(|file| &file.path);
    let paths = changed.chain(ignored.iter().map(|source| &source.path));
    let is_withheld = |path: &&String| {
        denied.match_file(Path::new(path)) && !excluded.match_file(Path::new(path))
    };
    let said = |path| {
        format!("{path}, which a deny rule covers (list it under `exclude` if it needs no review)")
    };
    Ok(paths
        .filter(is_withheld)
        .take(MOST_WITHHELD)
        .map(said)
        .collect())
}

/// Returns `commit` with every CLI instruction file reset to the base's version, and the names of
/// the files that were reset.
pub fn restored_in(
    worker: &Worker,
    rules: &Rules,
    commit: &CommitId,
) -> Result<(CommitId, Vec<String>)> {
    let repo = worker.checkout()?;
    let base = worker.rules_as_of.as_ref().unwrap_or(commit);
    let mut undone = repo.entries(commit, base)?;
    let links = links_of_a_stranger(worker, base, commit)?;
    undone.retain(|entry| {
        rules.is_loaded_by_a_cli(&entry.path, &entry.new)
            || worker.is_of_a_stranger && could_configure_a_cli(&entry.path)
            || links.contains(&entry.path)
    });
    if undone.is_empty() {
        return Ok((commit.clone(), vec![]));
    }
    let message = "Put back the base's instructions for agents";
    let restored = repo.overlay(commit, &undone, &[commit], message)?;
    Ok((restored, undone.iter().map(|entry| entry.name()).collect()))
}

/// Returns whether a CLI might read this file as its settings. Such a file can name a command to
/// start, or a server to send the key to.
fn could_configure_a_cli(path: &Path) -> bool {
    let mut names = path.iter().map(|name| name.to_string_lossy());
    names.any(|name| name.starts_with('.') || name.starts_with("opencode.json"))
}

/// Returns the symbolic links that a stranger's change adds or alters. One could lead a reviewer to
/// the user's own files.
fn links_of_a_stranger(
    worker: &Worker,
    base: &CommitId,
    commit: &CommitId,
) -> Result<BTreeSet<PathBuf>> {
    if !worker.is_of_a_stranger {
        return Ok(BTreeSet::new());
    }
    let entries = worker.checkout()?.entries(base, commit)?.into_iter();
    Ok(entries
        .filter(ChangedFile::is_link)
        .map(|entry| entry.path)
        .collect())
}
