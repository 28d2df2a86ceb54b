//! Gets ready the place where a check runs.

use std::path::PathBuf;

use anyhow::Result;

use super::ready;
use super::shell::Site;
use super::worker::Worker;
use crate::agent;
use crate::call::confine;
use crate::engine::{
    Borrow, Borrowed, CheckPlace, CheckSpec, CommitId, CopySpec, NamedCommand, OfferedFile, Rights,
};
use crate::store::env::{Env, secret_name};
use crate::store::sandboxes;
use crate::workspace::copy::stamp::SetUpFailure;
use crate::workspace::test_files::{self, is_test};
use crate::workspace::{Entry, Repo, Sandbox};

pub enum Place {
    /// The copy's set-up may have failed.
    At(Site, Option<SetUpFailure>),
    /// Nothing is run, for this reason.
    Nowhere(String),
}

pub fn prepare(worker: &Worker, spec: &CheckSpec) -> Result<Place> {
    let context = &worker.context;
    let unconfined = |cwd: PathBuf| Site {
        cwd,
        writable: None,
    };
    Ok(match &spec.place {
        CheckPlace::Nowhere(why) => Place::Nowhere(why.clone()),
        CheckPlace::Checkout => Place::At(unconfined(context.dir.project.root().into()), None),
        CheckPlace::Workdir { tree } if context.has_worktree() => {
            let failure = ready::worktree(worker, tree.as_ref())?;
            let site = Site {
                cwd: context.workdir.clone(),
                writable: worker.bounds_for_strangers(&worker.repo()?.top),
            };
            Place::At(site, failure)
        }
        CheckPlace::Workdir { .. } => Place::At(unconfined(context.workdir.clone()), None),
        CheckPlace::Copy(copy) => {
            copy_with_tree(worker, copy, &NamedCommand::joined(&spec.commands))?
        }
    })
}

/// The copy that a check runs in, if it runs in one.
pub fn copy_of(worker: &Worker, place: &CheckPlace) -> Result<Option<Repo>> {
    Ok(match place {
        CheckPlace::Copy(copy) => Some(sandbox_for(worker, &copy.rights)?.repo().clone()),
        CheckPlace::Workdir { .. } if worker.context.has_worktree() => Some(worker.repo()?.clone()),
        _ => None,
    })
}

pub fn environment(worker: &Worker, place: &CheckPlace, site: &Site) -> Result<Env> {
    let mut env = match copy_of(worker, place)? {
        Some(copy) => worker.env_in_copy(&copy)?,
        None => worker.context.env_in(&site.cwd),
    };
    let is_a_peers = matches!(place, CheckPlace::Copy(copy) if copy.rights != Rights::Users);
    if is_a_peers || worker.is_of_a_stranger {
        env.0.retain(|name, _| !secret_name(name));
    }
    Ok(env)
}

/// What runs with the user's rights has a copy of its own, where no peer's command has been.
fn sandbox_for(worker: &Worker, rights: &Rights) -> Result<Sandbox> {
    worker.sandbox(match rights {
        Rights::Users => sandboxes::USERS,
        Rights::UnconfinedPeers | Rights::ConfinedPeers { .. } => sandboxes::PROOF,
    })
}

fn copy_with_tree(worker: &Worker, spec: &CopySpec, command: &str) -> Result<Place> {
    let plain = match &spec.commit {
        Some(commit) => commit.clone(),
        None => worker.project_now()?,
    };
    let mut commit = plain.clone();
    if let Some(borrow) = &spec.borrow {
        match laid_over(worker, borrow, &plain, command)? {
            Some(both) => commit = both,
            None if borrow.files == Borrowed::Tests => {
                return Ok(Place::Nowhere("there are no test files to try".into()));
            }
            None => {}
        }
    }
    let sandbox = sandbox_for(worker, &spec.rights)?;
    let refresh = || sandbox.refresh(&commit, &[]);
    let failure = ready::sandbox(worker, &sandbox, &spec.set_up, &plain, refresh)?;
    let site = Site {
        cwd: sandbox.root(),
        writable: writable(worker, &sandbox, &spec.rights),
    };
    Ok(Place::At(site, failure))
}

/// `onto` with the borrowed files in it, if there are any.
pub fn laid_over(
    worker: &Worker,
    borrow: &Borrow,
    onto: &CommitId,
    command: &str,
) -> Result<Option<CommitId>> {
    let entries = borrowed(worker, borrow, onto, command)?;
    if entries.is_empty() {
        return Ok(None);
    }
    let message = "Try one side's tests on the other's code";
    Ok(Some(worker.repo()?.overlay(
        onto,
        &entries,
        &[onto],
        message,
    )?))
}

fn borrowed(
    worker: &Worker,
    borrow: &Borrow,
    onto: &CommitId,
    command: &str,
) -> Result<Vec<Entry>> {
    let repo = worker.repo()?;
    let other_sides = repo.entries(&borrow.span.from, onto)?;
    let drafted = match &borrow.files {
        Borrowed::PeersOwn { draft: Some(draft) }
        | Borrowed::ForRepro {
            draft: Some(draft), ..
        } => repo.entries(&draft.from, &draft.to)?,
        _ => vec![],
    };
    let mut written = repo.entries(&borrow.span.from, &borrow.span.to)?;
    if let Borrowed::ForRepro { .. } = borrow.files {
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
        if !entry.deleted() && borrow.files.takes(&offered, command) {
            entries.push(entry);
        } else if borrow.files == Borrowed::Tests && !offered.in_both {
            entries.extend(test_files::old_code_with_new_tests(repo, &entry)?);
        }
    }
    Ok(entries)
}

/// Where there is no confinement, the engine sends only the user's own command here.
fn writable(worker: &Worker, sandbox: &Sandbox, rights: &Rights) -> Option<Vec<PathBuf>> {
    let context = &worker.context;
    let Rights::ConfinedPeers { writable: granted } = rights else {
        return worker.bounds_for_strangers(sandbox.top());
    };
    let mut writable = vec![sandbox.top().into()];
    writable.extend(context.caches());
    writable.extend(agent::granted(
        granted,
        context.dir.project.root(),
        &context.env,
    ));
    confine::available(&context.env).then_some(writable)
}
