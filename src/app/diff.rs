//! `diff`: the change between two checkpoints of a job.

use std::io;
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};

use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::checkpoints::{built, iteration};
use crate::engine::{Checkpoint, CommitId, Focus, Stage, VersionId};
use crate::store::{FocusDir, log};
use crate::workspace::checkpoint;

/// The part of a job's change to show.
#[derive(Clone, Copy)]
pub enum DiffRange {
    Whole,
    /// What alpha changed in answer to this round. Round 0 is its draft.
    Round(u32),
    /// The step that `iter-NNN.md` describes.
    Iteration(usize),
}

/// How a diff is shown.
#[derive(Clone, Copy)]
pub enum DiffForm {
    /// Only the files, with their counts of changed lines.
    Stat,
    Text,
    /// A diff that includes the content of binary files, so that it can be applied.
    Patch,
}

/// The checkpoints before and after what alpha did in answer to one round.
fn of_round<'a>(
    focus: &Focus,
    stage: &'a Stage,
    round: u32,
) -> Result<(&'a Checkpoint, &'a Checkpoint)> {
    let round_of = |id: VersionId| {
        let call = stage
            .version(id)
            .and_then(|version| focus.call(version.call()?));
        call.map(|call| call.order().round)
            .or((id == VersionId::FIRST).then_some(0))
    };
    let mut versions = stage
        .version_ids()
        .filter(|id| round_of(*id) == Some(round));
    let first = versions
        .next()
        .with_context(|| format!("alpha changed nothing in round {round}"))?;
    let last = versions.next_back().unwrap_or(first);
    Ok((iteration(stage, first.previous())?, iteration(stage, last)?))
}

/// Returns the commit that holds all of the job's edits. That is `last`, unless the job was stopped
/// during a call and left edits that only its copy holds.
fn with_unkept_edits(checkout: &Checkout, focus: &Focus, last: &Checkpoint) -> Result<CommitId> {
    if focus.has_left_edits_in_its_copy()
        && let Some(copy) = checkout.copy_of(focus)?
    {
        checkout.blank_unkept_secrets(focus, &copy)?;
        let now = checkpoint::take(copy.repo(), Some(last), "Show alpha's last edits")?;
        return Ok(now.commit);
    }
    Ok(last.commit.clone())
}

/// Runs `git diff` and passes its output to `read`. The output is a stream, since it can be large.
pub fn run(
    session: &Session,
    dir: &FocusDir,
    range: DiffRange,
    form: DiffForm,
    read: impl FnOnce(ChildStdout) -> io::Result<()>,
) -> Result<()> {
    let focus = log::load_job(dir)?;
    let checkout = Checkout::open(session, &dir.project)?;
    let version = match range {
        DiffRange::Whole => checkout.version_to_land(&focus),
        DiffRange::Round(_) | DiffRange::Iteration(_) => &focus,
    };
    let (base, stage) = built(version)?;
    let (from, to) = match range {
        DiffRange::Iteration(number) => {
            let version = VersionId(number);
            let after = iteration(stage, version)?;
            (iteration(stage, version.previous())?, after)
        }
        DiffRange::Round(round) => of_round(&focus, stage, round)?,
        DiffRange::Whole => (base, stage.last_checkpoint().unwrap_or(base)),
    };
    let to = match range {
        DiffRange::Whole => with_unkept_edits(&checkout, &focus, to)?,
        DiffRange::Round(_) | DiffRange::Iteration(_) => to.commit.clone(),
    };
    let flags: &[&str] = match form {
        DiffForm::Stat => &["--stat"],
        DiffForm::Text => &["-p"],
        DiffForm::Patch => &["-p", "--binary"],
    };
    let mut command = checkout.repo.diff(&from.commit, &to, flags)?.into_command();
    let mut git = command
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run git")?;
    let was_read = git.stdout.take().map(read).transpose();
    wait_for(git)?;
    was_read?;
    Ok(())
}

/// Waits for git to exit. A signal ends git when its reader stops early, and that is not an error.
fn wait_for(mut git: Child) -> Result<()> {
    ensure!(
        git.wait()?.code().is_none_or(|code| code == 0),
        "git cannot show it; were the refs under refs/paircode/ deleted?"
    );
    Ok(())
}
