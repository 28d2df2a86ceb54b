//! What alpha says of its work, for the morning: its summary, its assumptions and its points.

use std::collections::BTreeMap;

use crate::engine::agents::reply::Point;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Outcome;
use crate::engine::state::stage::Stage;
use crate::engine::words::letters;

impl Focus {
    /// Returns alpha's latest summary.
    pub fn summary(&self) -> Option<&str> {
        let verdicts = self
            .stages
            .iter()
            .rev()
            .filter_map(|stage| self.verdict(stage));
        verdicts
            .map(|it| it.summary.as_str())
            .find(|it| !it.is_empty())
    }

    /// Returns alpha's summary of the change, and then that of each follow-up. A follow-up's is
    /// about the follow-up alone. Bringing the change up to date is none.
    pub fn summaries(&self) -> Vec<&str> {
        let builds = self
            .stages
            .iter()
            .filter(|it| it.executes() && it.update.is_none());
        let builds = builds.filter(|it| it.outcome != Some(Outcome::Blocked));
        let verdicts = builds.filter_map(|stage| self.verdict(stage));
        let mut all: Vec<_> = verdicts.map(|it| it.summary.as_str()).collect();
        all.retain(|it| !it.is_empty());
        all.dedup();
        if all.is_empty() && self.blocking_reply().is_none() {
            all.extend(self.summary());
        }
        all
    }

    /// Returns the choices that the topic left open, and how alpha made them. A revision's list
    /// takes the place of the one before it, in the same stage and task.
    pub fn assumptions(&self) -> Vec<&str> {
        let mut lists = BTreeMap::new();
        for call in self
            .calls
            .iter()
            .filter(|it| it.order.agent.is_alpha() && it.order.repairs.is_none())
        {
            if let Some(block) = call.block().filter(|it| !it.assumptions.is_empty()) {
                lists.insert((call.order.stage, call.order.task), &block.assumptions);
            }
        }
        let mut all: Vec<&str> = vec![];
        let unanswered = self
            .open_questions()
            .map(|it| &it.assume)
            .filter(|it| !it.is_empty());
        for assumption in unanswered.chain(lists.into_values().flatten()) {
            if all.iter().all(|it| letters(it) != letters(assumption)) {
                all.push(assumption);
            }
        }
        all
    }

    /// Returns alpha's latest list of points since the last build began. That is the list of the
    /// closing `ask` stage, if it has one.
    pub fn points(&self) -> &[Point] {
        let has_built = |stage: &Stage| stage.executes() && stage.latest_version().is_some();
        let build = self.stages.iter().rposition(has_built);
        let since = build.map_or(&[][..], |index| &self.stages[index..]);
        let blocks = since.iter().flat_map(|stage| {
            [
                self.last_writing(stage).and_then(|it| it.block()),
                self.verdict(stage),
            ]
        });
        let mut lists = blocks.flatten().map(|block| block.points.as_slice());
        lists.rfind(|points| !points.is_empty()).unwrap_or_default()
    }
}
