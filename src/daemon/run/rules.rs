//! The instructions and deny rules that a job's calls go by.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::worker::Worker;
use crate::agent::rules::{self, Rules, Wanted};
use crate::engine::CommitId;
use crate::store::files;
use crate::workspace::standing_files::StandingFiles;

/// What git ignores is in no commit, so the rules are kept from before alpha's first call.
#[derive(Serialize, Deserialize)]
struct Kept {
    as_of: CommitId,
    wanted: Wanted,
    rules: Rules,
}

pub fn in_force(worker: &Worker) -> Result<Rules> {
    let (context, wanted) = (&worker.context, &worker.wanted_rules);
    let root = context.dir.project.root();
    let Some(as_of) = &worker.rules_as_of else {
        let files = StandingFiles::on_disk(root);
        return Ok(Rules::read(&files, root, wanted, &context.env));
    };
    if let Some(kept) = files::read_json::<Kept>(&context.job.rules())
        && kept.as_of == *as_of
        && kept.wanted == *wanted
    {
        return Ok(kept.rules);
    }
    let checkout = worker.checkout()?;
    let root = checkout.root();
    let files = StandingFiles::at(worker.repo()?, as_of, checkout)?;
    let kept = Kept {
        as_of: as_of.clone(),
        wanted: wanted.clone(),
        rules: Rules::read(&files, &root, wanted, &context.env),
    };
    // A file that could not be read because the op was ended must not be kept as missing.
    anyhow::ensure!(!worker.interrupt.is_raised(), "it was ended");
    files::write_json(&context.job.rules(), &kept)?;
    Ok(kept.rules)
}

/// The patterns for files that reviewers get by name alone.
pub fn only_named(worker: &Worker, rules: &Rules) -> Vec<String> {
    [&worker.project.exclude[..], &rules.denied.files].concat()
}

/// `commit`, with every file that a CLI takes instructions from as the base has it. Also the names
/// of those that differed.
pub fn restored_in(worker: &Worker, commit: &CommitId) -> Result<(CommitId, Vec<String>)> {
    let repo = worker.repo()?;
    let base = worker.rules_as_of.as_ref().unwrap_or(commit);
    let mut undone = repo.entries(commit, base)?;
    undone.retain(|entry| rules::is_loaded_by_a_cli(&entry.path));
    if undone.is_empty() {
        return Ok((commit.clone(), vec![]));
    }
    let message = "Put back the base's instructions for agents";
    let restored = repo.overlay(commit, &undone, &[commit], message)?;
    Ok((restored, undone.iter().map(|entry| entry.name()).collect()))
}
