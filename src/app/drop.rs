//! `drop`: throws a job away. Its work stays in git until `clean`, so that this can be undone.

use std::collections::BTreeSet;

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
use crate::workspace::{ChangedFile, CheckpointPolicy, merge_back};

/// A job, and the checkout. No landing runs while this lasts.
struct Dropping {
    checkout: Checkout,
    git: UsersGit,
    focus: Focus,
}

/// Drops the job, and stops it if it is at work. Returns lines for the user, of which the first
/// says how to undo it.
pub fn run(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    // It must not write to the checkout while its change is taken out.
    if log::load_job(dir)?.needs_checkout() {
        stop::run(session, dir)?;
    }
    let dropping = Dropping::begin(session, dir)?;
    let Dropping {
        checkout, focus, ..
    } = &dropping;
    let (name, number) = (&dir.name, dir.name.short());
    if focus.is_dropped() {
        return Ok(vec![format!("{name} is dropped already")]);
    }
    let has_refs = checkout.has_refs_of(focus)?;
    focus.may_be_dropped(|| !has_refs || checkout.has_change_of(focus))?;
    let mut lines = vec![format!(
        "{name} is dropped; until `paircode clean`, `paircode drop --undo {number}` brings it back"
    )];
    lines.extend(dropping.take_out_of_the_files()?);
    client::tell(session, dir, JobCommand::Drop)?;
    lines.extend(
        focus
            .pushed()
            .map(|(_, pull)| format!("its pull request stays open: {}", pull.url)),
    );
    lines.extend(followers(dir));
    Ok(lines)
}

/// Brings a dropped job back. Returns lines for the user.
pub fn undo(session: &Session, dir: &FocusDir) -> Result<Vec<String>> {
    let dropping = Dropping::begin(session, dir)?;
    let Dropping {
        checkout, focus, ..
    } = &dropping;
    let name = &dir.name;
    ensure!(focus.is_dropped(), "{name} is not dropped");
    ensure!(
        !focus.has_had_refs() || checkout.has_refs_of(focus)?,
        "`paircode clean` has removed the work of {name}; start a new job"
    );
    let mut lines = vec![format!("{name} is back")];
    lines.extend(dropping.put_into_the_files()?);
    client::tell(session, dir, JobCommand::Undrop)?;
    Ok(lines)
}

impl Dropping {
    fn begin(session: &Session, dir: &FocusDir) -> Result<Self> {
        session.refuse_agents("drop a job")?;
        let checkout = Checkout::open(session, &dir.project)?;
        let waiting = || session.progress("waiting for `paircode land` to end");
        let git = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
        Ok(Self {
            checkout,
            git,
            focus: log::load_job(dir)?,
        })
    }

    /// Takes the job's change out of the user's files, unless they have made any of it their own.
    fn take_out_of_the_files(&self) -> Result<Option<String>> {
        let work = self.work_in_the_files()?;
        if work.is_empty() {
            return Ok(None);
        }
        let adopted = self.staged_or_committed(&work)?;
        if !adopted.is_empty() {
            let files = listed(&adopted);
            return Ok(Some(format!(
                "its change stays in your files, since you have staged or committed {files}"
            )));
        }
        let undone: Vec<_> = work.into_iter().rev().map(reversed).collect();
        let (conflicts, number) = (self.write(&undone)?, self.focus.brief().name.short());
        Ok(Some(match &conflicts[..] {
            [] => "its change is out of your files".into(),
            _ => format!(
                "its change stays in your files, since you have edited it in {}; `paircode restore \
                 base --focus {number}` takes both out",
                listed(&conflicts)
            ),
        }))
    }

    fn put_into_the_files(&self) -> Result<Option<String>> {
        let work = self.work_in_the_files()?;
        if work.is_empty() {
            return Ok(None);
        }
        let (conflicts, number) = (self.write(&work)?, self.focus.brief().name.short());
        Ok(Some(match &conflicts[..] {
            [] => "its change is in your files".into(),
            _ => format!(
                "its change conflicts with your edits in {}; `paircode merge-back {number}` brings it in",
                listed(&conflicts)
            ),
        }))
    }

    fn work_in_the_files(&self) -> Result<Vec<CommitRange>> {
        let work = self.focus.work_in_the_checkout();
        let is_kept = !work.is_empty() && self.checkout.has_refs_of(&self.focus)?;
        Ok(if is_kept { work } else { vec![] })
    }

    /// Returns the files of this work that are staged, or were committed since it was built.
    fn staged_or_committed(&self, work: &[CommitRange]) -> Result<Vec<String>> {
        let repo = &self.checkout.repo;
        let then = self.focus.copied_from().and_then(|it| it.head.clone());
        let Some((then, now)) = then.zip(repo.head().commit).filter(|_| !repo.private) else {
            return Ok(vec![]);
        };
        let mut users = self.git.unlike_the_index(&now)?;
        users.extend(repo.entries(&then, &now)?.iter().map(ChangedFile::name));
        let mut jobs = BTreeSet::new();
        for range in work {
            jobs.extend(
                repo.entries(&range.from, &range.to)?
                    .iter()
                    .map(ChangedFile::name),
            );
        }
        Ok(jobs.intersection(&users).cloned().collect())
    }

    /// Writes the changes into the user's files, or else returns the files that are in the way.
    fn write(&self, spans: &[CommitRange]) -> Result<Vec<String>> {
        let repo = self
            .checkout
            .repo
            .clone()
            .keeping(CheckpointPolicy::of(&self.focus));
        merge_back::unless_in_conflict(&repo, spans, &name_for_undo(&self.focus))
    }
}

fn reversed(range: CommitRange) -> CommitRange {
    CommitRange {
        from: range.to,
        to: range.from,
    }
}

fn listed(files: &[String]) -> String {
    text::line(&files.join(", "), 300)
}

fn followers(dir: &FocusDir) -> impl Iterator<Item = String> {
    let jobs = log::load_all(&dir.project).map(|(_, job)| job);
    let open =
        jobs.filter(|it| it.after() == Some(&dir.name) && !it.is_landed() && !it.is_dropped());
    open.map(|it| {
        format!(
            "job {0} comes after it; see `paircode show {0}`",
            it.brief().name.short()
        )
    })
}
