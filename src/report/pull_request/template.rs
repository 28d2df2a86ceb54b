//! Lays the parts of a description under the headings of the repository's template. The template's
//! own text stays as it is, and no box of it is ticked.

use pulldown_cmark::{Event, Parser, Tag};

use crate::text::{self, pattern};

/// Where GitHub looks for the template, in its order.
pub const TEMPLATE_FOLDERS: [&str; 3] = [".github", "", "docs"];

pub fn is_a_template(file_name: &str) -> bool {
    pattern!(r"(?i)^pull_request_template(\.(md|markdown|txt))?$").is_match(file_name)
}

/// The parts of a description, in their order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Topic {
    What,
    Why,
    Attention,
    Testing,
}

impl Topic {
    fn heading(self) -> &'static str {
        match self {
            Topic::What => "What changed",
            Topic::Why => "Why",
            Topic::Attention => "What to look at",
            Topic::Testing => "How it was tested",
        }
    }
}

/// A stretch of a description.
#[derive(Debug, PartialEq)]
pub enum DescriptionPiece {
    /// Text of the template, which people may go on to edit.
    Template(String),
    /// Text that is written anew on each push.
    Written(String),
}

/// A heading of the template, with all that is under it.
struct TemplateSection<'a> {
    heading: &'a str,
    whole: &'a str,
}

pub(super) fn fill(template: &str, parts: &[(Topic, String)]) -> Vec<DescriptionPiece> {
    let mut left: Vec<_> = parts.iter().collect();
    let mut pieces = vec![];
    let sections = sections(template);
    let asks_for = |topic| {
        sections
            .iter()
            .any(|it| topic_of(it.heading) == Some(topic))
    };
    // A template with no place for the reason gets it with the description.
    let goes_under = |part: Topic, heading: Topic| {
        part == heading || part == Topic::Why && heading == Topic::What && !asks_for(Topic::Why)
    };
    for section in &sections {
        let topic = topic_of(section.heading);
        let here = left.extract_if(.., |(part, _)| {
            topic.is_some_and(|it| goes_under(*part, it))
        });
        let here = text::list(here.map(|(_, words)| words), "\n\n");
        let first_box = pattern!(r"(?m)^[-*] \[[ xX]\]")
            .find(section.whole)
            .filter(|_| !here.is_empty());
        let (intro, boxes) = section
            .whole
            .split_at(first_box.map_or(section.whole.len(), |it| it.start()));
        pieces.push(DescriptionPiece::Template(intro.trim_end().into()));
        pieces.extend((!here.is_empty()).then_some(DescriptionPiece::Written(here)));
        pieces.extend(
            (!boxes.is_empty()).then(|| DescriptionPiece::Template(boxes.trim_end().into())),
        );
    }
    if left.is_empty() {
        return pieces;
    }
    let with_heading =
        |(topic, words): &&(Topic, String)| format!("## {}\n\n{words}", topic.heading());
    let rest = DescriptionPiece::Written(text::list(left.iter().map(with_heading), "\n\n"));
    let position = if asks_for(Topic::What) {
        pieces.len()
    } else {
        0
    };
    pieces.insert(position, rest);
    pieces
}

/// Splits the template at its headings. A paragraph that begins in bold counts as one.
fn sections(template: &str) -> Vec<TemplateSection<'_>> {
    let is_bold = |it: &str| pattern!(r"^\*\*[^*\n]+\*\*").is_match(it);
    let mut starts = vec![];
    for (event, range) in Parser::new(template).into_offset_iter() {
        let is_at_the_margin = range.start == 0 || template[..range.start].ends_with('\n');
        let is_a_heading = match event {
            Event::Start(Tag::Heading { .. }) => true,
            Event::Start(Tag::Paragraph) => is_bold(&template[range.clone()]),
            _ => false,
        };
        starts.extend((is_a_heading && is_at_the_margin).then_some(range.start));
    }
    let preamble = &template[..starts.first().copied().unwrap_or(template.len())];
    let mut sections = vec![TemplateSection {
        heading: "",
        whole: preamble,
    }];
    let ends = starts.iter().copied().skip(1).chain([template.len()]);
    for (start, end) in starts.iter().zip(ends) {
        let whole = &template[*start..end];
        sections.push(TemplateSection {
            heading: whole.lines().next().unwrap_or_default(),
            whole,
        });
    }
    sections.retain(|it| !it.whole.trim().is_empty());
    sections
}

/// Returns what a heading asks for, if a description has that.
fn topic_of(heading: &str) -> Option<Topic> {
    let meanings = [
        (
            pattern!(
                r"(?i)check ?list|\b(type|kind)s? of|screenshot|breaking|release note|change ?log|user.facing|current behavio|issue"
            ),
            None,
        ),
        (
            pattern!(r"(?i)\btest|verif|\bqa\b|validat"),
            Some(Topic::Testing),
        ),
        (
            pattern!(r"(?i)review|look at|\brisk|\bnotes?\b|additional"),
            Some(Topic::Attention),
        ),
        (
            pattern!(r"(?i)\bwhat\b|summary|descri|\bchanges?\b|overview|solution"),
            Some(Topic::What),
        ),
        (
            pattern!(r"(?i)\bwhy\b|motivation|context|problem|background|purpose|rationale"),
            Some(Topic::Why),
        ),
    ];
    meanings
        .into_iter()
        .find(|(words, _)| words.is_match(heading))?
        .1
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::none(
        "",
        "[## What changed W ## Why Y ## What to look at A ## How it was tested T]"
    )]
    #[case::usual(
        "## Description\n<!--\n# Why\n-->\n## Type of change\n- [ ] Fix\n## How Has This Been Tested?\n",
        "## Description <!-- # Why --> [W Y] ## Type of change - [ ] Fix ## How Has This Been Tested? [T] [## What to look at A]"
    )]
    #[case::bold(
        "**Motivation**\n\n**What it does**:\n\n**Notes for reviewers**\n\nTest plan\n---\n",
        "**Motivation** [Y] **What it does**: [W] **Notes for reviewers** [A] Test plan --- [T]"
    )]
    #[case::with_an_issue_and_boxes(
        "**What this PR does / why we need it**:\n\n**Which issue(s) this PR fixes** *(optional)*:\nFixes #\n\n## Testing\n- [ ] By hand\n",
        "**What this PR does / why we need it**: [W Y] **Which issue(s) this PR fixes** *(optional)*: Fixes # ## Testing [T] - [ ] By hand [## What to look at A]"
    )]
    #[case::only_boxes(
        "- [ ] I ran the tests\n",
        "[## What changed W ## Why Y ## What to look at A ## How it was tested T] - [ ] I ran the tests"
    )]
    fn each_part_goes_under_the_heading_that_asks_for_it(
        #[case] template: &str,
        #[case] expected: &str,
    ) {
        let parts = [
            (Topic::What, "W"),
            (Topic::Why, "Y"),
            (Topic::Attention, "A"),
            (Topic::Testing, "T"),
        ];
        let pieces = fill(template, &parts.map(|(topic, words)| (topic, words.into())));
        let pieces = pieces.into_iter().map(|piece| match piece {
            DescriptionPiece::Template(words) => words,
            DescriptionPiece::Written(words) => format!("[{words}]"),
        });
        assert_eq!(text::line(&text::list(pieces, " "), 500), expected);
    }
}
