//! A text that someone wrote on GitHub, and who that is.

use serde::Deserialize;

use crate::text::{self, pattern};

/// A GitHub user, organization or app.
#[derive(Clone, Deserialize)]
pub struct Account {
    pub login: String,
    #[serde(rename = "__typename")]
    kind: Option<String>,
}

/// A text that someone wrote, with its author. GraphQL says `author` where REST says `user`.
#[derive(Clone, Deserialize)]
pub struct Remark {
    #[serde(alias = "user")]
    author: Option<Account>,
    /// How the author is tied to the repository, such as `MEMBER`.
    #[serde(alias = "authorAssociation")]
    pub author_association: Option<String>,
    body: Option<String>,
}

impl Account {
    /// Returns the login as REST has it. GraphQL gives an app a name that a user could have too.
    /// A deleted account is `ghost`, as on GitHub itself.
    pub fn name(account: Option<&Account>) -> String {
        match account {
            Some(app) if app.kind.as_deref() == Some("Bot") => format!("{}[bot]", app.login),
            Some(user) => user.login.clone(),
            None => "ghost".into(),
        }
    }
}

impl Remark {
    pub fn author(&self) -> String {
        Account::name(self.author.as_ref())
    }

    pub fn body(&self) -> String {
        let body = cleaned(self.body.as_deref().unwrap_or_default());
        body.trim_matches('\n').trim_end().into()
    }

    pub fn signed(&self) -> String {
        format!("@{} wrote:\n\n{}", self.author(), self.body())
    }

    /// Returns its author and its start, as one line.
    pub fn in_brief(&self, length: usize) -> String {
        text::line(&format!("@{}: {}", self.author(), self.body()), length)
    }
}

/// Removes colour codes and control characters. In JSON, `gh` writes the escape character as `^[`,
/// so codes in that form are removed too.
pub fn cleaned(written: &str) -> String {
    text::clean(&pattern!(r"\^\[\[[0-9;]*m").replace_all(written, ""))
}
