//! `diff`: the change between two checkpoints of a focus.

use std::io::{BufRead, BufReader, IsTerminal};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::args::Diff;
use super::checkout::Checkout;
use super::chosen;
use crate::engine::{Checkpoint, CommitId, Focus, Stage, VersionId};
use crate::workspace::checkpoint;

/// The base of the first stage that built anything, or of the latest that built it all anew, and
/// the last stage that built.
pub fn built(focus: &Focus) -> Result<(&Checkpoint, &Stage)> {
    let mut stages = focus.stages.iter().filter(|stage| stage.base.is_some());
    let rebuilt = stages.clone().rfind(|stage| stage.update.is_some());
    let first = rebuilt
        .or(stages.clone().next())
        .and_then(|stage| stage.base.as_ref());
    first.zip(stages.next_back()).with_context(|| {
        format!(
            "{} has not come to `execute`, so it has no checkpoint",
            focus.brief.name
        )
    })
}

pub fn iteration(stage: &Stage, number: VersionId) -> Result<&Checkpoint> {
    stage.checkpoint(number).with_context(|| {
        format!(
            "there is no iteration {number}; the last is {}",
            stage.latest()
        )
    })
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
        call.map(|call| call.order.round)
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

/// A job that was stopped in mid-call has edits that only its copy holds.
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

pub fn run(args: Diff) -> Result<()> {
    let dir = args.which.dir()?;
    let focus = chosen::load(&dir)?;
    let (base, stage) = built(&focus)?;
    let (from, to) = match (args.iter.map(VersionId), args.round) {
        (Some(version), _) => (
            iteration(stage, version.previous())?,
            iteration(stage, version)?,
        ),
        (_, Some(round)) => of_round(&focus, stage, round)?,
        _ => (base, stage.last_checkpoint().unwrap_or(base)),
    };
    let checkout = Checkout::open(&dir.project)?;
    let to = if args.iter.is_none() && args.round.is_none() {
        with_unkept_edits(&checkout, &focus, to)?
    } else {
        to.commit.clone()
    };
    let on_terminal = std::io::stdout().is_terminal();
    let form: &[&str] = match (args.stat, on_terminal) {
        (true, _) => &["--stat"],
        (false, true) => &["-p"],
        (false, false) => &["-p", "--binary"],
    };
    let mut git = checkout.repo.diff(&from.commit, &to, form)?.into_command();
    // In a pipe the bytes must apply as a patch; on a terminal they must not act on it.
    let mut child = git
        .stdout(if on_terminal {
            Stdio::piped()
        } else {
            Stdio::inherit()
        })
        .spawn()
        .context("cannot run git")?;
    for line in child
        .stdout
        .take()
        .into_iter()
        .flat_map(|output| BufReader::new(output).split(b'\n'))
    {
        say!("{}", String::from_utf8_lossy(&line?));
    }
    ensure!(
        child.wait()?.code().is_none_or(|code| code == 0),
        "git cannot show it; were the refs under refs/paircode/ deleted?"
    );
    Ok(())
}
