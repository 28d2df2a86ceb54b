//! A lenient parser for JSON as models write it.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 24;

/// The result of parsing: how far the text was read, and the object if it was valid.
pub struct ParseAttempt {
    pub end: usize,
    pub object: Option<Value>,
}

/// Parses the object that starts at `start`. It may have comments, trailing commas, single quotes,
/// and line breaks or stray backslashes inside strings.
pub fn object_at(text: &str, start: usize) -> ParseAttempt {
    let mut mended = String::new();
    let mut depth = 0;
    let mut quote = None;
    let mut chars = text[start..].char_indices().peekable();
    while let Some((index, c)) = chars.next() {
        let end = start + index + c.len_utf8();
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
            (None, '{' | '[') if depth == MAX_DEPTH => return ParseAttempt { end, object: None },
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') => depth -= 1,
            (None, '`') => return ParseAttempt { end, object: None },
            (None, _) => {}
        }
        mended.push(c);
        if depth == 0 {
            let read: Option<AllKeys> = serde_json::from_str(&mended)
                .ok()
                .or_else(|| json5::from_str(&mended).ok());
            return ParseAttempt {
                end,
                object: read.map(|read| read.0),
            };
        }
    }
    ParseAttempt {
        end: text.len(),
        object: None,
    }
}

/// A JSON value that keeps duplicate keys. The later key gets a suffix that has no letters.
struct AllKeys(Value);

impl<'de> Deserialize<'de> for AllKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AllKeysVisitor).map(AllKeys)
    }
}

struct AllKeysVisitor;

impl<'de> Visitor<'de> for AllKeysVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((mut key, AllKeys(value))) = entries.next_entry::<String, AllKeys>()? {
            if object.contains_key(&key) {
                key += &format!("{:b}", object.len())
                    .replace('0', "-")
                    .replace('1', "+");
            }
            object.insert(key, value);
        }
        Ok(object.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = vec![];
        while let Some(AllKeys(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}
