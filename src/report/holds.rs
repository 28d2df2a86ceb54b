//! A job's holds and assumptions, and what was measured of its change, in words.

use crate::engine::{CoverageGap, Focus, Hold, Stage, TestList, Version};
use crate::text::{self, cell};

/// The number of places that one line names.
const NAMED: usize = 4;

/// Returns a hold as one line of plain text, with the places to read.
pub fn plain(hold: &Hold) -> String {
    let places = hold
        .places
        .iter()
        .take(NAMED)
        .map(|it| text::line(&it.to_string(), 200));
    let places = text::list(places, ", ");
    match hold.places.len().saturating_sub(NAMED) {
        _ if places.is_empty() => hold.text.clone(),
        0 => format!("{} Read {places}.", hold.text),
        more => format!("{} Read {places} and {more} more.", hold.text),
    }
}

/// Returns a line of Markdown for each of the job's holds.
pub fn lines(focus: &Focus) -> Vec<String> {
    let line = |hold: &Hold| format!("Held: {}", cell(&plain(hold), 1500));
    focus.holds().iter().map(line).collect()
}

/// Returns a line of Markdown for each of alpha's assumptions.
pub fn assumptions(focus: &Focus) -> Vec<String> {
    focus.assumptions().iter().map(|it| cell(it, 400)).collect()
}

/// Returns how many tests ran on the base and on the change, as far as that is known.
pub fn test_counts(focus: &Focus, stage: &Stage) -> (Option<usize>, Option<usize>) {
    let verify = stage.latest_version().and_then(Version::verify);
    let [before, now] = [focus.tests_before(stage), verify]
        .map(|ran| ran?.measured.tests.as_ref().map(TestList::ran));
    (before, now)
}

/// Returns a gap's lines, as in `src/a.rs:10-12`.
pub fn gap(gap: &CoverageGap) -> String {
    let path = text::line(&gap.path, 200);
    if gap.first == gap.last {
        format!("{path}:{}", gap.first)
    } else {
        format!("{path}:{}-{}", gap.first, gap.last)
    }
}

/// Returns a line of Markdown on what was measured, and what was not. A release that measured
/// nothing gets none.
pub fn measured(focus: &Focus, stage: &Stage) -> Option<String> {
    let work = stage.latest_version()?;
    let facts = work.checkpoint()?.facts.as_ref()?;
    let mut sentences = vec![match test_counts(focus, stage) {
        (_, None) => {
            "The command's tests could not be counted, so its exit code is taken at its word."
                .into()
        }
        (None, Some(now)) => format!("{} ran.", text::count(now, "test")),
        (Some(before), Some(now)) => format!(
            "{} ran, and {before} on the base.",
            text::count(now, "test")
        ),
    }];
    match work.coverage() {
        Some(coverage) => {
            if coverage.total > 0 {
                sentences.push(format!(
                    "They executed {} of {}.",
                    coverage.run,
                    text::count(coverage.total, "changed line")
                ));
            }
            let excused = coverage.gaps.iter().filter(|it| it.is_excused());
            let excused = text::list(excused.take(NAMED).map(gap), ", ");
            if !excused.is_empty() {
                sentences.push(format!(
                    "Error handling that did not run: {}.",
                    cell(&excused, 400)
                ));
            }
            if !coverage.unmeasured.is_empty() {
                sentences.push(format!(
                    "Lines were not measured in {}.",
                    cell(&coverage.unmeasured.join(", "), 200)
                ));
            }
        }
        None if facts.needs_tests && work.green() => {
            sentences.push("No lines were measured.".into())
        }
        None => {}
    }
    Some(format!("Measured: {}", sentences.join(" ")))
}
