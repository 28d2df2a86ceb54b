//! How the tickets of a queue share the accounts and a budget.

use crate::engine::agents::quota::Quota;
use crate::engine::ids::{AgentId, Time};
use crate::engine::state::brief::QueueId;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Delay, StartCondition, State};

/// A quota is short when less than this percentage of a limit is left. A second job could then
/// leave both unfinished.
const SHORT_PERCENT: f64 = 25.0;

/// One ticket's job, as the others see it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueueMember {
    pub place: QueuePlace,
    pub spent_usd: f64,
}

/// Where a job stands in its queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueuePlace {
    /// It waits for a time or for another job.
    NotDue,
    /// It is being sized. No build begins meanwhile, which would keep that call waiting.
    Sizing,
    /// It waits only for room.
    InLine,
    Working {
        is_short_of_quota: bool,
    },
    /// It waits for the user, and takes no room meanwhile.
    Paused,
    Over,
}

/// How many calls the accounts take at once.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub calls: usize,
    /// The limit of the vendor on the roster that takes the fewest.
    pub calls_of_one_vendor: usize,
    pub peers: usize,
}

impl Capacity {
    /// Returns whether a ticket that is due may begin. `ahead` and `behind` are the tickets before
    /// and after it in the list.
    pub fn has_room(&self, ahead: &[QueueMember], behind: &[QueueMember]) -> bool {
        let in_line = ahead
            .iter()
            .filter(|it| it.place == QueuePlace::InLine)
            .count();
        let mut working = 0;
        for member in ahead.iter().chain(behind) {
            match member.place {
                QueuePlace::Sizing
                | QueuePlace::Working {
                    is_short_of_quota: true,
                } => return false,
                QueuePlace::Working { .. } => working += 1,
                _ => {}
            }
        }
        let jobs = self.calls_of_one_vendor.min(self.calls / self.peers.max(1));
        working + in_line < jobs.max(1)
    }
}

impl Quota {
    pub fn is_short(&self, now: Time) -> bool {
        let mut windows = self.windows_at(now);
        windows.any(|window| window.left_percent() < SHORT_PERCENT)
    }
}

impl Focus {
    /// Returns whether `queue` submitted the job on this machine.
    pub fn is_a_ticket(&self) -> bool {
        self.brief.queued.is_some() && !self.delivery.was_taken
    }

    /// Returns the job's queue. A job leaves its queue when the user continues it or moves it.
    pub fn queue_id(&self) -> Option<&QueueId> {
        let queued = self.brief.queued.as_ref();
        let has_left = self.schedule.was_continued || self.delivery.was_taken;
        queued.filter(|_| !has_left).map(|it| &it.queue)
    }

    pub fn as_member(&self, now: Time) -> QueueMember {
        let is_over = self.control.end.is_some() && self.schedule.wrap_up.is_none();
        let place = match (self.state(), &self.control.delay) {
            _ if is_over || self.queue_id().is_none() => QueuePlace::Over,
            (State::Paused, _) => QueuePlace::Paused,
            (_, Some(Delay::Turn(StartCondition::Room))) => QueuePlace::InLine,
            _ if self.awaits_size() && self.control.end.is_none() => QueuePlace::Sizing,
            _ if self.awaits_turn() => QueuePlace::NotDue,
            _ => QueuePlace::Working {
                is_short_of_quota: self.is_short_of_quota(now),
            },
        };
        QueueMember {
            place,
            spent_usd: self.cost_usd.unwrap_or_default(),
        }
    }

    /// Returns whether an agent waits for a limit to reset, or its account last reported little
    /// left.
    fn is_short_of_quota(&self, now: Time) -> bool {
        let is_short = |agent: &AgentId| {
            let own = self.calls.iter().filter(|call| call.order.agent == *agent);
            let mut told = own.flat_map(|call| [&call.sent.quota, &call.usage.quota]);
            let latest = told.rfind(|quota| quota.is_some()).and_then(Option::as_ref);
            let out = self.availability(agent).out;
            let is_back_later = out.and_then(|out| out.until).is_some_and(|at| at > now);
            is_back_later || latest.is_some_and(|quota| quota.is_short(now))
        };
        let mut agents = self.settings.roster.all();
        self.control.wait.is_some() || agents.any(|agent| is_short(&agent.id))
    }
}
