//! `diff`: the change between two checkpoints of a focus.

use std::io::{BufRead, BufReader, IsTerminal};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::args::Diff;
use crate::daemon::open_repo;
use crate::engine::{Checkpoint, Focus, Stage};
use crate::store::env::Env;
use crate::store::{FocusDir, Home};
use crate::workspace::Repo;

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

pub fn iteration(stage: &Stage, number: usize) -> Result<&Checkpoint> {
    stage
        .checkpoint(number)
        .with_context(|| format!("there is no iteration {number}; the last is {}", stage.versions.len()))
}

pub fn run(args: Diff) -> Result<()> {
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
