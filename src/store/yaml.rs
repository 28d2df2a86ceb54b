//! YAML as people write it, with errors that name the file, the line and the fix.

use anyhow::{Error, Result, anyhow};
use serde_json::Value;

use crate::engine::{Word, letters};
use crate::text;

/// A parsed piece of YAML, with its file and position for error messages.
pub struct Doc {
    file: String,
    text: String,
    lines_before: usize,
    value: Value,
}

impl Doc {
    pub fn parse(file: &str, source: &str, lines_before: usize) -> Result<Self> {
        // Text pasted from a web page has no-break spaces where YAML needs plain ones.
        let spacing = text::pattern!(r"(?m)^[ \xa0-]+|:\xa0+");
        let text = spacing.replace_all(source, |found: &regex::Captures| {
            found[0].replace('\u{a0}', " ")
        });
        // YAML allows no tabs for indentation, but some editors insert them.
        let text = text::pattern!(r"(?m)^\t+")
            .replace_all(&text, |tabs: &regex::Captures| "  ".repeat(tabs[0].len()));
        let text = text.trim_end_matches(['\0', '\x1a']).to_owned();
        let parsed = serde_yaml::from_str::<serde_yaml::Value>(&text)
            .and_then(|mut value| value.apply_merge().map(|()| value));
        let value = parsed.map_err(|error| {
            let cause = error.to_string();
            let line = error.location().map_or(1, |location| location.line());
            let line = line_of_duplicate(&text, line, &cause).unwrap_or(line);
            let fix = match text.lines().nth(line.saturating_sub(1)) {
                Some(text) if text.trim_start_matches(' ').starts_with('\t') => {
                    "indent with spaces, not tabs"
                }
                Some(text) if text.starts_with("```") => "take out the ``` lines",
                _ if cause.contains("duplicate") => "keep one of the two",
                Some(text) if text::pattern!(r"(:|-|\[|,)\s*[*&!@`%]").is_match(text) => {
                    "put text that begins with `*`, `&`, `!`, `@`, `%` or a backtick in quotes"
                }
                _ if cause.contains("mapping values") => {
                    "check the indentation there, and put text that has `: ` in it in quotes"
                }
                _ => "check the indentation, brackets and quotes there",
            };
            let cause = text::line(cause.split(" at line ").next().unwrap_or_default(), 160);
            anyhow!(
                "{file}:{}: this is not valid YAML ({cause}); {fix}",
                lines_before + line
            )
        })?;
        let value = serde_json::to_value(value)
            .map_err(|_| anyhow!("{file}:{}: a key must be a plain word", lines_before + 1))?;
        Ok(Self {
            file: file.into(),
            text,
            lines_before,
            value,
        })
    }

    pub fn into_value(self) -> Value {
        self.value
    }

    pub fn root(&self) -> Node<'_> {
        Node {
            doc: self,
            key: "",
            value: &self.value,
        }
    }
}

/// Finds the line on which a key is repeated. The parser names only the line where its mapping
/// begins.
fn line_of_duplicate(text: &str, mapping: usize, cause: &str) -> Option<usize> {
    let key = cause
        .split_once("duplicate entry with key \"")?
        .1
        .split('"')
        .next()?;
    let lines = text.lines().enumerate().skip(mapping.saturating_sub(1));
    let (index, _) = lines.filter(|(_, line)| has_key(line, key)).nth(1)?;
    Some(index + 1)
}

fn has_key(line: &str, key: &str) -> bool {
    let rest = line
        .trim_start_matches([' ', '-', '"', '\''])
        .strip_prefix(key);
    rest.is_some_and(|rest| rest.trim_start_matches([' ', '"', '\'']).starts_with(':'))
}

/// A YAML value, with the key that it is under.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    doc: &'a Doc,
    key: &'a str,
    value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        let (key, value) = self.landmark();
        let lines = || {
            self.doc
                .text
                .lines()
                .enumerate()
                .filter(|(_, line)| !line.trim_start().starts_with('#'))
        };
        let find = |key: &str, value: &str| {
            lines().find(|(_, line)| line.contains(key) && line.contains(value))
        };
        let found = lines()
            .find(|(_, line)| has_key(line, key) && line.contains(&value))
            .or_else(|| find(key, &value))
            .or_else(|| find("", &value))
            .or_else(|| find(key, ""));
        anyhow!(
            "{}:{}: {cause}",
            self.doc.file,
            self.doc.lines_before + found.map_or(0, |(index, _)| index) + 1
        )
    }

    /// Returns an error on the line of the key, even if the value is on another line.
    pub fn error_at_key(&self, cause: impl std::fmt::Display) -> Error {
        let key_alone = Node {
            value: &Value::Null,
            ..*self
        };
        key_alone.error(cause)
    }

    /// Returns a key and a value to search the text for, since parsed YAML keeps no positions.
    fn landmark(&self) -> (&'a str, String) {
        match self.value {
            Value::Object(map) => {
                map.iter()
                    .next()
                    .map_or((self.key, String::new()), |(key, value)| {
                        Node {
                            key,
                            value,
                            ..*self
                        }
                        .landmark()
                    })
            }
            Value::Array(_) => (self.key, String::new()),
            _ => (self.key, self.string().unwrap_or_default()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_null()
            || self
                .value
                .as_str()
                .is_some_and(|text| text.trim().is_empty())
    }

    pub fn is_map(&self) -> bool {
        self.value.is_object()
    }

    pub fn is_list(&self) -> bool {
        self.value.is_array()
    }

    /// Returns the entries that have a value, each under its spelling in `known`. An unknown or
    /// repeated key is an error.
    pub fn entries(&self, known: &[&'static str]) -> Result<Vec<(&'static str, Node<'a>)>> {
        let mut entries: Vec<(&str, Node)> = vec![];
        let map = match self.value {
            Value::Object(map) => map,
            _ if self.is_empty() => return Ok(vec![]),
            _ => return Err(self.error(format!("expected lines like `{}: …` here", known[0]))),
        };
        for (key, value) in map {
            let node = Node {
                key,
                value,
                ..*self
            };
            let Some(name) = known.iter().find(|name| letters(name) == letters(key)) else {
                return Err(node.error_at_key(text::unknown("key", key, known)));
            };
            if entries.iter().any(|(other, _)| other == name) {
                return Err(
                    node.error_at_key(format!("`{name}` is given twice; keep one of the two"))
                );
            }
            if !node.is_empty() {
                entries.push((*name, node));
            }
        }
        Ok(entries)
    }

    /// Returns the entries of a mapping whose keys are the user's own names.
    pub fn named_entries(&self) -> Vec<(&'a str, Node<'a>)> {
        let entries = self.value.as_object().into_iter().flatten();
        let named = |(key, value): (&'a String, &'a Value)| {
            (
                key.as_str(),
                Node {
                    key,
                    value,
                    ..*self
                },
            )
        };
        entries.map(named).collect()
    }

    /// Returns the items of a list. Any other value counts as a list of one.
    pub fn items(&self) -> Vec<Node<'a>> {
        let values = self
            .value
            .as_array()
            .map_or(std::slice::from_ref(self.value), Vec::as_slice);
        values.iter().map(|value| Node { value, ..*self }).collect()
    }

    pub fn string(&self) -> Result<String> {
        match self.value {
            Value::String(text) => Ok(text.clone()),
            Value::Null => Ok(String::new()),
            Value::Bool(_) | Value::Number(_) => Ok(self.value.to_string()),
            _ => Err(self.error_at_key(format!("`{}` must be text; put it in quotes", self.key))),
        }
    }

    /// Returns the text without the spaces and curly quotes around it.
    pub fn name(&self) -> Result<String> {
        Ok(self
            .string()?
            .trim_matches(|c: char| c.is_whitespace() || "“”‘’".contains(c))
            .to_owned())
    }

    /// Reads names from a list, or from a text with commas between them.
    pub fn names(&self) -> Result<Vec<String>> {
        let items = self
            .items()
            .iter()
            .map(Node::name)
            .collect::<Result<Vec<_>>>()?;
        Ok(items
            .iter()
            .flat_map(|item| item.split(','))
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty())
            .collect())
    }

    /// Reads arguments from a list, or splits one line as a shell would. No shell is run.
    pub fn arguments(&self) -> Result<Vec<String>> {
        if self.is_list() {
            return self.items().iter().map(Node::string).collect();
        }
        shlex::split(&self.string()?)
            .ok_or_else(|| self.error(format!("`{}` has a quote that is not closed", self.key)))
    }

    pub fn read<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
        parse(&self.name()?).map_err(|cause| self.error(format!("{}: {cause}", self.key)))
    }

    pub fn word<T: Word>(&self) -> Result<T> {
        let name = self.name()?;
        T::read(&name).ok_or_else(|| self.error(text::unknown(self.key, &name, &T::words())))
    }
}

/// Parses a percentage from 0 to 99, with or without its `%`.
pub fn percentage(text: &str) -> Result<u8, String> {
    let share = text.trim_end_matches('%').trim().parse().ok();
    share.filter(|share| *share < 100).ok_or_else(|| {
        let text = text::line(text, 40);
        format!("\"{text}\" is not a percentage from 0% to 99%, such as 20%")
    })
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(format!(
            "\"{}\" is neither true nor false",
            text::line(text, 40)
        )),
    }
}

/// Parses a number as people write it: `1,000`, `1_000`, `2.50`. A decimal comma is refused.
fn number(text: &str) -> Option<f64> {
    let grouped = text::pattern!(r"^\d{1,3}([, _]\d{3})+(\.\d+)?$").is_match(text);
    let plain = if grouped {
        text.replace([',', ' ', '_'], "")
    } else {
        text.into()
    };
    plain
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// Parses a whole number from 0 to a billion.
pub fn count(text: &str) -> Result<u32, String> {
    let whole = number(text).filter(|number| number.fract() == 0.0 && *number <= 1e9);
    whole.map(|number| number as u32).ok_or_else(|| {
        format!(
            "\"{}\" is not a whole number, such as 20",
            text::line(text, 40)
        )
    })
}

pub fn positive(text: &str) -> Result<u32, String> {
    count(text).and_then(|count| {
        if count > 0 {
            Ok(count)
        } else {
            Err("it must be 1 or more".into())
        }
    })
}

/// Parses an amount such as `20`, `$20` or `20 USD`.
pub fn dollars(text: &str) -> Result<f64, String> {
    let bare = text.to_lowercase().replace("usd", "").replace('$', "");
    number(bare.trim()).ok_or_else(|| {
        format!(
            "\"{}\" is not an amount in dollars, such as 20 or 2.50",
            text::line(text, 40)
        )
    })
}

pub fn budget(amount: &str) -> Result<f64, String> {
    dollars(amount).and_then(|dollars| {
        if dollars > 0.0 {
            Ok(dollars)
        } else {
            Err("a budget must be more than 0".into())
        }
    })
}

/// Parses a duration such as `600`, `10m` or `1h 30m` into seconds.
pub fn seconds(text: &str) -> Result<u64, String> {
    let parsed = count(text).map(u64::from).ok().or_else(|| {
        humantime::parse_duration(text)
            .ok()
            .map(|time| time.as_secs())
    });
    parsed
        .filter(|seconds| (1..=10_000_000).contains(seconds))
        .ok_or_else(|| {
            format!(
                "\"{}\" is not a time of a second or more, such as 600 or 10m",
                text::line(text, 40)
            )
        })
}
