//! The `after: N` line, which starts one ticket from the result of another.

use super::outline::OutlineEntry;
use super::tree;
use crate::text::{self, pattern};

/// A line number, and a message that says what is wrong there and how to fix it.
pub type LineError = (usize, String);

const ONLY_ONE: &str = "a ticket starts from the result of only one other; name one, and put that \
                        one after the other";

/// An `after: N` line: its line number, and the ticket that it names.
#[derive(Clone, Copy)]
pub struct Link {
    pub line: usize,
    pub ticket: usize,
}

pub fn find(entry: &OutlineEntry) -> Result<Option<Link>, LineError> {
    let mut link = None;
    let mut awaits_answer = false;
    let quoted = tree::quoted(&entry.notes);
    for ((line, note), is_quoted) in entry.numbered_notes().zip(quoted) {
        let Some((label, value)) = labelled(note).filter(|_| !is_quoted) else {
            continue;
        };
        if label.eq_ignore_ascii_case("before") {
            awaits_answer = true;
            continue;
        }
        if awaits_answer && !value.starts_with('#') {
            refuse_bare_answer(line, value)?;
            awaits_answer = false;
            continue;
        }
        let ticket = named(value).map_err(|why| (line, why))?;
        if link.replace(Link { line, ticket }).is_some() {
            return Err((line, format!("this is a second `after:`, but {ONLY_ONE}")));
        }
    }
    Ok(link)
}

/// Refuses a link to a missing ticket, and a cycle. `links` has one entry for each ticket.
pub fn check(links: &[Option<Link>]) -> Result<(), LineError> {
    let numbered = || {
        (1..)
            .zip(links)
            .filter_map(|(number, link)| Some((number, (*link)?)))
    };
    for (number, Link { line, ticket }) in numbered() {
        let fix = format!("name another, from 1 to {}, or remove it", links.len());
        if !(1..=links.len()).contains(&ticket) {
            return Err((line, format!("`after: {ticket}` names no ticket; {fix}")));
        }
        if ticket == number {
            let why = format!("`after: {ticket}` names this ticket itself; {fix}");
            return Err((line, why));
        }
    }
    let mut first_reached_from = vec![None; links.len()];
    for (start, _) in numbered() {
        let mut chain = vec![];
        let mut number = start;
        while let (Some(link), None) = (links[number - 1], first_reached_from[number - 1]) {
            first_reached_from[number - 1] = Some(start);
            chain.push(number);
            number = link.ticket;
        }
        if let Some(link) = links[number - 1]
            && first_reached_from[number - 1] == Some(start)
        {
            let cycle = chain.into_iter().skip_while(|earlier| *earlier != number);
            let cycle = text::list(cycle.chain([number]), " after ");
            let why = format!("the tickets make a cycle, {cycle}; remove one `after:`");
            return Err((link.line, why));
        }
    }
    Ok(())
}

/// Refuses an `after: N` that is in no ticket, where it would do nothing.
pub fn refuse_loose(line: usize, prose: &str) -> Result<(), LineError> {
    match labelled(prose) {
        Some((label, value)) if label.eq_ignore_ascii_case("after") && number(value).is_some() => {
            let why = "this `after:` is in no ticket; indent it under its ticket";
            Err((line, why.into()))
        }
        _ => Ok(()),
    }
}

pub fn refuse_in_title(entry: &OutlineEntry) -> Result<(), LineError> {
    if pattern!(r"(?i)(?:^|[\s(\[*])after:[\s*]*#?[0-9]+[)\].*]*$").is_match(entry.title) {
        let why = "`after:` is in this ticket's title; give it a line of its own, indented under \
                   its ticket";
        return Err((entry.line, why.into()));
    }
    Ok(())
}

/// Refuses a bare number below a `Before:`. After `Before: 5`, `After: 2` may be a figure or a
/// ticket.
fn refuse_bare_answer(line: usize, value: &str) -> Result<(), LineError> {
    let Some(number) = number(value) else {
        return Ok(());
    };
    let why = format!(
        "below a `Before:`, this may be a figure or a ticket; write `after: #{number}` for the \
         ticket, or give the figure its unit"
    );
    Err((line, why))
}

/// The word of an `after:` or `before:` line, and what follows it, without emphasis.
fn labelled(line: &str) -> Option<(&str, &str)> {
    let label = pattern!(r"(?i)^\s*(?:[-*+]\s+)?[*_`]*(after|before)[*_`]*\s*:");
    let found = label.captures(line)?;
    let rest = &line[found.get(0)?.end()..];
    let value = rest.trim_matches([' ', '\t', '*', '_', '`', '.']);
    Some((found.get(1)?.as_str(), value))
}

fn number(value: &str) -> Option<usize> {
    value.strip_prefix('#').unwrap_or(value).parse().ok()
}

fn named(value: &str) -> Result<usize, String> {
    if let Some(ticket) = number(value) {
        return Ok(ticket);
    }
    let shown = text::line(&format!("after: {value}"), 60);
    if pattern!(r"^#?[0-9]+(?:(?:[\s,&+]|and)+#?[0-9]+)+$").is_match(value) {
        return Err(format!("`{shown}` names several tickets, but {ONLY_ONE}"));
    }
    Err(format!(
        "`{shown}` names no ticket; write only a ticket's number, as in `after: 1`, or reword the \
         line if it is prose"
    ))
}
