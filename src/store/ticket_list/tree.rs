//! A Markdown file as a tree of sections, with the blocks and list items in each. Lines count from
//! 0.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::marks::{self, TicketMark};
use crate::text::pattern;

/// A heading and all that is under it. The file itself is a section of level 0.
#[derive(Default)]
pub struct Section<'a> {
    pub level: usize,
    pub heading: &'a str,
    pub line: usize,
    /// The lines below the heading, with those of its subsections.
    pub body: Range<usize>,
    pub blocks: Vec<Block<'a>>,
    pub subsections: Vec<Section<'a>>,
}

pub enum Block<'a> {
    /// An item of a list at the top level, followed by all the items that are nested in it.
    Item(Vec<ListItem<'a>>),
    Prose(Range<usize>),
    Table(Range<usize>),
}

pub struct ListItem<'a> {
    pub lines: Range<usize>,
    /// How many items it is nested in.
    pub depth: usize,
    pub mark: TicketMark,
    pub has_box: bool,
    /// Its first line, without the marker and the box.
    pub title: &'a str,
}

impl<'a> Section<'a> {
    /// Returns this section and all below it.
    pub fn all(&self) -> Vec<&Section<'a>> {
        let below = self.subsections.iter().flat_map(Section::all);
        [self].into_iter().chain(below).collect()
    }

    /// Returns each of its own items, with those nested in it.
    pub fn items(&self) -> impl Iterator<Item = &[ListItem<'a>]> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Item(items) => Some(items.as_slice()),
            Block::Prose(_) | Block::Table(_) => None,
        })
    }

    /// Returns the items at any depth, here and in its subsections.
    pub fn every_item(&self) -> impl Iterator<Item = &ListItem<'a>> {
        self.all().into_iter().flat_map(Section::items).flatten()
    }

    pub fn has_prose(&self) -> bool {
        self.blocks
            .iter()
            .any(|block| !matches!(block, Block::Item(_)))
    }
}

pub fn of<'a>(source: &'a str, lines: &[&'a str]) -> Section<'a> {
    // The parser's own option would take any text between two rules for front matter.
    let front_matter = pattern!(r"\A---[ \t]*\n[\w-]+:.*\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|\z)");
    let skipped = front_matter.find(source).map_or(0, |found| found.end());
    let starts = LineStarts::of(source);
    let mut tree = TreeBuilder {
        lines,
        has_hash_headings: pattern!(r"(?m)^## ").is_match(source),
        file: Section::default(),
        open: vec![],
    };
    let (mut item_depth, mut other_depth) = (0, 0);
    for (event, bytes) in
        Parser::new_ext(&source[skipped..], Options::ENABLE_TABLES).into_offset_iter()
    {
        let own = || starts.lines(source, skipped + bytes.start..skipped + bytes.end);
        match event {
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => {}
            Event::Start(Tag::Item) if other_depth == 0 => {
                tree.add_item(own(), item_depth);
                item_depth += 1;
            }
            Event::End(TagEnd::Item) if other_depth == 0 => item_depth -= 1,
            Event::Start(tag) => {
                if item_depth + other_depth == 0 {
                    tree.add_block(&tag, own());
                }
                other_depth += 1;
            }
            Event::End(_) => other_depth -= 1,
            _ => {}
        }
    }
    tree.close_down_to(1);
    tree.file
}

struct TreeBuilder<'a, 'b> {
    lines: &'b [&'a str],
    has_hash_headings: bool,
    file: Section<'a>,
    /// The sections that the next block is in, outermost first.
    open: Vec<Section<'a>>,
}

impl<'a> TreeBuilder<'a, '_> {
    fn current(&mut self) -> &mut Section<'a> {
        self.open.last_mut().unwrap_or(&mut self.file)
    }

    fn reach(&mut self, end: usize) {
        for section in &mut self.open {
            section.body.end = section.body.end.max(end);
        }
    }

    fn close_down_to(&mut self, level: usize) {
        while let Some(section) = self.open.pop_if(|it| it.level >= level) {
            self.current().subsections.push(section);
        }
    }

    fn add_item(&mut self, lines: Range<usize>, depth: usize) {
        self.reach(lines.end);
        let marker = pattern!(r"^[ \t]*(?:[-*+]|[0-9]+[.)])(?:[ \t]+|$)");
        let first = self.lines[lines.start];
        let text = &first[marker.find(first).map_or(0, |it| it.end())..];
        let (mark, title) = marks::split(text);
        let item = ListItem {
            lines,
            depth,
            mark,
            has_box: marks::has_box(text),
            title,
        };
        match self.current().blocks.last_mut() {
            Some(Block::Item(family)) if depth > 0 => family.push(item),
            _ => self.current().blocks.push(Block::Item(vec![item])),
        }
    }

    fn add_block(&mut self, tag: &Tag, lines: Range<usize>) {
        let first = self.lines[lines.start].trim();
        // A paragraph with `---` under it is a heading to Markdown, but seldom to one who writes
        // `##`.
        let is_meant_as_heading = first.starts_with('#') || !self.has_hash_headings;
        match tag {
            Tag::Heading { level, .. } if is_meant_as_heading => {
                self.close_down_to(*level as usize);
                self.open.push(Section {
                    level: *level as usize,
                    heading: heading_text(first),
                    line: lines.start,
                    body: lines.end..lines.end,
                    ..Section::default()
                });
            }
            Tag::HtmlBlock => {}
            Tag::Table(_) => self.current().blocks.push(Block::Table(lines.clone())),
            _ => self.current().blocks.push(Block::Prose(lines.clone())),
        }
        self.reach(lines.end);
    }
}

fn heading_text(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#');
    // Closing `#` marks have a space before them, unlike the one in `C#`.
    let unclosed = text.trim_end_matches('#').strip_suffix([' ', '\t']);
    unclosed.unwrap_or(text).trim()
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
