//! Reads a queue file: a Markdown list of tickets, as people write one.
//!
//! - A ticket is a `## ` heading with its text, or a list item with a checkbox, whatever its
//!   marker. `[x]` ticks either kind. All that is nested in an item is its notes, even checkboxes.
//! - A heading with only checkboxes under it, such as `## Backend`, is a group, and each checkbox
//!   is a ticket. If the heading has prose or its own checkbox, it is a ticket with a checklist.
//! - A heading with nothing under it is a ticket. The exception is a file whose other headings are
//!   all groups, where it is an empty group, such as `## Done`.
//! - Plain list items are tickets if the file has no other kind. Otherwise they are prose, unless a
//!   checklist is nested in them.
//! - Front matter, a `# ` title, an introduction, comments and code fences hold no tickets.
//! - A line `after: N` names the file's Nth ticket, above or below. An `After:` line that follows a
//!   `Before:` line is ordinary text. Any other `after:` that is not one number is refused.
//! - A ticked ticket only keeps its number. Nothing in it is refused, and its `after:` is ignored.

mod after;
mod outline;
#[cfg(test)]
mod tests;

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
    /// The title, and after a blank line any notes, without the `after:` line.
    pub text: String,
    pub after: Option<usize>,
    pub is_ticked: bool,
}

pub fn read(path: &Path, as_typed: &Path) -> Result<Vec<ListedTicket>> {
    let name = as_typed.display();
    if path.is_dir() {
        bail!("{name} is a folder; name a Markdown file that lists the tickets");
    }
    let source = files::read_text(path, MOST_BYTES)?.with_context(|| {
        format!("{name} does not exist; name a Markdown file that lists the tickets")
    })?;
    // After `##` or `-`, a no-break space would hide a ticket, and no editor shows the difference.
    let source = text::clean(&source).replace('\u{a0}', " ");
    parse(&source).map_err(|(line, why)| anyhow!("{name}:{line}: {why}"))
}

fn parse(source: &str) -> Result<Vec<ListedTicket>, LineError> {
    let outline = outline::of(source);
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
    let mut notes: Vec<&str> = vec![];
    let mut follows_link = false;
    for (line, note) in entry.numbered_notes() {
        let is_link = link.is_some_and(|link| link.line == line);
        let is_in_gap = notes.last().is_none_or(|last| last.is_empty());
        let is_spare = note.is_empty() && (notes.is_empty() || follows_link && is_in_gap);
        if !is_link && !is_spare {
            notes.push(note);
        }
        follows_link = is_link;
    }
    let title = text::list(entry.title.split_whitespace(), " ");
    let whole = format!("{title}\n\n{}", notes.join("\n"));
    ListedTicket {
        number,
        line: entry.line,
        title,
        text: whole.trim_end().into(),
        after: link.map(|link| link.ticket),
        is_ticked: entry.is_ticked,
    }
}
