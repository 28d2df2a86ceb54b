//! The deadline (`--until`) and the budget (`--budget`): when each is near or reached.

use chrono::TimeDelta;

use crate::engine::ids::Time;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Delay, Limit, StartCondition};

/// The time that the program needs before a deadline to end calls and write its files.
const CLOSING_TIME: TimeDelta = TimeDelta::seconds(3);
/// How long past the deadline a change may take to reach the checkout.
const MERGING_TIME: TimeDelta = TimeDelta::seconds(20);
/// How many of the latest calls are used to estimate how long the finals will take.
const RECENT_CALLS: usize = 12;

/// How close a job is to its deadline or budget.
#[derive(Clone, Copy, PartialEq)]
pub enum LimitStatus {
    /// There is room for the finals, and for nothing else.
    Near(Limit),
    /// No call may start.
    Spent(Limit),
    /// The deadline has passed. Not even git is waited for.
    PastDeadline,
}

impl LimitStatus {
    pub fn limit(self) -> Limit {
        match self {
            LimitStatus::Near(limit) | LimitStatus::Spent(limit) => limit,
            LimitStatus::PastDeadline => Limit::Deadline,
        }
    }
}

pub fn reached(focus: &Focus, now: Time) -> Option<LimitStatus> {
    let Some([finals, last_call, until]) = deadlines(focus) else {
        return budget(focus);
    };
    if now >= until {
        Some(LimitStatus::PastDeadline)
    } else if now >= last_call {
        Some(LimitStatus::Spent(Limit::Deadline))
    } else if now >= finals {
        budget(focus).or(Some(LimitStatus::Near(Limit::Deadline)))
    } else {
        budget(focus)
    }
}

pub fn is_near_a_limit(focus: &Focus, now: Time) -> bool {
    reached(focus, now).is_some()
}

/// Returns the next time at which the clock alone changes what the job does.
pub fn alarm(focus: &Focus, now: Time) -> Option<Time> {
    let retry = focus
        .control
        .trouble
        .as_ref()
        .map(|trouble| trouble.retry_at);
    let start = match focus.control.delay {
        Some(Delay::Turn(StartCondition::Time(at) | StartCondition::Answers(at))) => Some(at),
        _ => None,
    };
    let deadlines = if focus.control.end.is_none() || focus.schedule.wrap_up.is_some() {
        deadlines(focus)
    } else {
        None
    };
    deadlines
        .into_iter()
        .flatten()
        .chain(retry)
        .chain(start)
        .chain(end_of_merge_back(focus))
        .filter(|time| *time > now)
        .min()
}

/// Returns the time at which a due merge back is given up. A machine that slept through the
/// deadline still gets the full [`MERGING_TIME`].
pub fn end_of_merge_back(focus: &Focus) -> Option<Time> {
    let until = focus.choices().until?;
    let is_due = focus.control.end.is_none() && focus.merge_back_spec().is_some();
    is_due.then(|| until.max(focus.updated) + MERGING_TIME)
}

fn budget(focus: &Focus) -> Option<LimitStatus> {
    let (budget, own) = (focus.choices().budget?, focus.cost_usd.unwrap_or_default());
    let spent = own + focus.schedule.others_spent_usd;
    let per_call = own / focus.calls.len().max(1) as f64;
    let finals = per_call * (focus.peers().count() + 1) as f64;
    if spent >= budget {
        Some(LimitStatus::Spent(Limit::Budget))
    } else if spent + finals >= budget {
        Some(LimitStatus::Near(Limit::Budget))
    } else {
        None
    }
}

/// Returns three times: when the finals must begin, when the last call is ended, and the deadline.
fn deadlines(focus: &Focus) -> Option<[Time; 3]> {
    let until = focus.choices().until?;
    let recent = focus
        .calls
        .iter()
        .rev()
        .filter(|call| !call.order.writes && call.counts())
        .take(RECENT_CALLS);
    let slowest = recent.map(|call| call.usage.seconds).fold(0.0, f64::max);
    let verify = focus
        .stage()
        .and_then(|stage| stage.base_verify())
        .map_or(0.0, |ran| ran.seconds);
    let half_the_night = (until - focus.opened) / 2;
    let for_finals = seconds(3.0 * slowest + verify + 2.0).min(half_the_night);
    let last_call = until - CLOSING_TIME;
    Some([last_call - for_finals, last_call, until])
}

pub fn seconds(seconds: f64) -> TimeDelta {
    TimeDelta::milliseconds((seconds.clamp(0.0, 1e8) * 1000.0) as i64)
}
