//! Finds the JSON objects in a reply.

use std::ops::Range;

use serde_json::Value;

use super::json::object_at;
use crate::text::pattern;

/// How many bytes may be parsed in vain before the search gives up. This keeps a reply full of
/// braces from taking quadratic time.
const MOST_WASTED_BYTES: usize = 20_000_000;

/// A JSON object that was found in a reply.
pub struct FoundObject<'a> {
    pub json: Value,
    pub source: &'a str,
    /// The object's place in the text, including its fence if it has one.
    pub range: Range<usize>,
    /// Set when the object's fence is labelled `json`.
    pub labelled: bool,
}

/// The result of searching a reply for JSON objects.
pub struct BlockSearch<'a> {
    /// The outermost objects that can be read, in order.
    pub found: Vec<FoundObject<'a>>,
    /// The start of the last `json` fence that holds no readable object.
    pub last_broken: Option<usize>,
}

pub fn search(text: &str) -> BlockSearch<'_> {
    let mut search = BlockSearch {
        found: vec![],
        last_broken: None,
    };
    let mut covered = 0;
    let mut wasted = 0;
    for (start, _) in text.match_indices('{') {
        if start < covered || !could_open_an_object(text, start) {
            continue;
        }
        let fence =
            opening_fence(&text[covered..start]).map(|(at, labelled)| (covered + at, labelled));
        let attempt = object_at(text, start);
        match attempt.object {
            Some(json) => {
                let (from, labelled) = fence.unwrap_or((start, false));
                covered = if fence.is_some() {
                    after_closing_fence(text, attempt.end)
                } else {
                    attempt.end
                };
                search.found.push(FoundObject {
                    json,
                    source: &text[start..attempt.end],
                    range: from..covered,
                    labelled,
                });
            }
            None if wasted > MOST_WASTED_BYTES => {
                search.last_broken = Some(text.len());
                break;
            }
            None => {
                wasted += attempt.end - start;
                if let Some((from, true)) = fence {
                    search.last_broken = Some(from);
                }
            }
        }
    }
    search
}

/// Returns whether a key, a comment or the end of the text follows the brace.
fn could_open_an_object(text: &str, brace: usize) -> bool {
    pattern!(r#"^\{\s*(["'/]|\w+\s*:|\w*$)"#).is_match(crate::text::head(&text[brace..], 200))
}

/// If `before` ends with an opening fence, returns its start and whether it is labelled `json`.
fn opening_fence(before: &str) -> Option<(usize, bool)> {
    let near = crate::text::tail(before, 300);
    let fence =
        pattern!(r"(?i)(?:```+|~~~+)[ \t]*(json[c5]?)?\s*(?://[^\n]*\s*)*$").captures(near)?;
    Some((
        before.len() - near.len() + fence.get_match().start(),
        fence.get(1).is_some(),
    ))
}

fn after_closing_fence(text: &str, end: usize) -> usize {
    end + pattern!(r"^\s*(```+|~~~+)")
        .find(&text[end..])
        .map_or(0, |fence| fence.end())
}

/// Returns the text without `parts`, which must be in order.
pub fn without<'a>(text: &str, parts: impl IntoIterator<Item = &'a Range<usize>>) -> String {
    let mut kept = vec![];
    let mut from = 0;
    for part in parts {
        kept.push(text[from..part.start].trim());
        from = part.end;
    }
    kept.push(text[from..].trim());
    kept.retain(|piece| !piece.is_empty());
    kept.join("\n\n")
}
