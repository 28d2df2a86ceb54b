//! Holds: what the program could not prove of a change. Ready is `agreed` with no hold.
//!
//! They are worked out once, when the job ends, and recorded. So a later rule never changes the
//! verdict of a finished job. Nothing here may pass because a run is missing.

mod claims;
mod files;
mod lines;
mod old_tests;
mod ticket;

use serde::{Deserialize, Serialize};

use crate::engine::checks::check::{CheckReason, CheckResult};
use crate::engine::state::facts::{ChangeFacts, Place};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::{Stage, Version};
use crate::engine::words::words;
use crate::text;

/// The most places that one hold names.
const MOST_PLACES: usize = 40;
/// The most tests, files or findings that a hold's sentence names.
const NAMED: usize = 3;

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

/// Who can end a hold.
#[derive(Clone, Copy, PartialEq)]
enum Mender {
    Alpha,
    /// A call of alpha's would add nothing.
    User,
}

/// The holds that have been found so far.
#[derive(Default)]
struct FoundHolds(Vec<(Hold, Mender)>);

impl FoundHolds {
    fn add(&mut self, kind: HoldKind, mender: Mender, sentence: &str, mut places: Vec<Place>) {
        places.retain(|place| !place.path().is_empty());
        places.dedup();
        places.truncate(MOST_PLACES);
        let text = text::line(sentence, 600);
        self.0.push((Hold { kind, text, places }, mender));
    }

    fn sorted(mut self, is_wanted: impl Fn(Mender) -> bool) -> Vec<Hold> {
        self.0.retain(|(_, mender)| is_wanted(*mender));
        self.0.sort_by_key(|(hold, _)| hold.kind);
        self.0.into_iter().map(|(hold, _)| hold).collect()
    }
}

/// A build's latest version, with what it is proven against.
struct ProvenChange<'a> {
    focus: &'a Focus,
    stage: &'a Stage,
    work: &'a Version,
    facts: &'a ChangeFacts,
    /// The run of the tests on the proof base.
    before: Option<&'a CheckResult>,
}

impl ProvenChange<'_> {
    fn run(&self, reason: CheckReason) -> Option<&CheckResult> {
        self.work.runs.get(&reason)
    }

    /// The files of the latest build, for a hold that is about all of it.
    fn all_files(&self) -> Vec<Place> {
        let list = self.work.checkpoint.iter().flat_map(|it| &it.total.list);
        let sizes = text::pattern!(r" (\+[0-9]+ -[0-9]+|\(binary\))$");
        list.map(|line| Place::file(&sizes.replace(line, "")))
            .collect()
    }
}

/// Names the first few, as in `a, b, c and 2 more`.
fn some_of(all: impl IntoIterator<Item = impl ToString>) -> String {
    let all: Vec<_> = all
        .into_iter()
        .map(|it| text::line(&it.to_string(), 120))
        .collect();
    let named = text::list(all.iter().take(NAMED), ", ");
    match all.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

impl Focus {
    /// Returns the holds of all the work that has not landed. A review of the user's own change has
    /// none.
    pub(in crate::engine) fn find_holds(&self) -> Vec<Hold> {
        let mut found = FoundHolds::default();
        let unlanded = self
            .stages
            .get(self.unlanded_from().0..)
            .unwrap_or_default();
        let last = unlanded.iter().rfind(|stage| stage.base.is_some());
        let Some(last) = last.filter(|_| self.brief.review.is_none()) else {
            return vec![];
        };
        let mut next = Some(last);
        while let Some(stage) = next {
            self.weigh_build(stage, &mut found);
            next = self.unlanded_build_before(self.first_proven_with(stage));
        }
        claims::weigh(self, last, &mut found);
        found.sorted(|_| true)
    }

    /// Returns what would hold the stage's latest version. Reviewers are told of these.
    pub fn holds_so_far(&self, stage: &Stage) -> Vec<Hold> {
        self.weigh_so_far(stage).sorted(|_| true)
    }

    /// Returns those that alpha could end.
    pub fn holds_for_alpha(&self, stage: &Stage) -> Vec<Hold> {
        self.weigh_so_far(stage)
            .sorted(|mender| mender == Mender::Alpha)
    }

    fn weigh_so_far(&self, stage: &Stage) -> FoundHolds {
        let mut found = FoundHolds::default();
        if self.brief.review.is_none() && stage.executes() && stage.series.task.is_none() {
            self.weigh_build(stage, &mut found);
            claims::weigh(self, stage, &mut found);
        }
        found
    }

    fn weigh_build(&self, stage: &Stage, found: &mut FoundHolds) {
        let work = stage.latest_version();
        let (Some(work), Some(base)) = (work, self.proof_base(stage)) else {
            return;
        };
        let Some(checkpoint) = work.checkpoint.as_ref().filter(|it| it.tree != base.tree) else {
            return;
        };
        let no_facts = ChangeFacts::default();
        let change = ProvenChange {
            focus: self,
            stage,
            work,
            facts: checkpoint.facts.as_deref().unwrap_or(&no_facts),
            before: self.tests_before(stage),
        };
        if checkpoint.facts.is_none() {
            let why = "An earlier release built this change, and it has not been proven.";
            return found.add(HoldKind::Unseen, Mender::User, why, change.all_files());
        }
        files::weigh(&change, found);
        // A red change is not agreed, and nothing more is run on it.
        if !work.red() {
            old_tests::weigh(&change, found);
            lines::weigh(&change, found);
        }
    }
}
