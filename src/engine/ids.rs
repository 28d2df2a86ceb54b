//! Names that are checked once and safe ever after.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Time = chrono::DateTime<chrono::Utc>;

/// A call's place in its focus, from 0.
pub type CallId = usize;

/// An enum whose variants each have one fixed word, the same in files, flags, JSON and output.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$about])* #[serde(rename = $word)] $variant),+ }

        impl $crate::engine::Word for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];
            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::engine::Word::word(*self))
            }
        }
    };
}
pub(crate) use words;

pub trait Word: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    /// Reads a word in any letter case, with any of `-`, `_` and space between its parts.
    fn read(text: &str) -> Option<Self> {
        let text = letters(text);
        Self::ALL.iter().copied().find(|known| letters(known.word()) == text)
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|known| known.word()).collect()
    }
}

/// What is left of a name when case, spacing and punctuation do not count.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// An agent's id. It is safe as a file name and as part of a git ref.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentId(String);

impl AgentId {
    pub fn alpha() -> Self {
        Self("alpha".into())
    }

    pub fn fallback() -> Self {
        Self("alpha-fallback".into())
    }

    pub fn is_alpha(&self) -> bool {
        self.0.eq_ignore_ascii_case("alpha") || self.0.eq_ignore_ascii_case("alpha-fallback")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name in file names and in `PAIRCODE_AGENT`, where whoever stands in for alpha is alpha.
    pub fn role(&self) -> &str {
        if self.is_alpha() { "alpha" } else { &self.0 }
    }
}

impl TryFrom<String> for AgentId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let edge = |c: char| c.is_ascii_alphanumeric();
        let plain = id.chars().all(allowed) && id.starts_with(edge) && id.ends_with(edge);
        if plain && id.len() <= 64 && !id.contains("..") && !id.ends_with(".lock") {
            return Ok(Self(id));
        }
        Err(format!(
            "{id:?} cannot be an id: use up to 64 letters and digits, with `-`, `_` or `.` between them"
        ))
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A finding's number, from 1, written `F7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FindingId(pub usize);

impl std::str::FromStr for FindingId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_start_matches(['F', 'f', '#', '-', ' ']).parse().ok();
        number
            .filter(|n| *n > 0)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a finding's id, such as F7"))
    }
}

impl TryFrom<String> for FindingId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<FindingId> for String {
    fn from(id: FindingId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "F{}", self.0)
    }
}

/// For `skip_serializing_if`: the log leaves out what a reader would assume.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
