//! Finds the JSON object that is meant for the program.

use std::ops::Range;

use serde_json::Value;

use crate::text::pattern;

const MAX_DEPTH: usize = 24;
/// How many places are tried, which keeps a reply full of braces from taking quadratic time.
const MAX_TRIES: usize = 48;

pub struct Found {
    pub json: Value,
    pub source: String,
}

/// The last fenced `json` block that `is_meant`, or with no such fence the last bare object, and the part of
/// `text` that it takes up.
pub fn last_block(text: &str, is_meant: fn(&Value) -> bool) -> Option<(Range<usize>, Found)> {
    let fences: Vec<_> =
        pattern!(r"(?i)(?:```+|~~~+)[ \t]*json[c5]?\s*(?://[^\n]*\s*)*\{").find_iter(text).collect();
    let mut bare_from = 0;
    for fence in fences.iter().rev().take(MAX_TRIES) {
        let starts_line =
            text[..fence.start()].rsplit('\n').next().is_some_and(|before| before.trim().is_empty());
        match object_at(text, fence.end() - 1) {
            Some((end, found))
                if is_meant(&found.json) && !inside_string(text, fence.start(), starts_line) =>
            {
                return Some((fence.start()..closed(text, end), found));
            }
            // The block is broken. An earlier one, or a piece of this one, is not the answer.
            None if starts_line => {
                bare_from =
                    text[fence.end()..].find("\n```").map_or(text.len(), |close| fence.end() + close + 4);
                break;
            }
            _ => {}
        }
    }
    let starts = pattern!(r#"(?m)^[ \t]*\{|\{\s*["']\w+["']\s*:"#).find_iter(&text[bare_from..]);
    let starts: Vec<_> =
        starts.filter_map(|start| Some(bare_from + start.start() + start.as_str().find('{')?)).collect();
    let (mut last, mut covered, mut misses) = (None, 0, 0);
    for start in starts {
        if start < covered {
            continue;
        }
        match object_at(text, start) {
            Some((end, found)) => {
                covered = end;
                last = if is_meant(&found.json) {
                    Some((opened(text, start)..closed(text, end), found))
                } else {
                    last
                };
            }
            None if misses == MAX_TRIES => return None,
            None => misses += 1,
        }
    }
    last
}

/// A fence in the middle of a line, after an odd number of quotes, is part of some JSON text.
fn inside_string(text: &str, at: usize, starts_line: bool) -> bool {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    !starts_line && line.replace("\\\"", "").matches('"').count() % 2 == 1
}

fn opened(text: &str, start: usize) -> usize {
    text[..start].trim_end().strip_suffix("```").map_or(start, str::len)
}

fn closed(text: &str, end: usize) -> usize {
    end + pattern!(r"^\s*(```+|~~~+)").find(&text[end..]).map_or(0, |fence| fence.end())
}

/// The object that starts at `start`, and where it ends. It may have comments, trailing commas, single
/// quotes, and line breaks or stray backslashes inside strings.
fn object_at(text: &str, start: usize) -> Option<(usize, Found)> {
    let (mut mended, mut depth, mut quote) = (String::new(), 0, None);
    let mut chars = text[start..].char_indices().peekable();
    while let Some((index, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => {
                let known = chars.next_if(|(_, next)| "\"'\\/bfnrtu".contains(*next));
                mended.extend(['\\', known.map_or('\\', |(_, next)| next)]);
                continue;
            }
            (Some(_), '\n') => {
                mended.push_str("\\n");
                continue;
            }
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(c),
            (None, '/') if chars.peek().is_some_and(|(_, next)| *next == '/') => {
                while chars.next_if(|(_, next)| *next != '\n').is_some() {}
                continue;
            }
            (None, '{' | '[') if depth == MAX_DEPTH => return None,
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') => depth -= 1,
            (None, '`') => return None,
            (None, _) => {}
        }
        mended.push(c);
        if depth == 0 {
            let json = serde_json::from_str(&mended).ok().or_else(|| json5::from_str(&mended).ok())?;
            return Some((start + index + 1, Found { json, source: text[start..=start + index].into() }));
        }
    }
    None
}
