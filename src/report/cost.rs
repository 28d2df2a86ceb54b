//! What calls have cost. A call that reported no cost is never shown as free.

use std::fmt;

use crate::engine::Call;
use crate::text;

/// The total cost of some calls, as far as it is known.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub known_usd: Option<f64>,
    /// The number of calls that have ended and reported no cost.
    pub unknown_calls: usize,
}

impl Cost {
    pub fn of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Self {
        let mut cost = Self::default();
        for call in calls.into_iter().filter(|call| call.ended().is_some()) {
            match call.usage().cost_usd {
                Some(dollars) => *cost.known_usd.get_or_insert(0.0) += dollars,
                None => cost.unknown_calls += 1,
            }
        }
        cost
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", dollars(self.known_usd))?;
        if self.known_usd.is_some() && self.unknown_calls > 0 {
            write!(
                f,
                " plus {} of unknown cost",
                text::count(self.unknown_calls, "call")
            )?;
        }
        Ok(())
    }
}

pub fn dollars(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".into(),
        Some(cost) if cost > 0.0 && cost < 0.005 => "under $0.01".into(),
        Some(cost) => format!("${cost:.2}"),
    }
}
