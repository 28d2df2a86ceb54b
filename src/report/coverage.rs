//! Which test or review covers each point of the topic.

use super::evidence;
use crate::engine::{Focus, Point};
use crate::text::cell;

/// Returns a line of Markdown for each point.
pub fn lines(focus: &Focus) -> Vec<String> {
    let covered = focus
        .points()
        .iter()
        .map(|Point { point, covered_by }| match covered_by {
            Some(cover) => format!("{}: {}", cell(point, 400), cell(cover, 400)),
            None => format!("{}: **no test or review covers it**", cell(point, 400)),
        });
    let unmet = focus.unmet_after(focus.stages()).into_iter();
    let unmet = unmet.map(|point| format!("{}: **not met**", cell(&point, 400)));
    let mut lines: Vec<_> = covered.chain(unmet).collect();
    let has_built = evidence::build(focus).is_some_and(|stage| stage.outcome().is_some());
    if lines.is_empty() && has_built && !focus.review_only() {
        lines.push("Alpha listed no points, so none is known to be covered.".into());
    }
    lines
}
