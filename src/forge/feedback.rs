//! The feedback from CI and from people on a pull request or an issue.

use serde::Deserialize;

use crate::text::{self, pattern};

/// The complaints about a pull request, and how many of its checks are still running.
#[derive(Clone, Debug, Default)]
pub struct PullFeedback {
    pub complaints: Vec<Complaint>,
    pub pending_checks: usize,
}

/// A failing check, an unresolved thread, or a request for changes.
#[derive(Clone, Debug)]
pub struct Complaint {
    /// Identifies the complaint across readings. A new failing run or a new comment gives a new
    /// key.
    pub key: String,
    pub title: String,
    pub detail: String,
    /// Where the complaint applies, as `path:line`. May be empty.
    pub place: String,
}

/// The most characters in a complaint's title.
pub const TITLE_LENGTH: usize = 120;

/// A GitHub user or organization.
#[derive(Deserialize)]
pub struct Account {
    pub login: String,
}

/// A text that someone wrote, with its author. GraphQL says `author` where REST says `user`.
#[derive(Deserialize)]
pub struct Remark {
    #[serde(alias = "user")]
    author: Option<Account>,
    body: Option<String>,
}

impl Remark {
    /// Returns the author's login. A deleted account is `ghost`, as on GitHub itself.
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

/// Removes colour codes and control characters. In JSON, `gh` writes the escape character as `^[`,
/// so codes in that form are removed too.
pub fn cleaned(written: &str) -> String {
    text::clean(&pattern!(r"\^\[\[[0-9;]*m").replace_all(written, ""))
}
