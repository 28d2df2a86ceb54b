//! How often a watched label or pull request is looked at. The longer it has been quiet, the rarer
//! the looks.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::engine::ids::Time;

const SHORTEST_PAUSE: TimeDelta = TimeDelta::seconds(3);
/// All of it is read this often, in case a change did not show in its pulse. No pause after a
/// failure is longer.
const AN_HOUR: TimeDelta = TimeDelta::hours(1);
/// The user is told once this many looks in a row have failed.
const TOLERATED_FAILURES: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    /// When the next look is due. `None` means at once.
    due: Option<Time>,
    /// How the jobs that it concerns stood at the last look.
    jobs: String,
    /// A text that changes when it does on GitHub.
    pulse: String,
    changed: Option<Time>,
    read: Option<Time>,
    failures: u32,
}

impl Pace {
    /// The longest pause for a label, and for a pull request. A look at the first takes one
    /// request, and at the second three.
    pub const OF_A_LABEL: TimeDelta = TimeDelta::minutes(1);
    pub const OF_A_PULL_REQUEST: TimeDelta = TimeDelta::minutes(10);

    pub fn due(&self, now: Time) -> Time {
        self.due.unwrap_or(now)
    }

    /// Makes a full reading due at once, if the jobs no longer stand as they did.
    pub fn notice(&mut self, jobs: String) {
        if jobs != self.jobs {
            self.jobs = jobs;
            self.hurry();
        }
    }

    pub fn hurry(&mut self) {
        self.due = None;
        self.read = None;
        self.changed = None;
    }

    pub fn needs_reading(&self, pulse: &str, now: Time) -> bool {
        pulse != self.pulse || self.is_stale(now)
    }

    pub fn is_stale(&self, now: Time) -> bool {
        self.read.is_none_or(|read| now - read >= AN_HOUR)
    }

    /// Returns how long it has had this pulse.
    pub fn quiet_for(&self, pulse: &str, now: Time) -> TimeDelta {
        let changed = self.changed.filter(|_| pulse == self.pulse);
        now - changed.unwrap_or(now)
    }

    /// Records a look at which all was done that could be.
    pub fn after_a_look(&mut self, pulse: String, now: Time, longest_pause: TimeDelta) {
        let quiet = self.quiet_for(&pulse, now);
        if self.is_stale(now) {
            self.read = Some(now);
        }
        self.changed = Some(now - quiet);
        self.due = Some(now + (quiet * 2).clamp(SHORTEST_PAUSE, longest_pause));
        self.pulse = pulse;
        self.failures = 0;
    }

    /// Has the next look read all of it, because something was put off.
    pub fn read_again(&mut self) {
        self.read = None;
    }

    pub fn after_a_failure(&mut self, now: Time) {
        self.due = Some(now + (SHORTEST_PAUSE * (1 << self.failures.min(12))).min(AN_HOUR));
        self.failures += 1;
    }

    pub fn keeps_failing(&self) -> bool {
        self.failures >= TOLERATED_FAILURES
    }
}
