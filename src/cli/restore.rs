//! `restore`: puts the working tree back to a checkpoint, and keeps what was there.

use anyhow::{Context, Result, ensure};

use super::caller::refuse_agents;
use super::checkout::Checkout;
use super::chosen;
use super::diff::{built, iteration};
use super::status;
use crate::daemon::ref_prefix;
use crate::engine::{Focus, State, VersionId};
use crate::store::FocusDir;
use crate::text;
use crate::workspace::copy::worktree;
use crate::workspace::merge_back::agents_files;
use crate::workspace::merge_back::step_back::StepBack;
use crate::workspace::restore::restore;
use crate::workspace::{JobCopy, Keeping};

pub fn run(dir: &FocusDir, wanted: &str) -> Result<()> {
    refuse_agents("restore a checkpoint")?;
    let focus = chosen::load(dir)?;
    let shares_tree = |name: &str| {
        name == dir.name
            || focus.brief.worktree.is_none()
                && dir
                    .project
                    .focus(name)
                    .and_then(|other| chosen::load(&other))
                    .is_ok_and(|other| other.needs_tree())
    };
    let busy = status::gather(std::slice::from_ref(&dir.project))
        .into_iter()
        .find(|entry| {
            entry.summary.state.is_live()
                && entry.summary.state != State::Queued
                && shares_tree(&entry.summary.name)
        });
    ensure!(
        busy.is_none(),
        "a job is at work on this tree; run `paircode stop --focus {}` first",
        busy.map(|entry| entry.summary.name).unwrap_or_default()
    );
    let (base, stage) = built(&focus)?;
    let checkout = Checkout::open(&dir.project)?;
    let copy = checkout.copy_of(&focus)?;
    let in_checkout = checkout.repo.clone().keeping(Keeping::of(&focus));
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
                "\"{wanted}\" is no checkpoint; use `base` or a number from 1 to {}",
                stage.versions.len()
            )
        })?,
    };
    let mut replaced = vec![];
    if let Some(copy) = &copy {
        checkout.blank_unkept_secrets(&focus, copy)?;
    } else {
        let state = checkout.home.project(dir.project.root());
        agents_files::add(repo, &state, &base.commit, &target)?;
        if focus.has_checkpoint(&target) {
            let step = StepBack::new(repo, &focus.spans_of_checkpoints())?;
            if by_base_or_number.is_none() {
                target = step.exactly_to(&target)?;
            } else {
                let stepped = step.keeping_edits(&target, &focus.checkpoints_likeliest_first())?;
                (target, replaced) = (stepped.commit, stepped.replaced);
            }
        }
    }
    let before = restore(repo, &target, &name_for_undo(&focus))?;
    if let Some(tree) = &focus.brief.worktree {
        worktree::advance(&checkout.repo, tree, &target)?;
    }
    let tree = if focus.is_plain() && copy.is_some() {
        "the job's copy"
    } else {
        "the tree"
    };
    say!(
        "{tree} is at {wanted}; `paircode restore {}` undoes this",
        before.short()
    );
    if !replaced.is_empty() {
        note!(
            "your edits in {} conflicted with that, and were replaced; the undo brings them back",
            text::line(&replaced.join(", "), 600)
        );
    }
    Ok(())
}

/// The ref that keeps the files as they are before they are changed.
pub fn name_for_undo(focus: &Focus) -> String {
    let now = chrono::Utc::now().format("%Y%m%d-%H%M%S-%3f");
    format!("{}/before-restore-{now}", ref_prefix(&focus.brief))
}
