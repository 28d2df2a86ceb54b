//! Gives each test of a run a name of its own.

use std::collections::BTreeMap;

use crate::engine::TestOutcome;
use crate::text;

const NAME_LIMIT: usize = 300;

/// The tests of one runner, by name.
#[derive(Default)]
pub(super) struct NamedTests {
    pub outcomes: BTreeMap<String, TestOutcome>,
    uses: BTreeMap<String, usize>,
}

impl NamedTests {
    /// Adds a test. A name that comes again gets a number, so that neither test hides the other.
    pub fn add(&mut self, file: &str, name: &str, outcome: TestOutcome) {
        let parts = [file, name].into_iter().filter(|it| !it.is_empty());
        let full = text::line(&text::list(parts, "::"), NAME_LIMIT);
        let uses = self.uses.entry(full.clone()).or_default();
        *uses += 1;
        let unique = match *uses {
            1 => full,
            number => format!("{full} #{number}"),
        };
        self.outcomes.insert(unique, outcome);
    }
}
