//! A type for each kind of id, so that none can be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Time = chrono::DateTime<chrono::Utc>;

macro_rules! position_id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub usize);
    };
}

position_id!(
    /// A call's place in its focus, from 0.
    CallId
);
position_id!(
    /// A stage's place in its focus, from 0.
    StageId
);
position_id!(
    /// A task's place in its stage, from 0.
    TaskId
);
position_id!(
    /// A version of alpha's work in one stage, from 1.
    VersionId
);
position_id!(
    /// One run of a command by the program itself, from 1.
    CheckId
);

impl CallId {
    /// Returns the number that users see, counting from 1.
    pub fn number(self) -> usize {
        self.0 + 1
    }
}

impl TaskId {
    /// Returns the number that users see, counting from 1.
    pub fn number(self) -> usize {
        self.0 + 1
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl VersionId {
    /// The state before alpha began.
    pub const BASE: Self = Self(0);
    pub const FIRST: Self = Self(1);

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! git_id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

git_id!(
    /// A git commit. It may come from a log, so `workspace` checks it before git sees it.
    CommitId
);
git_id!(
    /// A git tree. Two checkpoints with the same one hold the same files.
    TreeId
);

impl CommitId {
    pub fn short(&self) -> &str {
        crate::text::head(&self.0, 12)
    }
}

macro_rules! text_id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// The name of a job's folder, such as `focus-01-add-retries`. It is unique in its project.
    FocusName
);
text_id!(
    /// A job's random id. It stays the same when the project or the job moves.
    JobUid
);

impl FocusName {
    /// Returns the number as it is written in the name: `01`.
    pub fn number(&self) -> &str {
        self.0.split('-').nth(1).unwrap_or_default()
    }

    /// Returns the number as users type it: `1`.
    pub fn short(&self) -> &str {
        match self.number().trim_start_matches('0') {
            "" => self.number(),
            short => short,
        }
    }

    /// The part after the number: `add-retries`.
    pub fn slug(&self) -> &str {
        self.0.splitn(3, '-').nth(2).unwrap_or_default()
    }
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

    /// Returns the id used as the author of findings from a pull request's checks and reviewers.
    pub fn pull_request() -> Self {
        Self("pull-request".into())
    }

    pub fn is_alpha(&self) -> bool {
        self.0.eq_ignore_ascii_case("alpha") || self.0.eq_ignore_ascii_case("alpha-fallback")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the name used in file names and in `PAIRCODE_AGENT`. Alpha's fallback is `alpha`
    /// too.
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
            "{id:?} cannot be an id: use up to 64 letters and digits, with `-`, `_` or `.` \
             between them"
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
        match text
            .trim()
            .trim_start_matches(['F', 'f', '#', '-', ' '])
            .parse()
        {
            Ok(number) if number > 0 => Ok(Self(number)),
            _ => Err(format!("{text:?} is not a finding's id, such as F7")),
        }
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
