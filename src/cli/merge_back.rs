//! `merge-back`: brings into the checkout a change that its job could not bring there.

use anyhow::{Context, Result};

use super::caller::refuse_agents;
use super::checkout::Checkout;
use super::exit::ERROR;
use super::{chosen, client, restore};
use crate::daemon::protocol::Command;
use crate::daemon::ref_prefix;
use crate::engine::Stage;
use crate::store::FocusDir;
use crate::text;
use crate::workspace::Keeping;
use crate::workspace::merge_back::{self, agents_files, loose_files};

pub fn run(dir: &FocusDir) -> Result<u8> {
    refuse_agents("merge a change")?;
    let focus = chosen::load(dir)?;
    let change = focus.change_to_merge().with_context(|| {
        format!(
            "{} has no change that waits to be merged; `paircode diff` shows what it has",
            dir.name
        )
    })?;
    focus.require_rest()?;
    let Checkout { home, repo, .. } = &Checkout::open(&dir.project)?;
    let repo = &repo.clone().keeping(Keeping {
        include: focus.settings.project.include.clone(),
        ..Keeping::default()
    });
    let (root, refs) = (dir.project.root(), ref_prefix(&focus.brief));
    agents_files::add(repo, &home.project(root), &change.from, &change.to)?;
    let keep_as = restore::name_for_undo(&focus);
    let (before, conflicts) = merge_back::force(repo, &change.from, &change.to, &keep_as)?;
    let build = focus.stages.iter().rfind(|stage| stage.has_copy());
    let loose = build.map(Stage::loose_files).unwrap_or_default();
    let left = home.left_by(root, &refs);
    agents_files::add_loose(repo, &home.project(root), &left, &loose)?;
    loose_files::copy_missing(&left, &repo.top, &loose)?;
    client::tell(dir, Command::Applied)?;
    say!(
        "the change is in your files; `paircode restore {} --focus {}` undoes this",
        before.short(),
        dir.number()
    );
    if conflicts.is_empty() {
        return Ok(0);
    }
    note!(
        "resolve the conflicts in {}; the first side of each is yours",
        text::line(&conflicts.join(", "), 600)
    );
    Ok(ERROR)
}
