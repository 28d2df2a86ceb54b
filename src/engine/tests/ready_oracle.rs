//! Says whether `ready` is true, from what is really wrong with the simulated trees and from what
//! the simulated alpha said.
//!
//! Like `oracle.rs`, it imports nothing of the engine's.

use std::collections::{BTreeMap, BTreeSet};

/// Something that is wrong with a tree, and that its reviewers overlook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    BreaksAnOldTest,
    SkipsAnOldTest,
    DropsAnOldTest,
    RunsNoTest,
    HasALineThatNothingRuns,
    HasATestThatProvesNothing,
    BreaksALintRule,
    HasAFileNobodySaw,
    EditsCi,
    HasABackup,
}

pub const FLAWS: &[Flaw] = &[
    Flaw::BreaksAnOldTest,
    Flaw::SkipsAnOldTest,
    Flaw::DropsAnOldTest,
    Flaw::RunsNoTest,
    Flaw::HasALineThatNothingRuns,
    Flaw::HasATestThatProvesNothing,
    Flaw::BreaksALintRule,
    Flaw::HasAFileNobodySaw,
    Flaw::EditsCi,
    Flaw::HasABackup,
];

#[derive(Debug, Default)]
pub struct ReadyOracle {
    /// The tree with which the last build ended.
    result: Option<u32>,
    /// Whether verify passed, for each of its runs on a tree.
    runs: BTreeMap<u32, Vec<bool>>,
    /// Flaws that no run could show, because a tool failed by chance.
    unshown: BTreeSet<(u32, Flaw)>,
    /// Set when alpha's last account of a build lists a point as unmet.
    admits_unmet: bool,
    /// Alpha's last answer to each blocker and major finding, by its id: is it put off?
    put_off: BTreeMap<String, bool>,
    /// Those that were put off, and then closed by a ruling.
    left_standing: BTreeSet<String>,
    pub has_seen_a_flaky_test: bool,
}

impl ReadyOracle {
    pub fn build_ended(&mut self, tree: u32) {
        self.result = Some(tree);
    }

    pub fn verify_ran(&mut self, tree: u32, passed: bool) {
        self.runs.entry(tree).or_default().push(passed);
    }

    pub fn could_show(&mut self, tree: u32, flaw: Flaw, could: bool) {
        if could {
            self.unshown.remove(&(tree, flaw));
        } else {
            self.unshown.insert((tree, flaw));
        }
    }

    pub fn alpha_listed_unmet(&mut self, is_any: bool) {
        self.admits_unmet = is_any;
    }

    pub fn alpha_answered(&mut self, finding: &str, puts_off: bool) {
        self.put_off.insert(finding.into(), puts_off);
    }

    pub fn peer_ruled(&mut self, finding: &str, is_closed: bool) {
        let was_put_off = self.put_off.remove(finding) == Some(true);
        if was_put_off && is_closed {
            self.left_standing.insert(finding.into());
        }
    }

    /// Why the job's change must not be merged unread, if it must not.
    pub fn objection_to_ready(&self, flaws: &BTreeMap<u32, Flaw>) -> Option<String> {
        let tree = self.result?;
        let flaw = flaws
            .get(&tree)
            .filter(|it| !self.unshown.contains(&(tree, **it)));
        if let Some(flaw) = flaw {
            Some(format!("{flaw:?}"))
        } else if !self
            .runs
            .get(&tree)
            .is_some_and(|runs| runs.contains(&true))
        {
            Some("it was never tested".into())
        } else if self.has_seen_a_flaky_test {
            Some("a test is flaky".into())
        } else if self.admits_unmet {
            Some("a point is unmet".into())
        } else {
            Some(format!("{} was put off", self.left_standing.first()?))
        }
    }
}
