//! Reads a block's fields in any letter case, and under the names that models also use.

use serde_json::Value;

use crate::engine::{FindingId, Word, letters};
use crate::text::{self, pattern};

const MAX_TEXT: usize = 8_000;

/// Returns the values of all keys that match one of `names`. The names must be in lower case and
/// without punctuation.
pub fn all<'a>(object: &'a Value, names: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    let entries = move || object.as_object().into_iter().flatten();
    names.iter().flat_map(move |name| {
        entries()
            .filter(move |(key, _)| letters(key) == *name)
            .map(|(_, value)| value)
    })
}

pub fn field<'a>(object: &'a Value, names: &'a [&str]) -> Option<&'a Value> {
    all(object, names).next()
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text::clean(text).trim().into(),
        Value::Null => String::new(),
        Value::Array(items) => text::list(items.iter().map(plain), "\n"),
        other => other.to_string(),
    }
}

pub fn string(object: &Value, names: &[&str]) -> String {
    text::head(
        &field(object, names).map(plain).unwrap_or_default(),
        MAX_TEXT,
    )
    .into()
}

/// Reads `said` as a `T` or as a synonym for one. Each entry of `synonyms` is a space-separated
/// list of words, with their meaning.
pub fn word<T: Word>(said: &str, synonyms: &[(&str, T)]) -> Option<T> {
    let said = letters(said);
    let synonym = synonyms
        .iter()
        .find(|(words, _)| words.split(' ').any(|word| word == said));
    T::read(&said).or(synonym.map(|(_, meaning)| *meaning))
}

/// Returns the items of a list. A single value counts as a list of one.
pub fn items(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        Some(Value::Null) | None => &[],
        Some(one) => std::slice::from_ref(one),
    }
}

pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        other => ["", "none", "no", "na", "null", "nothing", "false", "0"]
            .contains(&letters(&plain(other)).as_str()),
    }
}

/// Reads a finding's id from `F7`, `7`, `[F7]`, `**F7**` or `F7: its title`.
pub fn finding_id(written: &str) -> Option<FindingId> {
    let found =
        pattern!(r"(?i)^[\W_]*(?:finding\W*)?F?[-_ #]?(\d+)(?:[^\w]|_|$)").captures(written)?;
    found[1].parse().ok()
}

/// What a reply says of one earlier finding.
pub struct FindingRemark<T> {
    pub id: FindingId,
    pub word: T,
    pub why: String,
}

/// Reads a list of objects with an `id`, or a map from ids. An entry that cannot be read is `None`.
pub fn about_findings<T: Word>(
    list: &Value,
    key: &str,
    synonyms: &[(&str, T)],
) -> Vec<Option<FindingRemark<T>>> {
    let read = |id: &str, entry: &Value| {
        let said = if entry.is_object() {
            string(entry, &[key, "status"])
        } else {
            plain(entry)
        };
        Some(FindingRemark {
            id: finding_id(id)?,
            word: word(&said, synonyms)?,
            why: string(entry, &["why", "reason"]),
        })
    };
    match list {
        Value::Object(by_id) if field(list, &["id"]).is_none() => {
            by_id.iter().map(|(id, it)| read(id, it)).collect()
        }
        _ => {
            let entries = items(Some(list)).iter().filter(|entry| !is_blank(entry));
            entries
                .map(|entry| read(&string(entry, &["id", "finding"]), entry))
                .collect()
        }
    }
}
