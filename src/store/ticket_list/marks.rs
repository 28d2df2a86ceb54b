//! The ways in which people mark an item or a heading as open or done.

use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TicketMark {
    None,
    Open,
    Done,
    /// A box such as `[-]`, or a remark such as `(fixed)`. It may mean done, begun or dropped.
    Unclear,
}

/// Returns the mark of a first line, and its text without any box.
pub fn split(text: &str) -> (TicketMark, &str) {
    let (in_box, title) = split_box(text.trim());
    let title = title.trim();
    let is_struck =
        pattern!(r"^[*_]*(~~[^~]+~~|<(s|del|strike)>[^<]+</\w+>)[*_.\s]*$").is_match(title);
    let is_called_done = pattern!(concat!(
        r"^[*_]*([✅✔✓☑]|:(white_check_mark|heavy_check_mark):|DONE:)",
        r"|([✅✔✓☑]\x{fe0f}?|:(white_check_mark|heavy_check_mark):|[-–—:] DONE|(?i)[(\[](done|completed?)[)\]])[*_.\s]*$"
    ));
    let may_be_done = pattern!(
        r"^[*_]*~~|(?i)[(\[](done|completed?|fixed|shipped|released|implemented)\b[^)\]]*[)\]][*_.\s]*$"
    );
    match in_box {
        _ if is_struck => (TicketMark::Done, title),
        TicketMark::None if is_called_done.is_match(title) => (TicketMark::Done, title),
        TicketMark::None if may_be_done.is_match(title) => (TicketMark::Unclear, title),
        mark => (mark, title),
    }
}

pub fn has_box(text: &str) -> bool {
    split_box(text.trim()).0 != TicketMark::None
}

fn split_box(text: &str) -> (TicketMark, &str) {
    if let Some(rest) = text.strip_prefix(['☐', '⬜', '🔲']) {
        return (TicketMark::Open, rest);
    }
    let found = text.strip_prefix('[').and_then(|it| it.split_once(']'));
    let is_link = |rest: &str| rest.starts_with(['(', '[']);
    match found
        .filter(|(_, rest)| !is_link(rest))
        .map(|(mark, rest)| (mark.trim(), rest))
    {
        Some(("", rest)) => (TicketMark::Open, rest),
        Some(("x" | "X" | "✓" | "✔" | "✅", rest)) => (TicketMark::Done, rest),
        Some((mark, rest))
            if mark.chars().count() == 1 && !mark.contains(char::is_alphanumeric) =>
        {
            (TicketMark::Unclear, rest)
        }
        _ => (TicketMark::None, text),
    }
}
