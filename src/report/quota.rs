//! What is left of each agent's quota, in words.

use std::collections::BTreeMap;

use super::wording::clock;
use crate::engine::{AgentId, Call, Quota, Time};
use crate::text;

/// Returns the latest quota that these calls have seen for each agent's account.
pub fn by_agent<'a>(calls: impl IntoIterator<Item = &'a Call>) -> BTreeMap<AgentId, Quota> {
    let mut known = BTreeMap::<_, Quota>::new();
    for call in calls {
        for told in call.sent().quota.iter().chain(&call.usage().quota) {
            let of_agent = known.entry(call.order().agent.clone()).or_default();
            of_agent.update(told.clone(), call.started());
        }
    }
    known
}

/// Describes a quota, as in `58% of the 5-hour limit left until 13:11`. Returns `None` if all that
/// is known has expired.
pub fn left(quota: &Quota, now: Time) -> Option<String> {
    let mut parts = vec![];
    for window in quota.windows_at(now) {
        parts.push(format!(
            "{:.0}% of the {} limit left until {}",
            window.left_percent(),
            text::line(&window.name, 40),
            clock(window.resets_at, now)
        ));
    }
    let billed_until = quota.extra_usage_until.filter(|until| *until > now);
    parts.extend(billed_until.map(|it| format!("on paid extra usage until {}", clock(it, now))));
    (!parts.is_empty()).then(|| parts.join(", "))
}
