//! Whether an agent can be called, and if not, why and until when.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::call::{Failure, FailureKind};
use crate::engine::ids::Time;
use crate::engine::settings::choices::Choices;
use crate::engine::words::{is_default, words};

/// This many failures in a row end a peer's part in the stage, or alpha's job.
const MAX_STRIKES: u32 = 3;
/// After this many quota or rate-limit failures in a row, the job waits for the user.
const MAX_WAITS: u32 = 24;
/// How often an unknown error is waited out. This is enough to outlast a five-hour limit.
const UNKNOWN_WAITS: u32 = 11;
const LONGEST_BACKOFF_SECONDS: i64 = 3600;

words!(UnavailableReason {
    Quota = "quota",
    RateLimit = "rate_limit",
    Login = "login",
    Budget = "budget",
    /// What is left of its quota is kept for the user.
    Reserve = "reserve",
    ExtraUsage = "extra_usage",
    Error = "error",
});

impl UnavailableReason {
    /// Returns whether the reason comes from the agent's own settings. Another agent on the same
    /// account may then go on.
    pub fn is_by_choice(self) -> bool {
        matches!(self, Self::Budget | Self::Reserve | Self::ExtraUsage)
    }
}

/// Why an agent cannot be called, and until when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unavailability {
    pub why: UnavailableReason,
    pub since: Time,
    /// When the agent is back. `None` if only the user can bring it back.
    pub until: Option<Time>,
    pub detail: String,
}

/// An agent's recent failures, and whether it can be called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Availability {
    /// How many times in a row it has failed.
    pub strikes: u32,
    /// How many limits in a row were waited out.
    pub waits: u32,
    /// How often its prompt limit was halved, because the model refused the length.
    pub shrink: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub out: Option<Unavailability>,
    #[serde(skip_serializing_if = "is_default")]
    pub last_failure: Option<String>,
}

impl Availability {
    /// Returns whether it has failed too often in a row to be called.
    pub fn has_failed_too_often(&self) -> bool {
        self.strikes >= MAX_STRIKES
    }

    pub fn can_be_called(&self) -> bool {
        !self.has_failed_too_often() && self.out.is_none()
    }

    pub(in crate::engine) fn after_success(self) -> Self {
        Self {
            strikes: 0,
            waits: 0,
            ..self
        }
    }

    pub(in crate::engine) fn after_strike(self, why: &str) -> Self {
        Self {
            strikes: self.strikes + 1,
            last_failure: Some(why.into()),
            ..self
        }
    }

    pub(in crate::engine) fn allow_one_more_try(self) -> Self {
        Self {
            strikes: self.strikes.min(MAX_STRIKES - 1),
            ..self
        }
    }

    /// Clears a quota limit when the agent changes model, since the limit may be the last model's.
    /// If it is the account's, the account reports it again and no call is made.
    pub(in crate::engine) fn with_another_model(mut self) -> Self {
        self.out.take_if(|out| {
            matches!(
                out.why,
                UnavailableReason::Quota | UnavailableReason::Reserve
            )
        });
        self
    }

    /// Returns the state after the user resumes the job. Whatever only the user could fix is tried
    /// again.
    pub(in crate::engine) fn after_resume(self) -> Self {
        let out = self
            .out
            .clone()
            .filter(|out| out.until.is_some() && !out.why.is_by_choice());
        Self {
            out,
            ..self.after_success()
        }
    }

    /// Returns the state after the user asks for a retry, even though the limit has not reset.
    pub(in crate::engine) fn after_forced_retry(self) -> Self {
        Self {
            out: None,
            ..self.after_success()
        }
    }

    pub(in crate::engine) fn after_failure(
        self,
        failure: &Failure,
        at: Time,
        choices: &Choices,
    ) -> Self {
        // It may be a limit whose wording has changed, and that must not end a night's work.
        let waits_out_unknown_errors =
            choices.autopilot() && self.strikes + 1 == MAX_STRIKES && self.waits < UNKNOWN_WAITS;
        match failure.kind {
            FailureKind::Cancelled => self,
            FailureKind::Quota => self.sit_out(UnavailableReason::Quota, Some(60), failure, at),
            FailureKind::RateLimit => {
                self.sit_out(UnavailableReason::RateLimit, Some(15), failure, at)
            }
            FailureKind::Login => self.sit_out(UnavailableReason::Login, None, failure, at),
            FailureKind::Unknown if waits_out_unknown_errors => {
                self.sit_out(UnavailableReason::Error, Some(60), failure, at)
            }
            FailureKind::TooLong => Self {
                shrink: self.shrink + 1,
                ..self.after_strike(&failure.detail)
            },
            FailureKind::Missing => Self {
                strikes: MAX_STRIKES,
                ..self.after_strike(&failure.detail)
            },
            _ => self.after_strike(&failure.detail),
        }
    }

    fn sit_out(
        self,
        why: UnavailableReason,
        first_wait_seconds: Option<i64>,
        failure: &Failure,
        at: Time,
    ) -> Self {
        let doubled = |first: i64| (first << self.waits.min(8)).min(LONGEST_BACKOFF_SECONDS);
        let backoff = first_wait_seconds.map(|first| at + TimeDelta::seconds(doubled(first)));
        // A reset time that has already passed would make a tight loop.
        let stated = failure
            .resets_at
            .filter(|reset| *reset > at || self.waits == 0);
        let waits = self.waits + 1;
        let until = if waits < MAX_WAITS {
            stated.or(backoff)
        } else {
            None
        };
        Self {
            waits,
            out: Some(Unavailability {
                why,
                since: at,
                until,
                detail: failure.detail.clone(),
            }),
            ..self
        }
    }
}
