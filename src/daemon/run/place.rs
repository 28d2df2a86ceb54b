//! Prepares the place where a check runs.

use anyhow::Result;

use super::shell::CommandSite;
use super::worker::Worker;
use super::{copy_in, ready, rules, site};
use crate::agent::credentials::SecretsFor;
use crate::engine::{
    CheckPlace, CheckSpec, CommitId, CopySpec, FileOverlay, NamedCommand, OfferedFile, OverlayFiles,
};
use crate::store::env::Env;
use crate::store::sandboxes;
use crate::workspace::ChangedFile;
use crate::workspace::copy::stamp::SetUpFailure;
use crate::workspace::test_files::{self, is_test, of_base};

/// Where a check will run, or why it will not.
pub enum PreparedPlace {
    /// The check runs at this site. The failure of the copy's set-up is included, if there was one.
    At(CommandSite, Option<SetUpFailure>),
    /// Nothing is run, for this reason.
    Nowhere(String),
}

pub fn prepare(worker: &Worker, spec: &CheckSpec) -> Result<PreparedPlace> {
    let (copy, set_up) = match &spec.place {
        CheckPlace::Nowhere(why) => return Ok(PreparedPlace::Nowhere(why.clone())),
        CheckPlace::Checkout => return in_the_checkout(worker),
        CheckPlace::Copy(copy) => return copy_with_tree(worker, copy, spec),
        CheckPlace::JobsCopy(set_up) => (worker.jobs_copy()?, set_up),
        CheckPlace::CopyOfCheckout(set_up) => (copy_in::from_the_checkout(worker)?.0, set_up),
    };
    let failure = ready::jobs_copy(worker, &copy, set_up)?;
    Ok(PreparedPlace::At(
        site::in_copy(worker, copy.repo(), &spec.rights)?,
        failure,
    ))
}

fn in_the_checkout(worker: &Worker) -> Result<PreparedPlace> {
    let mut agents_files = worker.agents_files_in_checkout()?;
    agents_files.extend(worker.agents_loose_files_in_checkout()?);
    if !agents_files.is_empty() {
        let why = "it holds an agent's change, which you have not committed";
        return Ok(PreparedPlace::Nowhere(why.into()));
    }
    let site = CommandSite {
        cwd: worker.context.dir.project.root().into(),
        bounds: None,
    };
    Ok(PreparedPlace::At(site, None))
}

/// The environment and the command line for a command that runs there.
pub fn command_for(worker: &Worker, place: &CheckPlace, command: &str) -> Result<(Env, String)> {
    let copy = match place {
        CheckPlace::Copy(_) => worker.sandbox(sandboxes::PROOF)?.repo().clone(),
        CheckPlace::JobsCopy(_) | CheckPlace::CopyOfCheckout(_) => {
            worker.jobs_copy()?.repo().clone()
        }
        CheckPlace::Checkout | CheckPlace::Nowhere(_) => {
            let context = &worker.context;
            return Ok((context.env_in(context.dir.project.root()), command.into()));
        }
    };
    Ok((
        worker.env_of_command(&copy, SecretsFor::Tests)?,
        worker.relocated(command, &copy)?,
    ))
}

fn copy_with_tree(worker: &Worker, spec: &CopySpec, check: &CheckSpec) -> Result<PreparedPlace> {
    let command = &NamedCommand::joined(&check.commands);
    let plain = match &spec.commit {
        Some(commit) => commit.clone(),
        None => worker.project_now()?,
    };
    let mut commit = plain.clone();
    for overlay in &spec.overlays {
        match laid_over(worker, overlay, &commit, command)? {
            Some(both) => commit = both,
            None if overlay.files == OverlayFiles::Tests => {
                return Ok(PreparedPlace::Nowhere(
                    "there are no test files to try".into(),
                ));
            }
            None => {}
        }
    }
    let withheld = worker.withheld(&rules::in_force(worker)?);
    let sandbox = worker.sandbox(sandboxes::PROOF)?.withholding(withheld);
    let refresh = || sandbox.refresh(&commit, &[]);
    let failure = ready::sandbox(worker, &sandbox, &spec.set_up, &plain, refresh)?;
    Ok(PreparedPlace::At(
        site::in_copy(worker, sandbox.repo(), &check.rights)?,
        failure,
    ))
}

/// Returns a commit of `onto` with the overlay's files in it, or `None` if there are no such files.
pub fn laid_over(
    worker: &Worker,
    overlay: &FileOverlay,
    onto: &CommitId,
    command: &str,
) -> Result<Option<CommitId>> {
    let entries = files_to_lay(worker, overlay, onto, command)?;
    if entries.is_empty() {
        return Ok(None);
    }
    let message = "Try one side's tests on the other's code";
    Ok(Some(worker.checkout()?.overlay(
        onto,
        &entries,
        &[onto],
        message,
    )?))
}

fn files_to_lay(
    worker: &Worker,
    overlay: &FileOverlay,
    onto: &CommitId,
    command: &str,
) -> Result<Vec<ChangedFile>> {
    let repo = worker.checkout()?;
    if let OverlayFiles::OfTheBase(test_files) = &overlay.files {
        return of_base::files_to_lay(repo, &overlay.span, command, test_files);
    }
    if overlay.files == OverlayFiles::LintSettingsOfTheBase {
        return of_base::lint_settings_to_lay(repo, &overlay.span);
    }
    let other_sides = repo.entries(&overlay.span.from, onto)?;
    let drafted = match &overlay.files {
        OverlayFiles::PeersOwn { draft: Some(draft) }
        | OverlayFiles::ForRepro {
            draft: Some(draft), ..
        } => repo.entries(&draft.from, &draft.to)?,
        _ => vec![],
    };
    let mut written = repo.entries(&overlay.span.from, &overlay.span.to)?;
    if let OverlayFiles::ForRepro { .. } = overlay.files {
        for entry in &drafted {
            if written.iter().all(|later| later.path != entry.path) {
                written.push(entry.clone());
            }
        }
    }
    let mut entries = vec![];
    for entry in written {
        let path = entry.path.strip_prefix(&repo.prefix).unwrap_or(&entry.path);
        let path = path.to_string_lossy();
        let offered = OfferedFile {
            path: &path,
            is_test: is_test(&path),
            is_new: entry.added(),
            in_draft: drafted.iter().any(|it| it.path == entry.path),
            in_both: other_sides.iter().any(|theirs| theirs.path == entry.path),
        };
        if !entry.deleted() && overlay.files.takes(&offered, command) {
            entries.push(entry);
        } else if overlay.files == OverlayFiles::Tests && !offered.in_both {
            entries.extend(test_files::old_code_with_new_tests(repo, &entry)?);
        }
    }
    Ok(entries)
}
