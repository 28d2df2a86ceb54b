//! Looks at the job that this one comes after, and at the others of its queue.

use chrono::Utc;

use crate::agent;
use crate::daemon::shared::Daemon;
use crate::engine::{Capacity, Focus, Neighbours, Predecessor, Turn};
use crate::store::{FocusDir, config, log};

pub fn look(daemon: &Daemon, dir: &FocusDir, focus: &Focus) -> Neighbours {
    let predecessor = predecessor(daemon, dir, focus);
    let turn = focus.turn(predecessor.as_ref(), Utc::now());
    let is_due = matches!(turn, Some(Turn::Begin(_))) && focus.queue_id().is_some();
    Neighbours {
        queue_is_full: is_due && !daemon.queues.take_room(dir, focus, capacity(daemon, focus)),
        others_spent_usd: daemon.queues.spent_by_others(dir, focus),
        predecessor,
    }
}

fn predecessor(daemon: &Daemon, dir: &FocusDir, focus: &Focus) -> Option<Predecessor> {
    let name = focus.after().filter(|_| focus.awaits_turn())?;
    let other = dir.project.focus(name).ok()?;
    if daemon.registry.uid_at(&other).is_some() {
        return Some(Predecessor::Live);
    }
    Some(log::load(&other).ok()??.as_predecessor())
}

fn capacity(daemon: &Daemon, focus: &Focus) -> Capacity {
    let config = config::read(&daemon.home).unwrap_or_default();
    let roster = &focus.settings.roster;
    let vendors = roster.all().filter_map(|it| agent::vendor(&it.cli).ok());
    let usual = vendors.map(|vendor| vendor.facts().calls_at_once).min();
    Capacity {
        calls: config.max_calls,
        calls_of_one_vendor: config.max_calls_per_vendor.or(usual).unwrap_or(1),
        peers: roster.peers.len(),
    }
}
