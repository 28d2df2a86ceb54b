//! `merge-back`: merges a job's change into the checkout, when the job itself could not.

use anyhow::{Context, Result};

use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::{checkpoints, client};
use crate::daemon::protocol::JobCommand;
use crate::daemon::ref_prefix;
use crate::engine::{CommitId, Stage};
use crate::store::{FocusDir, log};
use crate::workspace::CheckpointPolicy;
use crate::workspace::merge_back::{self, agents_files, loose_files};

/// What `merge-back` did.
pub struct MergedByHand {
    /// A commit of the files as they were before the merge. Restoring it undoes the merge.
    pub before: CommitId,
    /// The files in which conflicts are marked.
    pub conflicts: Vec<String>,
}

pub fn run(session: &Session, dir: &FocusDir) -> Result<MergedByHand> {
    session.refuse_agents("merge a change")?;
    let focus = log::load_job(dir)?;
    focus.require_not_dropped()?;
    let change = focus.change_to_merge().with_context(|| {
        format!(
            "{} has no change that waits to be merged; `paircode diff --focus {}` shows what it has",
            dir.name, dir.number()
        )
    })?;
    focus.require_ended()?;
    let Checkout { home, repo, .. } = &Checkout::open(session, &dir.project)?;
    let repo = &repo.clone().keeping(CheckpointPolicy {
        include: focus.settings().project.include.clone(),
        ..CheckpointPolicy::default()
    });
    let (root, refs) = (dir.project.root(), ref_prefix(focus.brief()));
    agents_files::add(repo, &home.project(root), &change.from, &change.to)?;
    let keep_as = checkpoints::name_for_undo(&focus);
    let (before, conflicts) = merge_back::force(repo, &change.from, &change.to, &keep_as)?;
    let build = focus.stages().iter().rfind(|stage| stage.has_copy());
    let loose = build.map(Stage::loose_files).unwrap_or_default();
    let left = home.left_by(root, &refs);
    agents_files::add_loose(repo, &home.project(root), &left, &loose)?;
    loose_files::copy_missing(&left, &repo.top, &loose)?;
    client::tell(session, dir, JobCommand::Applied)?;
    Ok(MergedByHand { before, conflicts })
}
