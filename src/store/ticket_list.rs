//! Reads a queue file: a Markdown list of tickets, as people write one. `docs/reference/lists.md`
//! has the rules.
//!
//! `tree` parses it, `reading` says what each section is, and `outline` gathers the tickets' lines.

mod after;
mod marks;
mod outline;
mod reading;
mod sense;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use self::after::{LineError, Link};
use self::outline::OutlineEntry;
use super::files;
use crate::text;

const MOST_BYTES: usize = 2_000_000;
const MOST_OPEN: usize = 200;

/// One ticket of a queue file.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedTicket {
    /// The ticket's position in the file, from 1. Ticked tickets count too.
    pub number: usize,
    pub line: usize,
    /// The title on one line, without its marker.
    pub title: String,
    /// All that its job is told: the title, the notes that are not ticked, and the groups above it.
    pub text: String,
    /// The title and all of the notes, by which it is known again. Neither has the `after:` line.
    pub own_text: String,
    /// The headings above it, outermost first.
    pub headings: Vec<String>,
    pub after: Option<usize>,
    pub is_ticked: bool,
}

impl ListedTicket {
    /// Returns its own text with every box open.
    pub fn unticked_text(&self) -> String {
        nested_box()
            .replace_all(&self.own_text, "$1[ ]")
            .into_owned()
    }

    /// Returns which of the boxes in its notes are ticked, from 0.
    pub fn ticked_boxes(&self) -> BTreeSet<usize> {
        let boxes = nested_box().captures_iter(&self.own_text).enumerate();
        boxes
            .filter(|(_, found)| &found[2] != " ")
            .map(|(index, _)| index)
            .collect()
    }
}

fn nested_box() -> &'static regex::Regex {
    text::pattern!(r"(?m)^(\s*(?:[-*+]|[0-9]+[.)])\s+)\[([ xX])\]")
}

/// The tickets of a file.
#[derive(Debug)]
pub struct TicketList {
    pub tickets: Vec<ListedTicket>,
    /// A message for each line that can be read in two ways, which says how it was read.
    pub doubts: Vec<String>,
}

pub fn read(path: &Path, as_typed: &Path) -> Result<TicketList> {
    let name = as_typed.display();
    if path.is_dir() {
        bail!("{name} is a folder; name a Markdown file that lists the tickets");
    }
    let source = files::read_text(path, MOST_BYTES)?.with_context(|| {
        format!("{name} does not exist; name a Markdown file that lists the tickets")
    })?;
    // After `##` or `-`, a no-break space would hide a ticket, and no editor shows the difference.
    let source = text::clean(&source).replace('\u{a0}', " ");
    let outline = outline::of(&source);
    let at_its_line = |(line, what): &LineError| format!("{name}:{line}: {what}");
    Ok(TicketList {
        tickets: tickets_of(&outline).map_err(|error| anyhow!(at_its_line(&error)))?,
        doubts: outline.doubts.iter().map(at_its_line).collect(),
    })
}

fn tickets_of(outline: &outline::Outline) -> Result<Vec<ListedTicket>, LineError> {
    let Some(first) = outline.entries.first() else {
        let why = "there is no ticket; begin each one with `## ` or `- [ ] `";
        return Err((1, why.into()));
    };
    let mut open = outline.entries.iter().filter(|entry| !entry.is_ticked);
    if let Some(entry) = open.nth(MOST_OPEN) {
        let why = format!("more than {MOST_OPEN} tickets are open; move the rest to another file");
        return Err((entry.line, why));
    }
    for (line, prose) in &outline.loose {
        if *line > first.line {
            after::refuse_loose(*line, prose)?;
        }
    }
    let mut tickets = vec![];
    let mut links = vec![];
    for (index, entry) in outline.entries.iter().enumerate() {
        let link = if entry.is_ticked {
            None
        } else {
            check_title(entry)?;
            after::find(entry)?
        };
        tickets.push(ticket(index + 1, entry, link));
        links.push(link);
    }
    after::check(&links)?;
    Ok(tickets)
}

fn check_title(entry: &OutlineEntry) -> Result<(), LineError> {
    if entry.title.is_empty() {
        let why = "this ticket is empty; say on this line what is to be done, or remove it";
        return Err((entry.line, why.into()));
    }
    after::refuse_in_title(entry)
}

fn ticket(number: usize, entry: &OutlineEntry, link: Option<Link>) -> ListedTicket {
    let title = text::list(entry.title.split_whitespace(), " ");
    let with_notes = |left_out: &BTreeSet<usize>| {
        let whole = format!("{title}\n\n{}", notes_without(entry, left_out));
        whole.trim_end().to_owned()
    };
    let mut left_out: BTreeSet<_> = link.iter().map(|link| link.line).collect();
    let own_text = with_notes(&left_out);
    left_out.extend(entry.ticked_lines.iter().cloned().flatten());
    let headings: Vec<_> = entry
        .groups
        .iter()
        .map(|group| group.name.to_owned())
        .collect();
    let mut paragraphs = vec![with_notes(&left_out)];
    if !headings.is_empty() {
        paragraphs.push(format!("Listed under: {}", headings.join(" > ")));
    }
    for group in entry.groups.iter().filter(|it| !it.introduction.is_empty()) {
        paragraphs.push(format!(
            "The list says of {}:\n{}",
            group.name,
            group.introduction.join("\n")
        ));
    }
    ListedTicket {
        number,
        line: entry.line,
        text: paragraphs.join("\n\n"),
        after: link.map(|link| link.ticket),
        is_ticked: entry.is_ticked,
        title,
        own_text,
        headings,
    }
}

/// Returns the notes without these lines, and without the blank lines that they would leave.
fn notes_without(entry: &OutlineEntry, left_out: &BTreeSet<usize>) -> String {
    let mut notes: Vec<&str> = vec![];
    let mut follows_a_gap = false;
    for (line, note) in entry.numbered_notes() {
        let is_after_a_blank = notes.last().is_none_or(|last| last.is_empty());
        let is_spare = note.is_empty() && (notes.is_empty() || follows_a_gap && is_after_a_blank);
        follows_a_gap = left_out.contains(&line);
        if !follows_a_gap && !is_spare {
            notes.push(note);
        }
    }
    notes.join("\n")
}
