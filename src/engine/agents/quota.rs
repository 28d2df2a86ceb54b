//! What is left of an account's quota.

use serde::{Deserialize, Serialize};

use crate::engine::ids::Time;
use crate::engine::words::is_default;

/// An account's quota, as a CLI reported it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub windows: Vec<QuotaWindow>,
    /// The time until which calls are billed on top of the plan.
    #[serde(skip_serializing_if = "is_default")]
    pub extra_usage_until: Option<Time>,
}

/// One limit of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    /// The limit's name, such as `5-hour`.
    pub name: String,
    pub used_percent: f64,
    pub resets_at: Time,
    /// If set, the limit applies only to models that have this in their names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
}

impl QuotaWindow {
    pub fn left_percent(&self) -> f64 {
        (100.0 - self.used_percent).clamp(0.0, 100.0)
    }
}

impl Quota {
    /// Returns the limits that have not reset by `now`.
    pub fn windows_at(&self, now: Time) -> impl Iterator<Item = &QuotaWindow> {
        self.windows.iter().filter(move |it| it.resets_at > now)
    }

    /// Merges in a later report. Calls end in any order and report different windows, so a window
    /// that the report leaves out stays until it resets.
    pub fn update(&mut self, later: Quota, now: Time) {
        let is_replaced = |old: &QuotaWindow| later.windows.iter().any(|new| new.name == old.name);
        self.windows
            .retain(|old| old.resets_at > now && !is_replaced(old));
        self.windows.extend(later.windows);
        self.extra_usage_until = self.extra_usage_until.max(later.extra_usage_until);
    }
}
