//! Decides when the remaining quota keeps an agent from being called.

use super::availability::{Unavailability, UnavailableReason};
use super::quota::{Quota, QuotaWindow};
use crate::engine::ids::Time;
use crate::engine::settings::choices::Agent;

impl Quota {
    /// Returns why this agent may not be called on the account now. If there are several reasons,
    /// it returns the one that lasts longest.
    pub fn keeps_out(&self, agent: &Agent, now: Time) -> Option<Unavailability> {
        let limits = self.windows_at(now).filter(|window| window.limits(agent));
        let reasons = limits.filter_map(|window| window.keeps_out(agent, now));
        reasons
            .chain(self.unwanted_extra_usage(agent, now))
            .max_by_key(|out| out.until)
    }

    fn unwanted_extra_usage(&self, agent: &Agent, now: Time) -> Option<Unavailability> {
        let until = self.extra_usage_until.filter(|until| *until > now)?;
        (!agent.options.extra_usage).then(|| Unavailability {
            why: UnavailableReason::ExtraUsage,
            since: now,
            until: Some(until),
            detail: "its plan is used up, and more calls would be billed as extra usage; \
                     `extra_usage: true` in peers.yaml allows that"
                .into(),
        })
    }
}

impl QuotaWindow {
    fn limits(&self, agent: &Agent) -> bool {
        let Some(limited) = &self.model else {
            return true;
        };
        let model = agent.options.model.as_deref().unwrap_or_default();
        model.to_lowercase().contains(&limited.to_lowercase())
    }

    fn keeps_out(&self, agent: &Agent, now: Time) -> Option<Unavailability> {
        let (name, left) = (&self.name, self.left_percent());
        let reserve = agent.options.reserve.unwrap_or(0);
        let (why, detail) = if left == 0.0 && !agent.options.extra_usage {
            (
                UnavailableReason::Quota,
                format!("its {name} limit is used up"),
            )
        } else if reserve > 0 && left <= f64::from(reserve) {
            let detail =
                format!("{left:.0}% of its {name} limit is left, and `reserve` keeps {reserve}%");
            (UnavailableReason::Reserve, detail)
        } else {
            return None;
        };
        Some(Unavailability {
            why,
            since: now,
            until: Some(self.resets_at),
            detail,
        })
    }
}
