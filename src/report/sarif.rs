//! A review as SARIF 2.1.0, for code scanning. GitHub refuses a whole file for one result with no
//! location, so every result has a file and a line.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{
    self, ArtifactLocation, Invocation, Location, Message, MultiformatMessageString,
    PhysicalLocation, Region, ReportingDescriptor, ResultLevel, Run, Sarif, Tool, ToolComponent,
};

use super::holds;
use super::review::{PlacedFinding, ReviewReport};
use crate::engine::{Hold, Severity, Word};
use crate::text;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');
const HELD: &str = "held";
const RULES: [(&str, &str); 4] = [
    (
        "blocker",
        "A reviewer found a fault that must not be merged",
    ),
    ("major", "A reviewer found a fault that should be fixed"),
    ("minor", "A reviewer found a small fault"),
    (
        HELD,
        "The tests and checks could not prove these lines, so a person should read them",
    ),
];
/// The most results that code scanning shows of one run.
const MOST_RESULTS: usize = 5000;

pub fn of(review: &ReviewReport) -> Sarif {
    let driver = ToolComponent::builder()
        .name("paircode")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(RULES.map(rule).to_vec())
        .build();
    let invocation = Invocation::builder()
        .execution_successful(review.focus.is_read_whole())
        .exit_code_description(review.headline())
        .build();
    let findings = review
        .findings
        .iter()
        .map(|it| of_finding(it, review.files));
    let holds = review.holds.iter().map(|it| of_hold(it, review.files));
    let run = Run::builder()
        .tool(Tool::builder().driver(driver).build())
        .invocations(vec![invocation])
        .results(findings.chain(holds).take(MOST_RESULTS).collect::<Vec<_>>())
        .build();
    Sarif::builder()
        .schema(sarif::SCHEMA_URL)
        .version(sarif::Version::V2_1_0.to_string())
        .runs(vec![run])
        .build()
}

fn rule((id, meaning): (&str, &str)) -> ReportingDescriptor {
    let meaning = MultiformatMessageString::builder().text(meaning).build();
    ReportingDescriptor::builder()
        .id(id)
        .short_description(meaning.clone())
        .full_description(meaning.clone())
        .help(meaning)
        .build()
}

fn of_finding(placed: &PlacedFinding, files: &[String]) -> sarif::Result {
    let says = placed.finding.says();
    let level = match says.severity {
        Severity::Blocker | Severity::Major => ResultLevel::Error,
        Severity::Minor => ResultLevel::Note,
    };
    let place = match &placed.source {
        Some(source) => location(&source.path, source.lines.clone()),
        None => location(nearest(says.file(), files), None),
    };
    let words = format!(
        "{}\n\n{}\n\n({})",
        says.title,
        says.detail,
        placed.standing()
    );
    result(
        says.severity.word(),
        level,
        &words,
        place,
        placed.fingerprint(),
    )
}

fn of_hold(hold: &Hold, files: &[String]) -> sarif::Result {
    let place = match hold.places.first() {
        Some(first) => location(
            nearest(first.path(), files),
            first.line().filter(|it| *it > 0).map(|it| it..=it),
        ),
        None => location(nearest("", files), None),
    };
    let fingerprint = text::sha256(&hold.text)[..16].into();
    result(
        HELD,
        ResultLevel::Warning,
        &holds::plain(hold),
        place,
        fingerprint,
    )
}

/// Returns the changed file of this name, or else the first one.
fn nearest<'a>(name: &str, files: &'a [String]) -> &'a str {
    let named = files.iter().find(|it| *it == name);
    named.or(files.first()).map_or(".", String::as_str)
}

fn result(
    rule: &str,
    level: ResultLevel,
    words: &str,
    place: Location,
    fingerprint: String,
) -> sarif::Result {
    // In a message, square brackets would make a link.
    let words = words.replace('[', "\\[").replace(']', "\\]");
    sarif::Result::builder()
        .rule_id(rule)
        .level(level)
        .message(Message::builder().text(words).build())
        .locations(vec![place])
        .partial_fingerprints(BTreeMap::from([("paircode/v1".to_owned(), fingerprint)]))
        .build()
}

fn location(path: &str, lines: Option<RangeInclusive<usize>>) -> Location {
    let uri = utf8_percent_encode(path, IN_A_PATH).to_string();
    let (first, last) = lines.map_or((1, 1), RangeInclusive::into_inner);
    let place = PhysicalLocation::builder()
        .artifact_location(ArtifactLocation::builder().uri(uri).build())
        .region(
            Region::builder()
                .start_line(first as i64)
                .end_line(last as i64)
                .build(),
        )
        .build();
    Location::builder().physical_location(place).build()
}
