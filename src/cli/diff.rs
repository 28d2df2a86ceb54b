//! `diff` and `restore`: the checkpoints of a focus.

use std::io::{BufRead, BufReader, IsTerminal};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::args::Diff;
use super::status::{self, is_live};
use crate::daemon::{open_repo, ref_prefix};
use crate::engine::{Checkpoint, Focus, Stage, State};
use crate::store::env::Env;
use crate::store::{FocusDir, Home};
use crate::text;
use crate::workspace::{Repo, checkpoint, worktree};

/// The repository of a focus, with an index that lasts as long as the folder.
pub fn repo(dir: &FocusDir, focus: &Focus) -> Result<(Repo, tempfile::TempDir)> {
    let home = Home::find()?;
    home.create()?;
    let scratch = tempfile::tempdir_in(home.root())?;
    Ok((open_repo(&home, dir, &focus.brief, scratch.path(), &Env::current())?, scratch))
}

/// The base of the first stage that built anything, and the last such stage.
pub fn built(focus: &Focus) -> Result<(&Checkpoint, &Stage)> {
    let mut stages = focus.stages.iter().filter(|stage| stage.base.is_some());
    let first = stages.clone().next().and_then(|stage| stage.base.as_ref());
    first
        .zip(stages.next_back())
        .with_context(|| format!("{} has not come to `execute`, so it has no checkpoint", focus.brief.name))
}

fn iteration(stage: &Stage, number: usize) -> Result<&Checkpoint> {
    stage
        .checkpoint(number)
        .with_context(|| format!("there is no iteration {number}; the last is {}", stage.versions.len()))
}

pub fn diff(args: Diff) -> Result<()> {
    let dir = args.which.dir()?;
    let focus = super::load(&dir)?;
    let (base, stage) = built(&focus)?;
    let (from, to) = match (args.iter, args.round) {
        (Some(number), _) => (iteration(stage, number.saturating_sub(1))?, iteration(stage, number)?),
        (_, Some(round)) => {
            let round_of = |number: &usize| {
                stage
                    .version(*number)
                    .and_then(|version| focus.calls.get(version.call?))
                    .map_or(0, |call| call.order.round)
            };
            let first = (1..=stage.versions.len())
                .find(|number| round_of(number) == round)
                .with_context(|| format!("alpha changed nothing in round {round}"))?;
            let last = (first..=stage.versions.len())
                .take_while(|number| round_of(number) == round)
                .last()
                .unwrap_or(first);
            (iteration(stage, first - 1)?, iteration(stage, last)?)
        }
        _ => (base, stage.last_checkpoint().unwrap_or(base)),
    };
    let (repo, _scratch) = repo(&dir, &focus)?;
    let on_terminal = std::io::stdout().is_terminal();
    let mut git = repo.diff(
        &from.commit,
        &to.commit,
        if args.stat {
            &["--stat"]
        } else if on_terminal {
            &["-p"]
        } else {
            &["-p", "--binary"]
        },
    )?;
    // In a pipe the bytes must apply as a patch; on a terminal they must not act on it.
    let mut child = git
        .stdout(if on_terminal { Stdio::piped() } else { Stdio::inherit() })
        .spawn()
        .context("cannot run git")?;
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n')) {
        say!("{}", String::from_utf8_lossy(&line?));
    }
    ensure!(
        child.wait()?.code().is_none_or(|code| code == 0),
        "git cannot show it; were the refs under refs/paircode/ deleted?"
    );
    Ok(())
}

pub fn restore(dir: &FocusDir, wanted: &str) -> Result<()> {
    super::refuse_agents("restore a checkpoint")?;
    let focus = super::load(dir)?;
    let shares_tree = |name: &str| {
        name == dir.name
            || focus.brief.worktree.is_none()
                && dir
                    .project
                    .focus(name)
                    .and_then(|other| super::load(&other))
                    .is_ok_and(|other| other.needs_tree())
    };
    let busy = status::gather(std::slice::from_ref(&dir.project)).into_iter().find(|entry| {
        is_live(entry.summary.state)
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
        focus.brief.worktree.as_ref().is_none_or(|tree| tree.path.is_dir()),
        "this focus's worktree is gone; its checkpoints are the commits of its branch"
    );
    let target = match wanted.trim_start_matches("iter-").parse() {
        _ if wanted == "base" => base.commit.clone(),
        Ok(number) if wanted.len() < 12 => iteration(stage, number)?.commit.clone(),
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
    let before = checkpoint::restore(&repo, &target, &keep_as)?;
    focus.brief.worktree.iter().try_for_each(|tree| worktree::advance(&repo, tree, &target))?;
    say!("the tree is at {wanted}; `paircode restore {}` undoes this", text::head(&before, 12));
    Ok(())
}
