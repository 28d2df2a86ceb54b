//! Whether an agent can be called, and if not, why and until when.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{Failure, FailureKind, Time, words};

/// This many failures in a row end a peer's part in the stage, or alpha's job.
pub const MAX_STRIKES: u32 = 3;
/// This many quota or rate-limit failures in a row, and the human is asked.
const MAX_WAITS: u32 = 24;
/// Enough to outlast a five-hour limit.
const UNKNOWN_WAITS: u32 = 11;

words!(Absence { Quota = "quota", RateLimit = "rate_limit", Login = "login", Budget = "budget", Error = "error" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Out {
    pub why: Absence,
    pub since: Time,
    /// `None` when only the human can bring the agent back.
    pub until: Option<Time>,
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub strikes: u32,
    pub waits: u32,
    /// How often its prompt limit was halved, because the model refused the length.
    pub shrink: u32,
    pub out: Option<Out>,
    pub last_failure: Option<String>,
}

impl Standing {
    pub fn benched(&self) -> bool {
        self.strikes >= MAX_STRIKES
    }

    pub fn available(&self) -> bool {
        !self.benched() && self.out.is_none()
    }

    pub(super) fn succeed(&mut self) {
        (self.strikes, self.waits) = (0, 0);
    }

    pub(super) fn strike(&mut self, why: &str) {
        self.strikes += 1;
        self.last_failure = Some(why.into());
    }

    /// One more chance, at a new stage or task.
    pub(super) fn parole(&mut self) {
        self.strikes = self.strikes.min(MAX_STRIKES - 1);
    }

    pub(super) fn fail(&mut self, failure: &Failure, at: Time, patient: bool) {
        let (why, first_wait) = match failure.kind {
            FailureKind::Cancelled => return,
            FailureKind::Quota => (Absence::Quota, Some(60)),
            FailureKind::RateLimit => (Absence::RateLimit, Some(15)),
            FailureKind::Login => (Absence::Login, None),
            // It may be a limit whose wording has changed, and that must not end a night's work.
            FailureKind::Unknown
                if patient && self.strikes + 1 == MAX_STRIKES && self.waits < UNKNOWN_WAITS =>
            {
                (Absence::Error, Some(60))
            }
            kind => {
                self.strike(&failure.detail);
                self.shrink += u32::from(kind == FailureKind::TooLong);
                if kind == FailureKind::Missing {
                    self.strikes = MAX_STRIKES;
                }
                return;
            }
        };
        let backoff =
            first_wait.map(|first: i64| at + TimeDelta::seconds((first << self.waits.min(8)).min(3600)));
        // A reset time that has already passed would make a tight loop.
        let stated = failure.resets_at.filter(|reset| *reset > at || self.waits == 0);
        self.waits += 1;
        let until = stated.or(backoff).filter(|_| self.waits < MAX_WAITS);
        self.out = Some(Out { why, since: at, until, detail: failure.detail.clone() });
    }
}
