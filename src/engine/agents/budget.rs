//! An agent's daily budgets.

use serde::{Deserialize, Serialize};

use super::availability::{Unavailability, UnavailableReason};
use crate::engine::ids::Time;
use crate::engine::settings::choices::Agent;
use crate::text;

/// What one agent has used today on one account, in all jobs together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DailySpending {
    requests: u64,
    usd: f64,
}

impl DailySpending {
    /// Counts a call when it is admitted, so that parallel calls cannot overshoot the budget.
    pub fn add_request(&mut self) {
        self.requests += 1;
    }

    pub fn add_cost(&mut self, usd: f64) {
        self.usd += usd;
    }

    /// Returns why the agent may not be called before `tomorrow`, if one of its budgets is used up.
    pub fn keeps_out(&self, agent: &Agent, now: Time, tomorrow: Time) -> Option<Unavailability> {
        let options = &agent.options;
        let budget = match (options.daily_budget_requests, options.daily_budget_usd) {
            (Some(requests), _) if self.requests >= requests => {
                text::count(requests as usize, "request")
            }
            (_, Some(usd)) if self.usd >= usd => format!("${usd}"),
            _ => return None,
        };
        Some(Unavailability {
            why: UnavailableReason::Budget,
            since: now,
            until: Some(tomorrow),
            detail: format!("its daily budget of {budget} is used up"),
        })
    }
}
