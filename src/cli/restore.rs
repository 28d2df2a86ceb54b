//! `restore`: puts the working tree back to a checkpoint, and keeps what was there.

use anyhow::{Context, Result, ensure};

use super::caller::refuse_agents;
use super::chosen;
use super::diff::{built, iteration, repo};
use super::status;
use crate::daemon::ref_prefix;
use crate::engine::{State, VersionId};
use crate::store::FocusDir;
use crate::workspace::copy::worktree;
use crate::workspace::restore::restore;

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
    let (repo, _scratch) = repo(dir, &focus)?;
    ensure!(
        focus
            .brief
            .worktree
            .as_ref()
            .is_none_or(|tree| tree.path.is_dir()),
        "this focus's worktree is gone; its checkpoints are the commits of its branch"
    );
    let target = match wanted.trim_start_matches("iter-").parse() {
        _ if wanted == "base" => base.commit.clone(),
        Ok(number) if wanted.len() < 12 => iteration(stage, VersionId(number))?.commit.clone(),
        _ => repo.resolve(wanted).with_context(|| {
            format!(
                "\"{wanted}\" is no checkpoint; use `base` or a number from 1 to {}",
                stage.versions.len()
            )
        })?,
    };
    let keep_as = format!(
        "{}/before-restore-{}",
        ref_prefix(&focus.brief),
        chrono::Utc::now().format("%Y%m%d-%H%M%S-%3f")
    );
    let before = restore(&repo, &target, &keep_as)?;
    if let Some(tree) = &focus.brief.worktree {
        worktree::advance(&repo, tree, &target)?;
    }
    say!(
        "the tree is at {wanted}; `paircode restore {}` undoes this",
        before.short()
    );
    Ok(())
}
