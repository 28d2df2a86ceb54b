//! What the jobs of each queue know of one another.

use std::collections::BTreeMap;
use std::sync::Mutex;

use chrono::Utc;

use super::inbox::Inbox;
use crate::engine::{Capacity, Focus, QueueId, QueueMember, QueuePlace};
use crate::locked;
use crate::store::{FocusDir, Project, log};

/// The active queues. A queue is kept for as long as one of its jobs is loaded.
#[derive(Default)]
pub struct Queues(Mutex<BTreeMap<(Project, QueueId), Queue>>);

/// The jobs of one queue, by focus number. That is also the order of the list.
#[derive(Default)]
struct Queue(BTreeMap<u64, QueueEntry>);

struct QueueEntry {
    dir: FocusDir,
    member: QueueMember,
    /// The job's inbox, while the job is loaded.
    inbox: Option<Inbox>,
}

/// An event in a queue that the user is notified of.
pub enum Milestone {
    /// The queue has ended. These are all of its jobs.
    Over(Vec<FocusDir>),
    /// A job is paused before it has begun, and no other job of the queue is paused.
    Held,
}

fn key(dir: &FocusDir, focus: &Focus) -> Option<(Project, QueueId)> {
    let queued = focus.brief().queued.as_ref()?;
    Some((dir.project.clone(), queued.queue.clone()))
}

impl Queues {
    pub fn join(&self, dir: &FocusDir, focus: &Focus, inbox: Inbox) {
        let Some(key) = key(dir, focus).filter(|_| focus.queue_id().is_some()) else {
            return;
        };
        let mut queues = locked(&self.0);
        let queue = queues.entry(key).or_insert_with_key(Queue::read);
        let seat = QueueEntry {
            dir: dir.clone(),
            member: focus.as_member(Utc::now()),
            inbox: Some(inbox),
        };
        queue.0.insert(dir.rank(), seat);
    }

    pub fn leave(&self, dir: &FocusDir, focus: &Focus) {
        let is_empty = self.with(dir, focus, |queue| {
            if let Some(seat) = queue.0.get_mut(&dir.rank()) {
                seat.rest();
            }
            queue.wake_next();
            queue.0.values().all(|seat| seat.inbox.is_none())
        });
        if is_empty == Some(true) {
            let is_in_use = |queue: &Queue| queue.0.values().any(|seat| seat.inbox.is_some());
            locked(&self.0).retain(|_, queue| is_in_use(queue));
        }
    }

    /// Tells the queue where a job stands. Returns the milestone that the queue has reached, if
    /// any.
    pub fn publish(&self, dir: &FocusDir, focus: &Focus) -> Option<Milestone> {
        let member = focus.as_member(Utc::now());
        self.with(dir, focus, |queue| {
            let seat = queue.0.get_mut(&dir.rank())?;
            if std::mem::replace(&mut seat.member, member).place == member.place {
                return None;
            }
            queue.wake_next();
            let seats = queue.0.values();
            let paused = seats
                .clone()
                .filter(|seat| seat.member.place == QueuePlace::Paused);
            if member.place == QueuePlace::Paused && focus.awaits_turn() && paused.count() == 1 {
                return Some(Milestone::Held);
            }
            let is_over = seats
                .clone()
                .all(|seat| seat.member.place == QueuePlace::Over);
            is_over.then(|| Milestone::Over(seats.map(|seat| seat.dir.clone()).collect()))
        })?
    }

    pub fn spent_by_others(&self, dir: &FocusDir, focus: &Focus) -> f64 {
        let spent = self.with(dir, focus, |queue| {
            let others = queue.0.values().filter(|seat| seat.dir != *dir);
            others.fold(0.0, |sum, seat| sum + seat.member.spent_usd)
        });
        spent.unwrap_or_default()
    }

    /// Takes room in the queue for the job, and returns whether there was any. That is one step, so
    /// that jobs which fall due together do not all begin. A job in no queue always has room.
    pub fn take_room(&self, dir: &FocusDir, focus: &Focus, capacity: Capacity) -> bool {
        let rank = dir.rank();
        let taken = self.with(dir, focus, |queue| {
            let member = |(_, seat): (_, &QueueEntry)| seat.member;
            let ahead: Vec<_> = queue.0.range(..rank).map(member).collect();
            let behind: Vec<_> = queue.0.range(rank..).skip(1).map(member).collect();
            let has_room = capacity.has_room(&ahead, &behind);
            if has_room && let Some(seat) = queue.0.get_mut(&rank) {
                seat.member.place = QueuePlace::Working {
                    is_short_of_quota: false,
                };
                queue.wake_next();
            }
            has_room
        });
        taken.unwrap_or(true)
    }

    fn with<T>(
        &self,
        dir: &FocusDir,
        focus: &Focus,
        act: impl FnOnce(&mut Queue) -> T,
    ) -> Option<T> {
        locked(&self.0).get_mut(&key(dir, focus)?).map(act)
    }
}

impl Queue {
    /// Reads a queue from the project's logs. This includes the jobs that ended under an earlier
    /// daemon, and those that are not loaded yet.
    fn read((project, id): &(Project, QueueId)) -> Self {
        let mut queue = Self::default();
        for (dir, focus) in log::load_all(project) {
            if focus
                .brief()
                .queued
                .as_ref()
                .is_some_and(|it| it.queue == *id)
            {
                let mut seat = QueueEntry {
                    member: focus.as_member(Utc::now()),
                    inbox: None,
                    dir,
                };
                seat.rest();
                queue.0.insert(seat.dir.rank(), seat);
            }
        }
        queue
    }

    fn wake_next(&self) {
        let mut seats = self.0.values();
        let next = seats.find(|seat| seat.member.place == QueuePlace::InLine);
        if let Some(inbox) = next.and_then(|seat| seat.inbox.as_ref()) {
            inbox.wake();
        }
    }
}

impl QueueEntry {
    /// Marks the job as not loaded. It then takes no room, and holds up no other job.
    fn rest(&mut self) {
        self.inbox = None;
        if self.member.place != QueuePlace::Over {
            self.member.place = QueuePlace::NotDue;
        }
    }
}
