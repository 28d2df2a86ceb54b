//! A review as SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{
    self, ArtifactLocation, Invocation, Location, Message, PhysicalLocation, Region,
    ReportingDescriptor, ResultLevel, Run, Sarif, Tool, ToolComponent,
};

use super::review::{PlacedFinding, ReviewReport, SourceLines};
use crate::engine::{Severity, Word};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn of(review: &ReviewReport) -> Sarif {
    let rule = |severity: &&str| ReportingDescriptor::builder().id(*severity).build();
    let driver = ToolComponent::builder()
        .name("paircode")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(Severity::words().iter().map(rule).collect::<Vec<_>>())
        .build();
    let invocation = Invocation::builder()
        .execution_successful(review.focus.is_read_whole())
        .exit_code_description(review.headline())
        .build();
    let run = Run::builder()
        .tool(Tool::builder().driver(driver).build())
        .invocations(vec![invocation])
        .results(review.findings.iter().map(result).collect::<Vec<_>>())
        .build();
    Sarif::builder()
        .schema(sarif::SCHEMA_URL)
        .version(sarif::Version::V2_1_0.to_string())
        .runs(vec![run])
        .build()
}

fn result(placed: &PlacedFinding) -> sarif::Result {
    let says = placed.finding.says();
    let level = match says.severity {
        Severity::Blocker | Severity::Major => ResultLevel::Error,
        Severity::Minor => ResultLevel::Note,
    };
    let text = format!(
        "{}\n\n{}\n\n({})",
        says.title,
        says.detail,
        placed.standing()
    );
    // In a message, square brackets would make a link.
    let text = text.replace('[', "\\[").replace(']', "\\]");
    let fingerprint = ("paircode/v1".to_owned(), placed.fingerprint());
    sarif::Result::builder()
        .rule_id(says.severity.word())
        .level(level)
        .message(Message::builder().text(text).build())
        .locations(placed.source.iter().map(location).collect::<Vec<_>>())
        .partial_fingerprints(BTreeMap::from([fingerprint]))
        .build()
}

fn location(source: &SourceLines) -> Location {
    let uri = utf8_percent_encode(&source.path, IN_A_PATH).to_string();
    let mut place = PhysicalLocation::builder()
        .artifact_location(ArtifactLocation::builder().uri(uri).build())
        .build();
    place.region = source.lines.as_ref().map(|lines| {
        let (first, last) = (*lines.start() as i64, *lines.end() as i64);
        Region::builder().start_line(first).end_line(last).build()
    });
    Location::builder().physical_location(place).build()
}
