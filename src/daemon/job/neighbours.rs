//! Observes the job that this one comes after, and the other jobs of its queue.

use anyhow::Result;
use chrono::Utc;

use crate::agent;
use crate::daemon::context::JobContext;
use crate::daemon::shared::Daemon;
use crate::engine::{
    Capacity, Checkpoint, CommitId, Focus, Neighbours, Predecessor, StartDecision,
};
use crate::store::{config, log};
use crate::workspace::copy::worktree;

pub fn look(daemon: &Daemon, context: &JobContext, focus: &Focus) -> Neighbours {
    let (dir, predecessor) = (&context.dir, predecessor(daemon, context, focus));
    let turn = focus.turn(predecessor.as_ref(), Utc::now());
    let is_due = matches!(turn, Some(StartDecision::Begin(_))) && focus.queue_id().is_some();
    Neighbours {
        queue_is_full: is_due && !daemon.queues.take_room(dir, focus, capacity(daemon, focus)),
        others_spent_usd: daemon.queues.spent_by_others(dir, focus),
        predecessor,
    }
}

fn predecessor(daemon: &Daemon, context: &JobContext, focus: &Focus) -> Option<Predecessor> {
    let name = focus.after().filter(|_| focus.awaits_turn())?;
    let other = context.dir.project.folder_of(name).ok()?;
    if daemon.registry.uid_at(&other).is_some() {
        return Some(Predecessor::Live);
    }
    let other = log::load(&other).ok()??;
    let predecessor = other.as_predecessor();
    match (&predecessor, other.base_with_untracked_files()) {
        (Predecessor::Agreed(Some(result)), Some(base)) => Some(Predecessor::Agreed(Some(
            start_after(context, base, result).ok()?,
        ))),
        _ => Some(predecessor),
    }
}

fn start_after(context: &JobContext, base: &Checkpoint, result: &CommitId) -> Result<CommitId> {
    let checkout = context.checkout()?;
    let start = worktree::start_after(&checkout, base, result)?;
    checkout.keep(&format!("{}/start", context.refs), &start)?;
    Ok(start)
}

fn capacity(daemon: &Daemon, focus: &Focus) -> Capacity {
    let config = config::read(&daemon.home).unwrap_or_default();
    let roster = &focus.settings().roster;
    let vendors = roster.all().filter_map(|it| agent::vendor(&it.cli).ok());
    let usual = vendors.map(|vendor| vendor.facts().calls_at_once).min();
    Capacity {
        calls: config.max_calls,
        calls_of_one_vendor: config.max_calls_per_vendor.or(usual).unwrap_or(1),
        peers: roster.peers.len(),
    }
}
