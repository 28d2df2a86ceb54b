//! `restore`: puts the working tree back to a checkpoint, and keeps what was there.

use anyhow::{Context, Result, bail, ensure};

use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::checkpoints::{built, is_undo_of, iteration, name_for_undo};
use super::status;
use crate::engine::{CommitId, Focus, FocusName, State, VersionId};
use crate::report::status::Summary;
use crate::store::{FocusDir, log};
use crate::workspace::copy::worktree;
use crate::workspace::merge_back::agents_files;
use crate::workspace::merge_back::step_back::StepBack;
use crate::workspace::restore::restore;
use crate::workspace::{CheckpointPolicy, JobCopy};

/// Where the files were restored.
pub enum RestoredIn {
    Checkout,
    Worktree,
    /// The copy of a plain job that has not merged its change back.
    JobsCopy,
}

/// What `restore` did.
pub struct Restored {
    pub place: RestoredIn,
    /// A commit of the files as they were before. Restoring it undoes this restore.
    pub before: CommitId,
    /// Files in which the user's edits were replaced.
    pub replaced: Vec<String>,
}

/// Restores the checkpoint `wanted`, which is `base`, an iteration's number, or a commit.
pub fn run(session: &Session, dir: &FocusDir, wanted: &str) -> Result<Restored> {
    session.refuse_agents("restore a checkpoint")?;
    let focus = log::load_job(dir)?;
    require_idle_tree(session, dir, &focus)?;
    let (base, stage) = built(&focus)?;
    let checkout = Checkout::open(session, &dir.project)?;
    checkout.refill_worktree(&focus)?;
    let copy = checkout.copy_of(&focus)?;
    let in_checkout = checkout.repo.clone().keeping(CheckpointPolicy::of(&focus));
    let repo = copy.as_ref().map_or(&in_checkout, JobCopy::repo);
    ensure!(
        focus.is_plain() || copy.is_some(),
        "this focus's worktree is gone; its checkpoints are the commits of its branch"
    );
    let by_base_or_number = match wanted.trim_start_matches("iter-").parse() {
        _ if wanted == "base" => Some(base),
        Ok(number) if wanted.len() < 12 => Some(iteration(stage, VersionId(number))?),
        _ => None,
    };
    let mut target = match by_base_or_number {
        Some(checkpoint) => checkpoint.commit.clone(),
        None => repo.resolve(wanted).with_context(|| {
            format!(
                "\"{wanted}\" is not a checkpoint; use `base` or a number from 1 to {}",
                stage.versions().len()
            )
        })?,
    };
    if by_base_or_number.is_none() {
        refuse_undo_of_another_job(&checkout, dir, &target, wanted)?;
    }
    let mut replaced = vec![];
    if let Some(copy) = &copy {
        checkout.blank_unkept_secrets(&focus, copy)?;
    } else {
        let state = checkout.home.project(dir.project.root());
        agents_files::add(repo, &state, &base.commit, &target)?;
        if focus.has_checkpoint(&target) {
            let step = StepBack::new(repo, &focus.spans_of_checkpoints())?;
            let checkpoints = focus.checkpoints_likeliest_first();
            let stepped = match by_base_or_number {
                Some(_) => step.keeping_edits(&target, &checkpoints)?,
                None => step.exactly_to(&target, &checkpoints)?,
            };
            (target, replaced) = (stepped.commit, stepped.replaced);
        }
    }
    let before = restore(repo, &target, &name_for_undo(&focus))?;
    if let Some(tree) = &focus.brief().worktree {
        worktree::advance(&checkout.repo, tree, &target)?;
    }
    let place = match copy {
        None => RestoredIn::Checkout,
        Some(_) if focus.is_plain() => RestoredIn::JobsCopy,
        Some(_) => RestoredIn::Worktree,
    };
    Ok(Restored {
        place,
        before,
        replaced,
    })
}

/// An undo holds the files of one job's tree, so it would overwrite all of another's.
fn refuse_undo_of_another_job(
    checkout: &Checkout,
    dir: &FocusDir,
    target: &CommitId,
    wanted: &str,
) -> Result<()> {
    let refs = checkout.repo.kept_at(target)?;
    let owners: Vec<_> = log::load_all(&dir.project)
        .filter(|(_, focus)| refs.iter().any(|name| is_undo_of(focus, name)))
        .map(|(owner, _)| owner)
        .collect();
    let is_ours = owners.iter().any(|owner| owner.name == dir.name);
    if let Some(owner) = owners.first().filter(|_| !is_ours) {
        bail!(
            "{wanted} holds the files of {}; run `paircode restore {wanted} --focus {}`",
            owner.name,
            owner.number()
        );
    }
    Ok(())
}

fn require_idle_tree(session: &Session, dir: &FocusDir, focus: &Focus) -> Result<()> {
    let needs_the_checkout = |name: &FocusName| {
        let other = dir
            .project
            .folder_of(name)
            .and_then(|it| log::load_job(&it));
        other.is_ok_and(|other| other.needs_checkout())
    };
    for job in status::run(session, false)? {
        let Summary { name, state, .. } = job.summary;
        if !state.is_live() || state == State::Queued {
            continue;
        }
        let shares_the_tree = name == dir.name || focus.is_plain() && needs_the_checkout(&name);
        ensure!(
            !shares_the_tree,
            "a job is at work on this tree; run `paircode stop --focus {name}` first"
        );
    }
    Ok(())
}
