//! What a call needs before it can start: its access, the copy that it works on, and the diff that it is shown.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::collect::Harvest;
use super::site::Site;
use crate::agent::{self, Access, Profile};
use crate::engine::{Agent, Failure, FailureKind, Focus, Mode, Order, Stage, StageKind, Step};
use crate::locked;
use crate::store::backup;
use crate::workspace::change::Change;
use crate::workspace::checkpoint;

/// What a call needs that may take time to get.
pub struct Needs {
    agent: Agent,
    access: Access,
    /// The peer works on a copy.
    copy: Option<Copy>,
    /// The commits whose difference it is shown.
    diff: Option<(String, String)>,
    backup: bool,
    /// Nothing stops it from writing to the project, so the project is compared before and after.
    watched: bool,
}

enum Copy {
    /// Of the project as it is now.
    Project,
    At {
        commit: String,
        base: String,
    },
    /// The peer's own line of work; `tip` if it has begun in this stage.
    Fork {
        tip: Option<String>,
        base: String,
        alpha: String,
    },
}

pub struct Ready {
    pub profile: Result<Profile, Failure>,
    pub access: Access,
    pub cwd: PathBuf,
    /// The tree that it may write to, if its access allows.
    pub top: PathBuf,
    pub change: Option<Arc<Change>>,
    pub harvest: Option<Harvest>,
    pub tree_before: Option<String>,
}

impl Needs {
    /// Getting it takes git or the vendor's CLI, and so is for a worker.
    pub fn slow(&self, site: &Site) -> bool {
        let git = self.copy.is_some() || self.diff.is_some() || self.backup || self.watched;
        git || site.known_profile(&self.agent).is_none()
    }
}

pub fn needs(focus: &Focus, site: &Site, order: &Order, agent: &Agent) -> Result<Needs> {
    let facts = agent::vendor(&agent.cli)?.facts();
    let stage = order.stage.and_then(|index| focus.stages.get(index));
    let works = !agent.id.is_alpha() && matches!(order.step, Step::Draft | Step::Review | Step::Final);
    let hands_on = works && agent.options.mode != Mode::OpinionOnly;
    let confined = facts.own_sandbox || site.confinable && !agent.options.unconfined;
    let access = match order.writes || hands_on && facts.edits {
        false => Access::Read,
        true if confined || agent.options.unconfined => Access::Shell,
        true => Access::Edit,
    };
    let commit =
        |stage: &Stage, version| stage.checkpoint(version).map(|checkpoint| checkpoint.commit.clone());
    let span = |stage, from, to| commit(stage, from).zip(commit(stage, to));
    let (copy, diff) = match stage {
        Some(stage) if stage.executes() && works => {
            let (base, alpha) =
                span(stage, 0, order.version).context("the checkpoint to review is missing")?;
            let tip =
                order.stage.and_then(|index| focus.fork(index, &agent.id)).map(|patch| patch.commit.clone());
            let forks = agent.options.mode == Mode::FullFork
                && access != Access::Read
                && (order.step == Step::Draft || tip.is_some());
            let copy = if forks { Copy::Fork { tip, base, alpha } } else { Copy::At { commit: alpha, base } };
            let from = if order.task.is_some() { stage.leg.from_version } else { 0 };
            (
                Some(copy).filter(|_| facts.reads_files || facts.edits),
                span(stage, from, order.version).filter(|_| order.judges()),
            )
        }
        Some(stage) if stage.kind == StageKind::Ask && order.repairs.is_none() => {
            let built = focus.stages.iter().rfind(|stage| stage.executes());
            (
                (access != Access::Read).then_some(Copy::Project),
                built.and_then(|built| span(built, 0, built.versions.len())),
            )
        }
        _ => ((hands_on && access != Access::Read).then_some(Copy::Project), None),
    };
    let watched = !confined && !order.writes && facts.edits;
    Ok(Needs { agent: agent.clone(), access, copy, diff, backup: order.writes, watched })
}

pub fn prepare(site: &Site, needs: &Needs) -> Result<Ready> {
    let unreachable = |error: anyhow::Error| {
        let detail = format!("{error:#}");
        Failure::new(
            if detail.contains("server") { FailureKind::RateLimit } else { FailureKind::Missing },
            detail,
        )
    };
    let mut ready = Ready {
        profile: site.profile(&needs.agent).map_err(unreachable),
        access: needs.access,
        cwd: site.workdir.clone(),
        top: site.workdir.clone(),
        change: needs.diff.as_ref().map(|(from, to)| site.change(from, to)).transpose()?,
        harvest: None,
        tree_before: None,
    };
    if needs.backup {
        backup::take(&site.dir.project, &site.job.backup())?;
        ready.top = site.repo()?.top;
    }
    if needs.watched {
        // Without git there is no comparing, and that is no reason to stop a job that needs none.
        let _index = locked(&site.index);
        ready.tree_before = site.repo().and_then(|repo| repo.snapshot()).ok();
    }
    let Some(copy) = &needs.copy else { return Ok(ready) };
    let (repo, peer) = (site.repo()?, &needs.agent.id);
    let (start, fork_base, branches) = match copy {
        Copy::Project => {
            let _index = locked(&site.index);
            (checkpoint::take(&repo, None, "Copy the project for a peer")?.commit, None, vec![])
        }
        Copy::At { commit, base } => (commit.clone(), None, vec![("base", base.as_str()), ("alpha", commit)]),
        Copy::Fork { tip, base, alpha } => {
            let start = tip.clone().map_or_else(|| repo.fork_start(peer, base), Ok)?;
            (start, Some(base.clone()), vec![("base", base.as_str()), ("alpha", alpha)])
        }
    };
    let sandbox = site.sandbox(peer.as_str())?;
    if needs.access == Access::Read && !needs.watched {
        sandbox.refresh_to_read(&start, &branches)?;
    } else {
        sandbox.refresh(&start, &branches)?;
    }
    (ready.cwd, ready.top) = (sandbox.root(), sandbox.top().into());
    ready.harvest = (needs.access != Access::Read).then_some(Harvest { start, fork_base });
    Ok(ready)
}
