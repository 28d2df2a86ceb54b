//! Merges a job's change into the files of the user's checkout. Their index, HEAD and refs stay as
//! they are, and so do their own edits.

pub mod agents_files;
pub mod loose_files;
pub mod step_back;
pub mod swap;

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use self::swap::Swap;
use super::entry::ChangedFile;
use super::git::checked;
use super::merge::{self, Merged};
use super::repo::Repo;
use super::run_by_git::RunByGit;
use super::{checkpoint, restore};
use crate::engine::{CommitId, CommitRange, CopiedCheckout, Obstacle};
use crate::text;

/// How often a merge is tried, since the user may save a file just as it is merged.
const MOST_TRIES: usize = 5;
const MESSAGE: &str = "Merge a job's change into the checkout";

/// The outcome of merging a change into the checkout.
pub enum MergeAttempt {
    /// The change was written. Lists the files in which the checkout differs from the job's last
    /// version.
    Written(Vec<String>),
    Blocked(Obstacle),
}

/// Writes the whole change into the checkout, or writes nothing and says why. It is safe to repeat
/// after a crash.
pub fn merge(
    checkout: &Repo,
    from: &CopiedCheckout,
    to: &CommitId,
    swap: &Swap,
) -> Result<MergeAttempt> {
    swap.finish_earlier()?;
    let change = checkout.entries(&from.commit, to)?;
    if change.is_empty() {
        return Ok(MergeAttempt::Written(vec![]));
    }
    for _ in 0..MOST_TRIES {
        let (checkout, _index) = checkout.afresh()?;
        let now = checkpoint::take(&checkout, None, MESSAGE)?;
        let has_left_head = now.branch.is_none() && now.head != from.head;
        if now.branch != from.branch || has_left_head {
            return Ok(MergeAttempt::Blocked(Obstacle::OtherBranch));
        }
        let merged = three_way(&checkout, &from.commit, to, &now.commit)?;
        let mut steps = checkout.entries(&now.commit, &merged.commit)?;
        steps.retain(|step| !is_a_submodule(&checkout, step));
        if let Some(obstacle) = obstacle(&checkout, merged.conflicts, &steps) {
            return Ok(MergeAttempt::Blocked(obstacle));
        }
        let users_edits = checkout.entries(to, &merged.commit)?;
        stage(&checkout, &merged.commit, &steps, swap)?;
        let plan = swap.plan(&steps);
        // The plan records each file's current state, which must be the state that was merged.
        let later = checkpoint::take(&checkout, Some(&now), MESSAGE)?;
        let edited = paths(&checkout.entries(&now.commit, &later.commit)?);
        let is_current = later.branch == now.branch && edited.is_disjoint(&paths(&steps));
        if is_current && swap.carry_out(&plan)? {
            let edited_meanwhile = users_edits.iter().map(ChangedFile::name).collect();
            return Ok(MergeAttempt::Written(edited_meanwhile));
        }
    }
    bail!("the job's files kept being edited in your checkout during the merge")
}

/// Writes the change even if it conflicts, and marks the conflicts in their files. The earlier
/// files are saved under the ref `keep_as`. Returns that commit, and the files with conflicts.
pub fn force(
    checkout: &Repo,
    from: &CommitId,
    to: &CommitId,
    keep_as: &str,
) -> Result<(CommitId, Vec<String>)> {
    let now = checkpoint::take(checkout, None, MESSAGE)?;
    let merged = three_way(checkout, from, to, &now.commit)?;
    let steps = checkout.entries(&now.commit, &merged.commit)?;
    let unsaved = in_the_way(checkout, &steps);
    ensure!(
        unsaved.is_empty(),
        "it would overwrite {}, which no commit has; move that away, and run this again",
        text::line(&unsaved.join(", "), 600)
    );
    Ok((
        restore::restore(checkout, &merged.commit, keep_as)?,
        merged.conflicts,
    ))
}

/// Writes these changes into the checkout, unless a file is in their way. Returns those files. The
/// earlier files are saved under the ref `keep_as`.
pub fn unless_in_conflict(
    checkout: &Repo,
    spans: &[CommitRange],
    keep_as: &str,
) -> Result<Vec<String>> {
    let now = checkpoint::take(checkout, None, MESSAGE)?.commit;
    let merged = merge::lay_on(checkout, spans, &now)?;
    let steps = checkout.entries(&now, &merged.commit)?;
    let conflicts = [merged.conflicts, in_the_way(checkout, &steps)].concat();
    if conflicts.is_empty() && !steps.is_empty() {
        restore::restore(checkout, &merged.commit, keep_as)?;
    }
    Ok(conflicts)
}

/// Merges the change from `from` to `to` into `onto`. Changes to different files are combined
/// without `git merge-tree`, so that this case works with an older git too.
fn three_way(repo: &Repo, from: &CommitId, to: &CommitId, onto: &CommitId) -> Result<Merged> {
    let change = repo.entries(from, to)?;
    let (jobs, users) = (paths(&change), paths(&repo.entries(from, onto)?));
    let overlaps = |some: &BTreeSet<PathBuf>, others: &BTreeSet<PathBuf>| {
        some.iter()
            .flat_map(|it| it.ancestors())
            .any(|it| others.contains(it))
    };
    if overlaps(&jobs, &users) || overlaps(&users, &jobs) {
        let span = CommitRange {
            from: from.clone(),
            to: to.clone(),
        };
        return merge::lay_on(repo, &[span], onto);
    }
    let commit = repo.overlay(onto, &change, &[onto], MESSAGE)?;
    Ok(Merged {
        tree: repo.tree_of(&commit)?,
        commit,
        conflicts: vec![],
    })
}

fn paths(entries: &[ChangedFile]) -> BTreeSet<PathBuf> {
    entries.iter().map(|entry| entry.path.clone()).collect()
}

/// Returns whether the step changes a submodule. Only `git submodule` can move or remove one.
fn is_a_submodule(checkout: &Repo, step: &ChangedFile) -> bool {
    let place = checkout.top.join(&step.path);
    let is_folder = !place.is_symlink() && place.is_dir();
    step.mode == ChangedFile::GITLINK || step.deleted() && is_folder
}

fn obstacle(
    checkout: &Repo,
    mut conflicts: Vec<String>,
    steps: &[ChangedFile],
) -> Option<Obstacle> {
    conflicts.extend(in_the_way(checkout, steps));
    if !conflicts.is_empty() {
        return Some(Obstacle::Conflicts(conflicts));
    }
    let run_by_git = RunByGit::of(checkout);
    let programs = steps.iter().filter(|step| run_by_git.covers(&step.path));
    let programs: Vec<_> = programs.map(ChangedFile::name).collect();
    (!programs.is_empty()).then_some(Obstacle::RunByGit(programs))
}

/// Returns the user's ignored and kept-out files that the change would overwrite.
fn in_the_way(checkout: &Repo, steps: &[ChangedFile]) -> Vec<String> {
    let is_removed = |path: &Path| steps.iter().any(|it| it.deleted() && it.path == path);
    let is_the_same = |path: &Path| {
        let id = checkout.git().args(["hash-object", "--"]).arg(path).line();
        id.is_ok_and(|id| steps.iter().any(|it| it.path == path && it.new == id))
    };
    let mut found = restore::in_the_way(checkout, steps);
    found.retain(|path| !is_removed(path) && !is_the_same(path));
    found
        .iter()
        .map(|path| path.display().to_string())
        .collect()
}

/// Writes the new files to a staging folder, through the checkout's filters. The checkout itself is
/// not changed yet.
fn stage(checkout: &Repo, merged: &CommitId, steps: &[ChangedFile], swap: &Swap) -> Result<()> {
    let folder = checkout.temporary_folder()?;
    let staged = checkout.through(swap.empty_staging_folder()?, folder.path().join("index"));
    staged.git().args(["read-tree", checked(merged)?]).run()?;
    let written = steps.iter().filter(|step| !step.deleted());
    let git = staged
        .git()
        .args(["checkout-index", "--force", "-z", "--stdin"]);
    git.records(written.map(|step| step.path.as_os_str().as_bytes()))?
        .run()?;
    Ok(())
}
