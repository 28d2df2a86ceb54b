//! What each agent contributed and what it cost, to show which subscriptions are worth their price.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cost::{Cost, dollars};
use crate::engine::{FailureKind, Finding, Focus, StageId};
use crate::text;

/// One agent's totals of calls, cost and findings.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub agent: String,
    pub calls: usize,
    /// The number of calls that failed and reviews that did not count.
    pub failures: usize,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub calls_without_cost: usize,
    pub raised: usize,
    /// The number of its findings that were fixed, or agreed to be follow-up work.
    pub accepted: usize,
    pub reproduced: usize,
    /// The number of its accepted findings for which no other peer raised the same title or line.
    pub alone: usize,
    pub cost_per_accepted_usd: Option<f64>,
}

pub const COLUMNS: [&str; 10] = [
    "agent",
    "calls",
    "failures",
    "time",
    "cost",
    "raised",
    "accepted",
    "reproduced",
    "alone",
    "cost per accepted",
];

impl Row {
    pub fn cells(&self) -> [String; 10] {
        let count = |number: usize| {
            if self.agent == "alpha" {
                "-".into()
            } else {
                number.to_string()
            }
        };
        let each = if self.accepted == 0 {
            "-".into()
        } else if self.calls_without_cost > 0 && self.cost_usd.is_some() {
            format!("at least {}", dollars(self.cost_per_accepted_usd))
        } else {
            dollars(self.cost_per_accepted_usd)
        };
        let (calls, failures) = (self.calls.to_string(), self.failures.to_string());
        [
            self.agent.clone(),
            calls,
            failures,
            text::duration(self.seconds),
            Cost {
                known_usd: self.cost_usd,
                unknown_calls: self.calls_without_cost,
            }
            .to_string(),
            count(self.raised),
            count(self.accepted),
            count(self.reproduced),
            count(self.alone),
            each,
        ]
    }

    pub fn sentence(&self) -> String {
        let cells = self.cells();
        format!(
            "{}: {}",
            self.agent,
            text::list(
                COLUMNS
                    .iter()
                    .zip(&cells)
                    .skip(1)
                    .map(|(name, value)| format!("{name} {value}")),
                ", "
            )
        )
    }
}

/// Returns a row for each agent, alpha first.
pub fn of<F: std::borrow::Borrow<Focus>>(focuses: impl IntoIterator<Item = F>) -> Vec<Row> {
    let mut rows: BTreeMap<String, Row> = BTreeMap::new();
    for focus in focuses {
        let focus = focus.borrow();
        for peer in focus.peers() {
            rows.entry(peer.to_string()).or_default();
        }
        for call in focus.calls() {
            let row = rows.entry(call.order().agent.role().into()).or_default();
            row.calls += 1;
            if call.why_invalid().is_some()
                || call
                    .failure()
                    .is_some_and(|it| it.kind != FailureKind::Cancelled)
            {
                row.failures += 1;
            }
            row.seconds += call.usage().seconds;
            let cost = Cost::of([call]);
            row.calls_without_cost += cost.unknown_calls;
            if let Some(dollars) = cost.known_usd {
                *row.cost_usd.get_or_insert(0.0) += dollars;
            }
        }
        let mut authors: BTreeMap<(StageId, String), Vec<&str>> = BTreeMap::new();
        let marks = |finding: &Finding| {
            let line = Some(finding.says().place.clone()).filter(|place| place.contains(':'));
            [Some(finding.says().gist()), line]
                .map(|mark| mark.map(|mark| (finding.raised().stage, mark)))
                .into_iter()
                .flatten()
        };
        for finding in focus.ledger().iter() {
            for mark in marks(finding) {
                authors
                    .entry(mark)
                    .or_default()
                    .push(finding.author().as_str());
            }
        }
        for finding in focus.ledger().iter() {
            let shared = marks(finding).any(|mark| {
                authors[&mark]
                    .iter()
                    .any(|author| *author != finding.author().as_str())
            });
            for author in finding.authors() {
                let row = rows.entry(author.to_string()).or_default();
                row.raised += 1;
                if finding.accepted() {
                    row.accepted += 1;
                }
                if finding.reproduced() {
                    row.reproduced += 1;
                }
                if finding.accepted() && !shared && finding.duplicates().is_empty() {
                    row.alone += 1;
                }
            }
        }
    }
    let finish = |(agent, row): (String, Row)| Row {
        agent,
        cost_per_accepted_usd: if row.accepted > 0 {
            row.cost_usd.map(|cost| cost / row.accepted as f64)
        } else {
            None
        },
        ..row
    };
    let mut rows: Vec<_> = rows.into_iter().map(finish).collect();
    rows.sort_by_key(|row| row.agent != "alpha");
    rows
}
