//! What machines and people say of a pull request or an issue.

use serde::Deserialize;

use crate::text::{self, pattern};

#[derive(Clone, Debug, Default)]
pub struct PullFeedback {
    pub complaints: Vec<Complaint>,
    pub pending_checks: usize,
}

#[derive(Clone, Debug)]
pub struct Complaint {
    /// The same at each reading, and another after a new failing run or a new comment.
    pub key: String,
    pub title: String,
    pub detail: String,
    /// `path:line`, or empty.
    pub place: String,
}

/// The most characters in a complaint's title.
pub const TITLE_LENGTH: usize = 120;

#[derive(Deserialize)]
pub struct Account {
    pub login: String,
}

/// Anything that someone wrote. GraphQL says `author` where REST says `user`.
#[derive(Deserialize)]
pub struct Remark {
    #[serde(alias = "user")]
    author: Option<Account>,
    body: Option<String>,
}

impl Remark {
    /// GitHub itself calls a deleted account `ghost`.
    pub fn author(&self) -> &str {
        self.author.as_ref().map_or("ghost", |author| &author.login)
    }

    pub fn body(&self) -> String {
        let body = cleaned(self.body.as_deref().unwrap_or_default());
        body.trim_matches('\n').trim_end().into()
    }

    pub fn signed(&self) -> String {
        format!("@{} wrote:\n\n{}", self.author(), self.body())
    }
}

/// In JSON, `gh` spells the escape character `^[`, which leaves the rest of a colour code behind.
pub fn cleaned(written: &str) -> String {
    text::clean(&pattern!(r"\^\[\[[0-9;]*m").replace_all(written, ""))
}
