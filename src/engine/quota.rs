//! What is left of an account's quota, and when that keeps an agent from being called.

use serde::{Deserialize, Serialize};

use super::availability::{Absence, Out};
use super::ids::Time;
use super::settings::Agent;
use super::words::is_default;

/// As a CLI told it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub windows: Vec<QuotaWindow>,
    /// Until then, calls are billed on top of the plan.
    #[serde(skip_serializing_if = "is_default")]
    pub extra_usage_until: Option<Time>,
}

/// One limit of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    /// Such as `5-hour`.
    pub name: String,
    pub used_percent: f64,
    pub resets_at: Time,
    /// It limits only the models that have this in their names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
}

impl QuotaWindow {
    pub fn left_percent(&self) -> f64 {
        (100.0 - self.used_percent).clamp(0.0, 100.0)
    }

    fn limits(&self, agent: &Agent) -> bool {
        let Some(limited) = &self.model else {
            return true;
        };
        let model = agent.options.model.as_deref().unwrap_or_default();
        model.to_lowercase().contains(&limited.to_lowercase())
    }

    fn keeps_out(&self, agent: &Agent, now: Time) -> Option<Out> {
        let (name, left) = (&self.name, self.left_percent());
        let reserve = agent.options.reserve.unwrap_or(0);
        let (why, detail) = if left == 0.0 && !agent.options.extra_usage {
            (Absence::Quota, format!("its {name} limit is used up"))
        } else if reserve > 0 && left <= f64::from(reserve) {
            let detail =
                format!("{left:.0}% of its {name} limit is left, and `reserve` keeps {reserve}%");
            (Absence::Reserve, detail)
        } else {
            return None;
        };
        Some(Out {
            why,
            since: now,
            until: Some(self.resets_at),
            detail,
        })
    }
}

impl Quota {
    /// Those that have not reset since.
    pub fn windows_at(&self, now: Time) -> impl Iterator<Item = &QuotaWindow> {
        self.windows.iter().filter(move |it| it.resets_at > now)
    }

    /// Why this agent is not to be called on the account now. Of several reasons, the one that
    /// lasts longest.
    pub fn keeps_out(&self, agent: &Agent, now: Time) -> Option<Out> {
        let limits = self.windows_at(now).filter(|window| window.limits(agent));
        let reasons = limits.filter_map(|window| window.keeps_out(agent, now));
        reasons
            .chain(self.unwanted_extra_usage(agent, now))
            .max_by_key(|out| out.until)
    }

    fn unwanted_extra_usage(&self, agent: &Agent, now: Time) -> Option<Out> {
        let until = self.extra_usage_until.filter(|until| *until > now)?;
        (!agent.options.extra_usage).then(|| Out {
            why: Absence::ExtraUsage,
            since: now,
            until: Some(until),
            detail: "its plan is used up, and more calls would be billed as extra usage; \
                     `extra_usage: true` in peers.yaml allows that"
                .into(),
        })
    }

    /// Takes in a later report. Calls end in any order and tell of different windows, so what that
    /// one leaves out stays until it resets.
    pub fn update(&mut self, later: Quota, now: Time) {
        let is_replaced = |old: &QuotaWindow| later.windows.iter().any(|new| new.name == old.name);
        self.windows
            .retain(|old| old.resets_at > now && !is_replaced(old));
        self.windows.extend(later.windows);
        self.extra_usage_until = self.extra_usage_until.max(later.extra_usage_until);
    }
}
