//! The result of `paircode review`: findings as a compiler prints them, and as JSON.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde_json::{Value, json};

use super::json::ReportJson;
use super::{evidence, holds, page, wording};
use crate::engine::{Finding, Focus, GateFailure, Hold, Proof, Shortfall};
use crate::text::{self, pattern};

const MOST_LINES: usize = 8;

/// The findings of `paircode review`, and whether the change passes.
pub struct ReviewReport<'a> {
    pub focus: &'a Focus,
    /// The findings that still stand, the most serious first.
    pub findings: Vec<PlacedFinding<'a>>,
    pub dismissed: usize,
    pub holds: Vec<Hold>,
    /// Why the change does not pass, if it does not.
    pub failure: Option<GateFailure>,
    /// The files that the change touches.
    pub files: &'a [String],
}

/// A finding with the source lines that it points to.
pub struct PlacedFinding<'a> {
    pub finding: &'a Finding,
    /// The source that the finding's `where` names, if that is a file of the reviewed tree.
    pub source: Option<SourceLines>,
}

/// A file, and the lines in it that a finding names.
pub struct SourceLines {
    /// The file's path from the top of the repository.
    pub path: String,
    /// The line numbers that the finding names, if the file has such lines.
    pub lines: Option<RangeInclusive<usize>>,
    /// The text of the first few of those lines.
    pub text: Vec<String>,
}

impl SourceLines {
    /// Finds the lines that `place` names, as in `a.rs:10`, `a.rs:10:4`, `a.rs:10-12` or
    /// `a.rs#L10-L12`.
    pub fn at(path: String, content: &str, place: &str) -> Self {
        let numbers = pattern!(r"[:#] ?L?(\d+)(?: ?[-–] ?L?(\d+))?").captures(place);
        let number = |group| numbers.as_ref()?.get(group)?.as_str().parse::<usize>().ok();
        let count = content.lines().count();
        let first = number(1).filter(|first| (1..=count).contains(first));
        let lines = first.map(|first| first..=number(2).unwrap_or(first).clamp(first, count));
        let wanted = (1..).zip(content.lines());
        let wanted =
            wanted.filter(|(number, _)| lines.as_ref().is_some_and(|it| it.contains(number)));
        let text = wanted
            .take(MOST_LINES)
            .map(|(_, line)| text::head(line, 200).into());
        Self {
            text: text.collect(),
            path,
            lines,
        }
    }
}

impl PlacedFinding<'_> {
    /// Returns an id that stays the same in a later review, if the file, the wording and the first
    /// line of code do.
    pub fn fingerprint(&self) -> String {
        let says = self.finding.says();
        let code = self.source.as_ref().and_then(|it| it.text.first());
        let code = code.map_or("", |line| line.trim());
        text::sha256(format!("{}\n{}\n{code}", says.file(), says.gist()))[..16].into()
    }

    /// Says who made the finding, and whether a command proved it.
    pub fn standing(&self) -> String {
        let finding = self.finding;
        let command = text::line(finding.says().repro.as_deref().unwrap_or_default(), 200);
        let proof = match finding.proof() {
            Proof::Reproduced { .. } => format!("proved: `{command}` fails"),
            Proof::NotReproduced if finding.has_passing_command() => {
                format!("not proved: `{command}` passes")
            }
            _ if finding.says().guess => "a guess".into(),
            _ => "no command proved it".into(),
        };
        format!(
            "found by {}; {proof}",
            text::list(finding.authors(), " and ")
        )
    }

    fn as_text(&self) -> String {
        let id = self.finding.id();
        let says = self.finding.says();
        let first = self
            .source
            .as_ref()
            .and_then(|it| Some((it, *it.lines.as_ref()?.start())));
        let place = match (first, says.place.as_str()) {
            (Some((source, line)), _) => format!("{}:{line}", source.path),
            (None, "") => "(the change)".into(),
            (None, place) => place.into(),
        };
        let (place, title) = (text::line(&place, 300), text::line(&says.title, 300));
        let mut lines = vec![format!("{place}: {}: {title} [{id}]", says.severity)];
        if let Some((source, first)) = first {
            let numbered = (first..).zip(&source.text);
            lines.extend(numbered.map(|(number, line)| format!("{number:>6} | {line}")));
        }
        // On a CI runner a line that begins with `::`, even after spaces, is a command. Hence the
        // `>`.
        lines.extend(says.detail.lines().map(|line| format!("       > {line}")));
        lines.push(format!("       = {}", self.standing()));
        lines.join("\n")
    }
}

impl ReviewReport<'_> {
    pub fn headline(&self) -> String {
        let all = self.findings.iter().map(|it| it.finding);
        let (bare, findings): (Vec<_>, Vec<_>) = all.partition(|it| it.says().is_a_bare_no);
        let mut found = match findings[..] {
            [] => "no findings".into(),
            _ => wording::severities(&findings),
        };
        if !bare.is_empty() {
            found += &format!(
                ", and a no from {}",
                text::list(bare.iter().map(|it| it.author()), " and ")
            );
        }
        if self.dismissed > 0 {
            found += &format!(", and {} that you dismissed", self.dismissed);
        }
        let why = match &self.failure {
            None => return format!("Passed: {found}."),
            Some(GateFailure::Findings) => return format!("Failed: {found}."),
            Some(failure) => self.in_words(failure),
        };
        format!("Failed, with {found}. {}", text::unescaped(&why))
    }

    pub fn passes(&self) -> bool {
        self.failure.is_none()
    }

    fn in_words(&self, failure: &GateFailure) -> String {
        let focus = self.focus;
        match (failure, focus.stages().last()) {
            (GateFailure::Held, _) => "It is held.".into(),
            (GateFailure::RedNow(cause), _) => {
                format!("The tests fail now: {}.", text::cell(cause, 200))
            }
            (GateFailure::Short(Shortfall::Red), _) => "The tests are red.".into(),
            (GateFailure::Short(Shortfall::NoYes), _) => {
                "No reviewer saw all of it and said yes.".into()
            }
            (GateFailure::Short(Shortfall::UnclearReview(peer)), _) => {
                format!("The reply of {peer} could not be read, and may hold an objection.")
            }
            (GateFailure::Short(Shortfall::ConflictMarks(_)), _) => "It has conflict marks.".into(),
            (_, Some(stage)) if focus.result().is_some() => {
                format!("It is {}.", wording::stage_result(focus, stage))
            }
            _ => page::headline(focus),
        }
    }

    pub fn as_text(&self) -> String {
        let mut lines = vec![self.headline()];
        let reviewers = page::reviewers(self.focus, |_, _| "review".into());
        let doubts = reviewers
            .iter()
            .flat_map(|stage| stage.split("\n  - ").skip(1));
        let mut evidence = evidence::summary(self.focus);
        if matches!(self.failure, Some(GateFailure::RedNow(_))) {
            evidence.clear();
        }
        lines.extend(
            self.holds
                .iter()
                .map(|it| format!("Held: {}", holds::plain(it))),
        );
        let notes = evidence.iter().map(String::as_str).chain(doubts);
        lines.extend(notes.map(text::unescaped));
        let findings = self.findings.iter().map(PlacedFinding::as_text);
        text::list(findings.chain([lines.join("\n")]), "\n\n")
    }

    /// Returns the JSON of `report --json`, with only the findings that still stand.
    pub fn as_json(&self) -> Result<Value> {
        let mut report = serde_json::to_value(ReportJson::of(self.focus))?;
        let all = report["findings"].take();
        let standing = self.findings.iter().map(|it| &all[it.finding.id().0 - 1]);
        report["findings"] = standing.cloned().collect();
        report["headline"] = json!(self.headline());
        report["passed"] = json!(self.passes());
        report["ready"] = json!(self.passes() && self.focus.agreed() && self.holds.is_empty());
        report["holds"] = json!(self.holds);
        report["read_whole"] = json!(self.focus.is_read_whole());
        report["dismissed"] = json!(self.dismissed);
        Ok(report)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a:2", Some(2..=2))]
    #[case("a:2:7", Some(2..=2))]
    #[case("a#L2-L9", Some(2..=3))]
    #[case("a:3-1", Some(3..=3))]
    #[case("a:0", None)]
    #[case("a:4", None)]
    #[case("a", None)]
    fn only_lines_that_the_file_has_count(
        #[case] place: &str,
        #[case] lines: Option<RangeInclusive<usize>>,
    ) {
        assert_eq!(SourceLines::at("a".into(), "x\ny\nz\n", place).lines, lines);
    }
}
