//! A hold: something that the program could not prove of a change. `verdict/holds/` finds them.

use serde::{Deserialize, Serialize};

use super::facts::Place;
use crate::engine::words::words;

words!(HoldKind {
    TestsChanged = "tests_changed",
    NoTests = "no_tests",
    NotRun = "not_run",
    NotNeeded = "not_needed",
    Flaky = "flaky",
    Lint = "lint",
    Unseen = "unseen",
    Sensitive = "sensitive",
    Leftover = "leftover",
    Unmet = "unmet",
    Deferred = "deferred",
});

/// One thing that a person must read before the change is merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub kind: HoldKind,
    /// Why, in one sentence of plain text.
    pub text: String,
    #[serde(rename = "where")]
    pub places: Vec<Place>,
}
