//! Something that has happened on a job's issue or pull request, as the user is told of it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackerNote {
    /// Identifies what it is about, so that the user is told once.
    pub key: String,
    pub text: String,
    pub needs_the_user: bool,
}

impl TrackerNote {
    pub fn aside(key: String, text: String) -> Self {
        Self {
            key,
            text,
            needs_the_user: false,
        }
    }

    pub fn call_for_help(key: String, text: String) -> Self {
        Self {
            key,
            text,
            needs_the_user: true,
        }
    }
}
