//! Which repository is meant, and whose words are instructions there.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A repository on GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepositoryName {
    pub host: String,
    pub owner: String,
    pub name: String,
    pub default_branch: String,
    /// The owner of `origin`, where branches are pushed. In a clone of a fork this differs from
    /// `owner`, since `gh` chooses the upstream repository.
    pub branch_owner: String,
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.owner, self.name)
    }
}

/// What GitHub says of an account's rights in the repository.
pub struct Authority<'a> {
    /// `None` if the user may not ask, as when they work from a fork.
    pub permission: Option<&'a str>,
    pub association: Option<&'a str>,
}

impl Authority<'_> {
    /// A member of the organization may only be able to read, so the permission comes first.
    pub fn can_write(&self) -> bool {
        match self.permission {
            Some(permission) => ["admin", "maintain", "write"].contains(&permission),
            None => matches!(self.association, Some("OWNER" | "MEMBER" | "COLLABORATOR")),
        }
    }
}
