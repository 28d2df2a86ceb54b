//! Takes the checkpoint that the engine asks for, and pauses if alpha harmed the user's own work.

use anyhow::Result;

use super::Job;
use super::site::Site;
use crate::engine::{Checkpoint, Event, OwnChange, Worktree};
use crate::locked;
use crate::workspace::{Repo, checkpoint, detect, worktree};

struct Wanted {
    /// The ref's name, such as `execute/iter-003`.
    name: String,
    message: String,
    /// The base and the last checkpoint; `None` when this is to be the base.
    earlier: Option<(Checkpoint, Checkpoint)>,
    /// The tree as the user left it, if harm to it is to be looked for.
    mine: Option<Checkpoint>,
    own_change: Option<OwnChange>,
    worktree: Option<Worktree>,
}

fn take(site: &Site, wanted: &Wanted) -> Result<(Checkpoint, Option<String>)> {
    let (repo, _index) = (site.repo()?, locked(&site.index));
    let mut taken = match (&wanted.earlier, &wanted.own_change) {
        (None, Some(change)) => checkpoint::at(&repo, change.base.as_deref())?,
        // The user's own change sits on their HEAD, whatever it is compared with.
        (Some((base, before)), Some(_)) if base == before => checkpoint::take(&repo, None, &wanted.message)?,
        (earlier, _) => checkpoint::take(&repo, earlier.as_ref().map(|(_, before)| before), &wanted.message)?,
    };
    let commit = taken.commit.clone();
    let (harm, kept) =
        checkpoint::both(|| examine(site, &repo, wanted, &mut taken), || site.keep(&wanted.name, &commit));
    kept.and(harm).map(|harm| (taken, harm))
}

/// Fills in what the checkpoint holds, and says what harm it did.
fn examine(site: &Site, repo: &Repo, wanted: &Wanted, taken: &mut Checkpoint) -> Result<Option<String>> {
    taken.detected = detect::verify_command(&site.workdir, &site.env);
    taken.unseen = checkpoint::submodule_edits(repo);
    let Some((base, before)) = &wanted.earlier else { return Ok(None) };
    site.remember_change(
        &base.commit,
        &taken.commit.clone(),
        checkpoint::describe(repo, taken, base, before)?,
    );
    if let Some(tree) = &wanted.worktree {
        worktree::advance(repo, tree, &taken.commit)?;
    }
    let harm = wanted.mine.as_ref().map(|mine| checkpoint::harm(repo, mine, before, taken)).transpose()?;
    Ok(harm.flatten())
}

impl Job {
    pub(super) fn checkpoint(&mut self) {
        let focus = self.focus();
        let Some(stage) = focus.stage().filter(|_| !self.busy) else { return };
        let (version, place) = (stage.versions.len(), (focus.stages.len(), stage.versions.len()));
        let gate = format!("HUMAN-GATE-{}-iter-{version:03}.md", stage.dir);
        let by_alpha = focus.own_change().is_none() || version > 1;
        let guards = by_alpha && focus.brief.worktree.is_none() && !focus.gates_asked.contains(&gate);
        let task = stage.leg.task.and_then(|task| stage.tasks.get(task)).map(|task| task.title.as_str());
        let wanted = Wanted {
            name: if version == 0 {
                format!("{}/base", stage.dir)
            } else {
                format!("{}/iter-{version:03}", stage.dir)
            },
            message: if version == 0 {
                "Keep the tree as it was".into()
            } else {
                crate::text::line(task.unwrap_or(focus.topic()), 70)
            },
            earlier: stage.base.clone().zip(stage.last_checkpoint().cloned()).filter(|_| version > 0),
            mine: stage.checkpoint(usize::from(focus.own_change().is_some())).cloned().filter(|_| guards),
            own_change: focus.own_change().cloned(),
            worktree: focus.brief.worktree.clone(),
        };
        self.busy = true;
        self.spawn(
            move |site| take(site, &wanted),
            move |job, taken| {
                job.busy = false;
                let (checkpoint, harm) = taken?;
                if job
                    .focus()
                    .stage()
                    .is_none_or(|stage| (job.focus().stages.len(), stage.versions.len()) != place)
                {
                    return Ok(());
                }
                match harm {
                    // The checkpoint is taken again afterwards, with whatever the user has put back.
                    Some(harm) => job.raise_gate(gate, harm)?,
                    None => job.book.record(Event::Checkpointed { checkpoint }),
                }
                Ok(())
            },
        );
    }
}
