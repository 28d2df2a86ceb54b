//! `drop`: throws a job away. Its work stays in git until `clean`, so that this can be undone.

use anyhow::{Result, ensure};

use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::checkpoints::name_for_undo;
use super::shared::client;
use super::stop;
use crate::daemon::protocol::JobCommand;
use crate::engine::{CommitRange, Focus};
use crate::store::{FocusDir, log};
use crate::text;
use crate::workspace::landing::UsersGit;
use crate::workspace::{CheckpointPolicy, merge_back};

/// Drops the job, and stops it if it is at work. Returns lines for the user.
pub fn run(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    // It must not write to the checkout while its change is taken out.
    if log::load_job(dir)?.needs_checkout() {
        stop::run(session, dir)?;
    }
    let (checkout, _no_landing) = open(session, dir)?;
    let (name, number) = (&dir.name, dir.name.short());
    let focus = log::load_job(dir)?;
    focus.may_be_dropped()?;
    if focus.is_dropped() {
        return Ok(vec![format!("{name} is dropped already")]);
    }
    let mut lines = vec![];
    let work = work_in_the_files(&checkout, &focus)?;
    if !work.is_empty() {
        let undone: Vec<_> = work.into_iter().rev().map(reversed).collect();
        let conflicts = write(&checkout, &focus, &undone)?;
        ensure!(
            conflicts.is_empty(),
            "the change of {name} is in your files, and you have edited it in {conflicts}; `paircode restore \
             base --focus {number}` takes both out"
        );
        lines.push("its change is out of your files".into());
    }
    client::tell(session, dir, JobCommand::Drop)?;
    lines.extend(
        focus
            .pushed()
            .map(|(_, pull)| format!("its pull request stays open: {}", pull.url)),
    );
    lines.extend(followers(dir));
    lines.insert(0, format!("{name} is dropped; until `paircode clean`, `paircode drop --undo {number}` brings it back"));
    Ok(lines)
}

/// Brings a dropped job back. Returns lines for the user.
pub fn undo(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    let (checkout, _no_landing) = open(session, dir)?;
    let name = &dir.name;
    let focus = log::load_job(dir)?;
    ensure!(focus.is_dropped(), "{name} is not dropped");
    ensure!(
        !focus.is_cleaned_away(checkout.has_refs_of(&focus)?),
        "`paircode clean` has removed the work of {name}; start a new job"
    );
    let mut lines = vec![format!("{name} is back")];
    let work = work_in_the_files(&checkout, &focus)?;
    if !work.is_empty() {
        let conflicts = write(&checkout, &focus, &work)?;
        lines.push(if conflicts.is_empty() {
            "its change is in your files again".into()
        } else {
            format!("its change conflicts with your edits in {conflicts}; `paircode merge-back {}` brings it in", name.short())
        });
    }
    client::tell(session, dir, JobCommand::Undrop)?;
    Ok(lines)
}

/// Opens the checkout, and keeps any landing off until the lock is dropped.
fn open(session: &Session, dir: &FocusDir) -> Result<(Checkout, UsersGit)> {
    session.refuse_agents("drop a job")?;
    let checkout = Checkout::open(session, &dir.project)?;
    let waiting = || session.progress("waiting for `paircode land` to end");
    let lock = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
    Ok((checkout, lock))
}

/// Returns the job's work that is uncommitted in the checkout. What the user has committed is theirs.
fn work_in_the_files(checkout: &Checkout, focus: &Focus) -> Result<Vec<CommitRange>> {
    let work = focus.work_in_the_checkout();
    let is_there =
        !work.is_empty() && checkout.has_refs_of(focus)? && !checkout.has_change_of(focus);
    Ok(if is_there { work } else { vec![] })
}

fn reversed(range: CommitRange) -> CommitRange {
    CommitRange {
        from: range.to,
        to: range.from,
    }
}

/// Writes the changes into the user's files, or else names the files that are in the way.
fn write(checkout: &Checkout, focus: &Focus, spans: &[CommitRange]) -> Result<String> {
    let repo = checkout.repo.clone().keeping(CheckpointPolicy::of(focus));
    let conflicts = merge_back::unless_in_conflict(&repo, spans, &name_for_undo(focus))?;
    Ok(text::line(&conflicts.join(", "), 300))
}

fn followers(dir: &FocusDir) -> impl Iterator<Item = String> {
    let jobs = log::load_all(&dir.project).map(|(_, job)| job);
    let open =
        jobs.filter(|it| it.after() == Some(&dir.name) && !it.is_landed() && !it.is_dropped());
    open.map(|it| {
        format!(
            "{} comes after it; see `paircode show {}`",
            it.brief().name,
            it.brief().name.short()
        )
    })
}
