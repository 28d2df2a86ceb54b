//! Walks a list's tree, and works out which lines belong to which ticket.

use std::ops::Range;

use super::marks::{self, TicketMark};
use super::reading::{self, SectionRole, Siblings};
use super::sense::{self, HeadingSense};
use super::tree::{self, Block, ListItem, Section};
use crate::text;

/// The tickets of a Markdown file, and the prose between them. Its lines count from 1.
#[derive(Default)]
pub struct Outline<'a> {
    pub entries: Vec<OutlineEntry<'a>>,
    /// The first line of each piece of prose that is in no ticket, with its number.
    pub loose: Vec<(usize, &'a str)>,
    /// The lines that can be read in two ways, each with how it was read.
    pub doubts: Vec<(usize, String)>,
}

/// A ticket as it is written.
pub struct OutlineEntry<'a> {
    pub line: usize,
    pub title: &'a str,
    pub is_ticked: bool,
    /// The lines below the title, dedented, and the number of the first.
    pub notes: Vec<&'a str>,
    notes_from: usize,
    /// The lines of its notes that are about work which is done.
    pub ticked_lines: Vec<Range<usize>>,
    pub groups: Vec<TicketGroup<'a>>,
}

/// A heading or an item under which tickets are listed.
#[derive(Clone)]
pub struct TicketGroup<'a> {
    pub name: &'a str,
    /// The first lines of its own prose.
    pub introduction: Vec<&'a str>,
    is_closed: bool,
}

/// How many lines of a group's prose each of its tickets gets.
const INTRODUCTION_LINES: usize = 40;

impl<'a> OutlineEntry<'a> {
    pub fn numbered_notes(&self) -> impl Iterator<Item = (usize, &'a str)> {
        (self.notes_from..).zip(self.notes.iter().copied())
    }
}

pub fn of(source: &str) -> Outline<'_> {
    let lines: Vec<_> = source.split('\n').collect();
    let file = tree::of(source, &lines);
    let walk = |takes_any_item| {
        let mut walk = OutlineWalk {
            lines: &lines,
            takes_any_item,
            is_a_checklist: reading::is_a_checklist(&file),
            groups: vec![],
            outline: Outline::default(),
        };
        walk.group(&file, file.subsections.len() > 1);
        walk.outline
    };
    let is_plain = |it: &&Section| it.level < 2 && it.items().all(|family| !family[0].has_box);
    let outline = walk(file.all().iter().all(is_plain));
    if outline.entries.is_empty() {
        walk(true)
    } else {
        outline
    }
}

struct OutlineWalk<'a, 'b> {
    lines: &'b [&'a str],
    /// Set when plain items are tickets even under no heading, since the file has no others.
    takes_any_item: bool,
    is_a_checklist: bool,
    groups: Vec<TicketGroup<'a>>,
    outline: Outline<'a>,
}

impl<'a> OutlineWalk<'a, '_> {
    fn doubt(&mut self, index: usize, how: String) {
        if !self.is_closed() {
            self.outline.doubts.push((index + 1, how));
        }
    }

    /// Notes each outermost open box among the items of something that is done.
    fn doubt_open_boxes_in(&mut self, mark: TicketMark, items: &[&ListItem]) {
        let mut noted_until = 0;
        for item in items
            .iter()
            .filter(|it| mark == TicketMark::Done && it.mark == TicketMark::Open)
        {
            if item.lines.start >= noted_until {
                self.doubt(item.lines.start, "this box is open, but it is under something that is done, so it is skipped; move it to have it built".into());
                noted_until = item.lines.end;
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.groups.iter().any(|group| group.is_closed)
    }

    /// `has_several_titles` says whether a `#` heading names a part of the file, and not all of it.
    fn group(&mut self, section: &Section<'a>, has_several_titles: bool) {
        let is_named = section.level > 1 || section.level == 1 && has_several_titles;
        let is_closed = sense::of(section.heading) == HeadingSense::Closed;
        if is_named {
            if is_closed {
                self.doubt_open_boxes_in(
                    TicketMark::Done,
                    &section.every_item().collect::<Vec<_>>(),
                );
            }
            let introduction = self.introduction(section);
            self.groups.push(TicketGroup {
                name: section.heading,
                introduction,
                is_closed,
            });
        }
        self.own_blocks(section, has_several_titles);
        let siblings = Siblings::among(&section.subsections);
        for part in &section.subsections {
            self.section(part, siblings, has_several_titles);
        }
        if is_named {
            self.groups.pop();
        }
    }

    fn introduction(&self, section: &Section) -> Vec<&'a str> {
        let prose = section.blocks.iter().filter_map(|block| match block {
            Block::Prose(lines) => Some(&self.lines[lines.clone()]),
            Block::Item(_) | Block::Table(_) => None,
        });
        prose.flatten().copied().take(INTRODUCTION_LINES).collect()
    }

    fn section(&mut self, section: &Section<'a>, siblings: Siblings, has_several_titles: bool) {
        let reading = reading::of(section, siblings, self.is_a_checklist);
        let name = quoted(section.heading);
        let how = match reading.role {
            SectionRole::Ticket => format!(
                "{name} is read as one ticket; if it only heads a list of them, leave nothing under it but `- [ ]` items"
            ),
            SectionRole::Group => format!(
                "{name} is read as a heading over several tickets; if it is one ticket, begin it with `[ ]`, or with `[x]` to skip it"
            ),
            SectionRole::NoTicket => {
                format!("{name} is read as no ticket; if it is one, begin it with `[ ]`")
            }
        };
        if reading.is_in_doubt {
            self.doubt(section.line, how);
        }
        match reading.role {
            SectionRole::Ticket => self.heading_ticket(section),
            SectionRole::Group => self.group(section, has_several_titles),
            SectionRole::NoTicket => {}
        }
    }

    fn heading_ticket(&mut self, section: &Section<'a>) {
        let (mark, title) = marks::split(section.heading);
        let items: Vec<_> = section.every_item().collect();
        let is_finished = mark == TicketMark::None && are_all_done(&items);
        if is_finished {
            self.doubt(section.line, format!("every box under {} is ticked, so it is skipped; if work is left, begin it with `[ ]`", quoted(title)));
        }
        self.doubt_open_boxes_in(mark, &items);
        let margin = indents(&self.lines[section.body.clone()]).min();
        let mark = if is_finished { TicketMark::Done } else { mark };
        self.add(
            section.line,
            (mark, title),
            section.body.clone(),
            margin,
            &items,
        );
    }

    fn own_blocks(&mut self, section: &Section<'a>, has_several_titles: bool) {
        let has_boxes = section.items().any(|family| family[0].has_box);
        let is_a_part = has_several_titles
            && !self.is_a_checklist
            && sense::of(section.heading) == HeadingSense::Label;
        let is_a_heading = section.level > 1 || is_a_part || self.takes_any_item;
        let takes_plain_items = is_a_heading && !has_boxes;
        let mut has_left_an_item = false;
        for block in &section.blocks {
            let lines = match block {
                Block::Item(family) if takes_plain_items || family.iter().any(|it| it.has_box) => {
                    self.item(family);
                    continue;
                }
                Block::Item(family) => {
                    if !std::mem::replace(&mut has_left_an_item, true) {
                        self.doubt(
                            family[0].lines.start,
                            "items with no box are read as prose here; give a ticket `[ ]`".into(),
                        );
                    }
                    &family[0].lines
                }
                Block::Table(lines) => {
                    self.doubt(
                        lines.start,
                        "a table holds no tickets; if its rows are some, list them with `- [ ]`"
                            .into(),
                    );
                    lines
                }
                Block::Prose(lines) => lines,
            };
            self.outline
                .loose
                .push((lines.start + 1, self.lines[lines.start]));
        }
    }

    /// `family` is an item, followed by those that are nested in it.
    fn item(&mut self, family: &[ListItem<'a>]) {
        let Some((item, nested)) = family.split_first() else {
            return;
        };
        let children = nested.chunk_by(|_, next| next.depth > item.depth + 1);
        if item.depth == 0 && only_heads(item, children.clone().map(|it| &it[0]).collect()) {
            self.doubt(item.lines.start, format!("{} is read as a heading over several tickets; if it is one ticket, begin it with `[ ]`, or with `[x]` to skip it", quoted(item.title)));
            let is_closed = sense::of(item.title) == HeadingSense::Closed;
            self.groups.push(TicketGroup {
                name: item.title,
                introduction: vec![],
                is_closed,
            });
            children.for_each(|child| self.item(child));
            self.groups.pop();
            return;
        }
        let nested: Vec<_> = nested.iter().collect();
        self.doubt_open_boxes_in(item.mark, &nested);
        let mark = if item.mark == TicketMark::None && are_all_done(&nested) {
            TicketMark::Done
        } else {
            item.mark
        };
        let notes = item.lines.start + 1..item.lines.end;
        // A continuation line need not be indented at all.
        let margin = indents(&self.lines[notes.clone()])
            .filter(|indent| *indent > 0)
            .min();
        self.add(item.lines.start, (mark, item.title), notes, margin, &nested);
    }

    fn add(
        &mut self,
        index: usize,
        (mark, title): (TicketMark, &'a str),
        notes: Range<usize>,
        margin: Option<usize>,
        items: &[&ListItem],
    ) {
        if mark == TicketMark::Unclear {
            self.doubt(index, "this may be marked as done, begun or dropped, so it is skipped; begin it with `[ ]` to have it built".into());
        }
        let is_a_legend = sense::is_a_status(title);
        if is_a_legend {
            self.doubt(
                index,
                "this looks like a legend, so it is skipped; say what to do to have it built"
                    .into(),
            );
        }
        let is_open = matches!(mark, TicketMark::Open);
        let closing_note = notes
            .clone()
            .find(|at| !is_open && sense::closes_its_ticket(self.lines[*at]));
        if let Some(at) = closing_note {
            self.doubt(
                at,
                "this status has its ticket skipped; begin the ticket with `[ ]` to have it built"
                    .into(),
            );
        }
        let dedented = |note: &&'a str| match indent(note) {
            Some(indent) => &note[indent.min(margin.unwrap_or(0))..],
            None => "",
        };
        let is_ticked = matches!(mark, TicketMark::Done | TicketMark::Unclear)
            || self.is_closed()
            || is_a_legend
            || closing_note.is_some();
        self.outline.entries.push(OutlineEntry {
            line: index + 1,
            title,
            is_ticked,
            notes_from: notes.start + 1,
            notes: self.lines[notes].iter().map(dedented).collect(),
            ticked_lines: ticked_lines(items),
            groups: if is_ticked {
                vec![]
            } else {
                self.groups.clone()
            },
        });
    }
}

/// Returns whether an item with no box is a short name over a list of tickets.
fn only_heads(item: &ListItem, children: Vec<&ListItem>) -> bool {
    let is_a_ticket = |it: &&&ListItem| it.mark != TicketMark::None || sense::is_an_order(it.title);
    let is_a_name = item.title.split_whitespace().count() <= 4 && !sense::is_an_order(item.title);
    let tickets = children.iter().filter(is_a_ticket).count();
    item.mark == TicketMark::None && is_a_name && tickets > 1 && 2 * tickets >= children.len()
}

/// Returns whether there are boxes among the items, and all of them are ticked.
fn are_all_done(items: &[&ListItem]) -> bool {
    let mut boxes = items.iter().filter(|it| it.has_box).peekable();
    boxes.peek().is_some() && boxes.all(|it| it.mark == TicketMark::Done)
}

/// Returns the lines of the ticked items. One with an open box in it stays.
fn ticked_lines(items: &[&ListItem]) -> Vec<Range<usize>> {
    let is_finished = |index: &usize| {
        let mut nested = items[index + 1..]
            .iter()
            .take_while(|it| it.depth > items[*index].depth);
        items[*index].mark == TicketMark::Done && nested.all(|it| it.mark != TicketMark::Open)
    };
    let lines = (0..items.len())
        .filter(is_finished)
        .map(|index| &items[index].lines);
    lines.map(|it| it.start + 1..it.end + 1).collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", text::line(name, 60))
}

/// Returns the width of a line's indentation, or `None` for a blank line.
fn indent(line: &str) -> Option<usize> {
    line.find(|c| c != ' ' && c != '\t')
}

fn indents(lines: &[&str]) -> impl Iterator<Item = usize> {
    lines.iter().filter_map(|line| indent(line))
}
