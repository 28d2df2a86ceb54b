//! Works out which lines of a Markdown file belong to which ticket.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::text::pattern;

/// The tickets of a Markdown file, and the prose between them.
#[derive(Default)]
pub struct Outline<'a> {
    pub entries: Vec<OutlineEntry<'a>>,
    /// The first line of each piece of prose that is in no ticket, with its number.
    pub loose: Vec<(usize, &'a str)>,
}

/// A ticket as it is written.
pub struct OutlineEntry<'a> {
    pub line: usize,
    pub title: &'a str,
    pub is_ticked: bool,
    /// The lines below the title, dedented.
    pub notes: Vec<&'a str>,
}

impl<'a> OutlineEntry<'a> {
    pub fn numbered_notes(&self) -> impl Iterator<Item = (usize, &'a str)> {
        (self.line + 1..).zip(self.notes.iter().copied())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Title,
    Heading,
    Checkbox,
    PlainItem,
    Prose,
    /// A lower-level heading or a comment. Unlike prose, it does not turn a group into a ticket.
    Aside,
    Rule,
}

/// A block at the top level, or an item of a list there. Its lines count from 0.
struct OutlineBlock {
    kind: Kind,
    lines: Range<usize>,
}

pub fn of(source: &str) -> Outline<'_> {
    let lines: Vec<_> = source.split('\n').collect();
    let blocks = blocks(source, &lines);
    let sections: Vec<_> = blocks
        .chunk_by(|_, next| !matches!(next.kind, Kind::Title | Kind::Heading))
        .collect();
    let has_groups = sections.iter().any(|section| is_group(section, &lines));
    let has_full_headings = sections.iter().any(|section| is_full(section, &lines));
    let has_only_groups = has_groups && !has_full_headings;
    let has_only_plain_items = !holds(&blocks, &[Kind::Heading, Kind::Checkbox]);

    let mut outline = Outline::default();
    for section in sections {
        let is_heading = section[0].kind == Kind::Heading;
        if is_heading && !has_only_groups && !is_group(section, &lines) {
            outline.entries.push(heading_entry(section, &lines));
            continue;
        }
        for block in section {
            let own = &lines[block.lines.clone()];
            let has_checklist = || own.iter().any(|line| is_checkbox(line));
            match block.kind {
                Kind::Checkbox => outline.entries.push(item_entry(block, own)),
                Kind::PlainItem if has_only_plain_items || has_checklist() => {
                    outline.entries.push(item_entry(block, own));
                }
                Kind::PlainItem | Kind::Prose => {
                    outline.loose.push((block.lines.start + 1, own[0]));
                }
                _ => {}
            }
        }
    }
    outline
}

/// Returns, for each line, whether it is in a code fence or a comment.
pub fn quoted(lines: &[&str]) -> Vec<bool> {
    let source = lines.join("\n");
    let starts = LineStarts::of(&source);
    let mut quoted = vec![false; lines.len()];
    for (event, bytes) in Parser::new(&source).into_offset_iter() {
        let is_quote = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => true,
            Event::Start(Tag::HtmlBlock) => is_comment(&source[bytes.clone()]),
            _ => false,
        };
        if is_quote {
            quoted[starts.lines(&source, bytes)].fill(true);
        }
    }
    quoted
}

fn blocks(source: &str, lines: &[&str]) -> Vec<OutlineBlock> {
    // The parser's own option would take any text between two rules for front matter.
    let front_matter = pattern!(r"\A---[ \t]*\n[\w-]+:.*\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|\z)");
    let skipped = front_matter.find(source).map_or(0, |found| found.end());
    let starts = LineStarts::of(source);
    let mut blocks = vec![];
    let mut depth = 0;
    for (event, bytes) in Parser::new(&source[skipped..]).into_offset_iter() {
        let is_at_top = depth == 0;
        match event {
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => continue,
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        if is_at_top {
            let own = starts.lines(source, skipped + bytes.start..skipped + bytes.end);
            let kind = kind(&event, lines[own.start]);
            blocks.push(OutlineBlock { kind, lines: own });
        }
    }
    blocks
}

fn kind(event: &Event, first_line: &str) -> Kind {
    match event {
        // A paragraph with `---` under it is a heading to Markdown, but seldom to its writer.
        Event::Start(Tag::Heading { .. }) => match first_line.split_whitespace().next() {
            Some("#") => Kind::Title,
            Some("##") => Kind::Heading,
            Some(word) if word.starts_with("###") => Kind::Aside,
            _ => Kind::Prose,
        },
        Event::Start(Tag::Item) if is_checkbox(first_line) => Kind::Checkbox,
        Event::Start(Tag::Item) => Kind::PlainItem,
        Event::Start(Tag::HtmlBlock) if is_comment(first_line) => Kind::Aside,
        Event::Rule => Kind::Rule,
        _ => Kind::Prose,
    }
}

fn holds(blocks: &[OutlineBlock], kinds: &[Kind]) -> bool {
    blocks.iter().any(|block| kinds.contains(&block.kind))
}

/// Returns whether the section is a heading with prose or its own checkbox, and so surely a ticket.
fn is_full(section: &[OutlineBlock], lines: &[&str]) -> bool {
    let has_box = || split_box(heading_text(lines[section[0].lines.start])).is_some();
    section[0].kind == Kind::Heading
        && (holds(section, &[Kind::Prose, Kind::PlainItem]) || has_box())
}

fn is_group(section: &[OutlineBlock], lines: &[&str]) -> bool {
    section[0].kind == Kind::Heading
        && holds(section, &[Kind::Checkbox])
        && !is_full(section, lines)
}

fn heading_entry<'a>(section: &[OutlineBlock], lines: &[&'a str]) -> OutlineEntry<'a> {
    let start = section[0].lines.start;
    let end = match section.last() {
        Some(last) if last.kind == Kind::Rule => last.lines.start,
        Some(last) => last.lines.end,
        None => start + 1,
    };
    let notes = &lines[start + 1..end];
    let margin = indents(notes).min().unwrap_or(0);
    entry(start, heading_text(lines[start]), notes, margin)
}

fn item_entry<'a>(block: &OutlineBlock, own: &[&'a str]) -> OutlineEntry<'a> {
    let notes = &own[1..];
    // A continuation line need not be indented at all.
    let margin = indents(notes).filter(|indent| *indent > 0).min();
    let first = item_text(own[0]).unwrap_or(own[0]);
    entry(block.lines.start, first, notes, margin.unwrap_or(0))
}

fn entry<'a>(start: usize, first: &'a str, notes: &[&'a str], margin: usize) -> OutlineEntry<'a> {
    let (is_ticked, title) = split_box(first).unwrap_or((false, first));
    let dedented = |note: &&'a str| match indent(note) {
        Some(indent) => &note[indent.min(margin)..],
        None => "",
    };
    OutlineEntry {
        line: start + 1,
        title: title.trim(),
        is_ticked,
        notes: notes.iter().map(dedented).collect(),
    }
}

/// Returns the width of a line's indentation, or `None` for a blank line.
fn indent(line: &str) -> Option<usize> {
    line.find(|c| c != ' ' && c != '\t')
}

fn indents(lines: &[&str]) -> impl Iterator<Item = usize> {
    lines.iter().filter_map(|line| indent(line))
}

fn heading_text(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#');
    // Closing `#` marks have a space before them, unlike the one in `C#`.
    let unclosed = text.trim_end_matches('#').strip_suffix([' ', '\t']);
    unclosed.unwrap_or(text).trim()
}

fn item_text(line: &str) -> Option<&str> {
    let marker = pattern!(r"^[ \t]*(?:[-*+]|[0-9]+[.)])(?:[ \t]+|$)").find(line)?;
    Some(&line[marker.end()..])
}

/// Splits off a leading checkbox. Returns whether it is ticked, and the text after it.
fn split_box(text: &str) -> Option<(bool, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let is_link = rest.starts_with(['(', '[']);
    match mark {
        _ if is_link => None,
        "" | " " => Some((false, rest)),
        "x" | "X" => Some((true, rest)),
        _ => None,
    }
}

fn is_checkbox(line: &str) -> bool {
    item_text(line).and_then(split_box).is_some()
}

fn is_comment(html: &str) -> bool {
    html.trim_start().starts_with("<!--")
}

/// The offset of each line but the first.
struct LineStarts(Vec<usize>);

impl LineStarts {
    fn of(source: &str) -> Self {
        Self(source.match_indices('\n').map(|(at, _)| at + 1).collect())
    }

    /// Returns the lines that these bytes are on, without blank ones at either end. Never empty.
    fn lines(&self, source: &str, bytes: Range<usize>) -> Range<usize> {
        let line_at = |offset| self.0.partition_point(|start| *start <= offset);
        let text = &source[bytes.clone()];
        let is_ink = |c: char| !c.is_ascii_whitespace();
        let first = bytes.start + text.find(is_ink).unwrap_or(0);
        let last = bytes.start + text.rfind(is_ink).unwrap_or(0);
        line_at(first)..line_at(last) + 1
    }
}
