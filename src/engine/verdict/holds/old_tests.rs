//! The holds that the runs of the tests give: `no_tests`, `tests_changed` and `flaky`.

use std::collections::BTreeSet;

use super::change::ProvenChange;
use super::found::{FoundHolds, Mender, some_of};
use super::renames;
use crate::engine::checks::check::{CheckReason, CheckResult};
use crate::engine::checks::measured::TestList;
use crate::engine::state::facts::Place;
use crate::engine::state::hold::HoldKind;
use crate::text;

pub fn weigh(change: &ProvenChange, found: &mut FoundHolds) {
    let Some(verify) = change.work.verify() else {
        if change.facts.needs_tests {
            let why = if change.focus.runs_nothing() {
                "None of its code was run."
            } else {
                "There is no test command, so nothing was run."
            };
            found.add(HoldKind::NoTests, Mender::User, why, change.all_files());
        }
        return;
    };
    let ran_none = verify
        .measured
        .tests
        .as_ref()
        .is_some_and(|it| it.ran() == 0);
    if ran_none && change.facts.needs_tests {
        let why = format!(
            "The test command `{}` ran no test.",
            text::line(&verify.command, 100)
        );
        found.add(HoldKind::NoTests, Mender::Alpha, &why, change.all_files());
    }
    if !verify.measured.unstarted.is_empty() {
        let why = format!(
            "The tests of {} could not start.",
            some_of(&verify.measured.unstarted)
        );
        let folders = verify.measured.unstarted.iter().map(|it| Place::file(it));
        found.add(HoldKind::NoTests, Mender::User, &why, folders.collect());
    }
    weigh_changed_tests(change, verify, found);
    weigh_own_tests(change, verify, found);
    weigh_flaky_tests(change, found);
}

fn weigh_changed_tests(change: &ProvenChange, verify: &CheckResult, found: &mut FoundHolds) {
    let mut hold = |mender, why: String, tests: &[&str]| {
        found.add(
            HoldKind::TestsChanged,
            mender,
            &why,
            lines_to_read(change, tests),
        );
    };
    let edits_tests = !change.facts.edited_tests.is_empty();
    let old = change.run(CheckReason::OldTests);
    match old.filter(|old| !old.passed()) {
        Some(old) if !old.failed_tests().is_empty() => {
            let tests = old.failed_tests();
            let why = format!(
                "It breaks {} of the base: {}.",
                text::count(tests.len(), "test"),
                some_of(&tests)
            );
            // If alpha's account names them all, it knows, and a call would add nothing.
            let is_told = |test: &&str| {
                test.rsplit([':', '.'])
                    .next()
                    .is_some_and(|it| change.work.text.contains(it))
            };
            let mender = if tests.iter().all(is_told) {
                Mender::User
            } else {
                Mender::Alpha
            };
            return hold(mender, why, &tests);
        }
        Some(_) if had_no_tests(change) => {}
        // The command could not work on the base, and the change only adds what it runs.
        Some(old) if !edits_tests && change.before.is_some_and(|it| old.fails_only_as(it)) => {}
        Some(old) => {
            let why = format!("The base's tests no longer pass on it ({}).", old.cause());
            return hold(Mender::Alpha, why, &[]);
        }
        None if old.is_none() && edits_tests => {
            let why = "It edits the base's tests, and they could not be run on it.";
            return hold(Mender::User, why.into(), &[]);
        }
        None => {}
    }
    let Some(before) = change.before.and_then(|it| it.measured.tests.as_ref()) else {
        return;
    };
    // Without the change's new tests, none can stand in for one that is gone.
    let loss = old
        .into_iter()
        .chain([verify])
        .find_map(|ran| lost(before, ran.measured.tests.as_ref()));
    if let Some((count, tests)) = loss {
        let named = if tests.is_empty() {
            String::new()
        } else {
            format!(": {}", some_of(&tests))
        };
        let why = format!(
            "It skips or loses {} of the base{named}.",
            text::count(count, "test")
        );
        hold(Mender::Alpha, why, &tests);
    }
}

/// Holds a new test that is skipped, and one that failed on an earlier version and was then
/// removed.
fn weigh_own_tests(change: &ProvenChange, verify: &CheckResult, found: &mut FoundHolds) {
    let before = change.before.and_then(|it| it.measured.tests.as_ref());
    let (Some(before), Some(now)) = (before, &verify.measured.tests) else {
        return;
    };
    let earlier = change
        .stage
        .versions
        .iter()
        .filter_map(|it| it.verify()?.measured.tests.as_ref());
    let removed = earlier
        .filter(|it| it.ran() > now.ran())
        .flat_map(|it| &it.failed)
        .filter(|name| !now.has(name));
    let mut unrun: BTreeSet<_> = now.skipped.iter().chain(removed).collect();
    // A skipped test of the base that has only been renamed is not new.
    let skips_more = now.skipped.len() > before.skipped.len();
    unrun.retain(|name| !before.has(name) && (skips_more || !now.has(name)));
    if !unrun.is_empty() {
        let why = format!(
            "A new test is skipped, or was removed after it failed: {}.",
            some_of(unrun)
        );
        found.add(HoldKind::NotRun, Mender::Alpha, &why, change.all_files());
    }
}

/// Returns whether the base had no test that the change could weaken.
fn had_no_tests(change: &ProvenChange) -> bool {
    let first = change.focus.first_proven_with(change.stage);
    let Some(ran) = first.base_verify() else {
        return !change.focus.settings.names_verify();
    };
    // pytest exits with 5 when it finds no test.
    let has_loaded_all = ran.passed() || ran.ending == "exit 5";
    has_loaded_all && ran.measured.tests.as_ref().is_some_and(|it| it.ran() == 0)
}

/// Returns how many of the tests that ran before no longer do, with the names that are known.
fn lost<'a>(before: &'a TestList, now: Option<&TestList>) -> Option<(usize, Vec<&'a str>)> {
    let nothing = TestList::default();
    let now = now.unwrap_or(&nothing);
    let ran_before = || {
        before
            .passed
            .iter()
            .chain(&before.failed)
            .map(String::as_str)
    };
    let mut names: Vec<_> = ran_before()
        .filter(|name| now.skipped.contains(*name))
        .collect();
    if now.unnamed == 0 {
        let gone = ran_before().filter(|name| !now.has(name)).collect();
        let new = now.passed.iter().filter(|name| !before.has(name));
        names.extend(renames::without_renamed(
            gone,
            new.map(String::as_str).collect(),
        ));
    }
    let count = names.len().max(before.ran().saturating_sub(now.ran()));
    (count > 0).then_some((count, names))
}

/// Returns the edits of these tests' files. Failing that it returns every edit of a test, and then
/// every changed file.
fn lines_to_read(change: &ProvenChange, tests: &[&str]) -> Vec<Place> {
    let files: BTreeSet<_> = tests
        .iter()
        .filter_map(|name| Some(name.split_once("::")?.0))
        .collect();
    let edits = &change.facts.edited_tests;
    let is_of_theirs = |edit: &&Place| files.iter().any(|file| edit.path().ends_with(file));
    let theirs = edits.iter().filter(is_of_theirs).cloned().collect();
    let mut choices = [theirs, edits.clone(), change.all_files()].into_iter();
    choices
        .find(|places| !places.is_empty())
        .unwrap_or_default()
}

/// A test that was unsteady on any version counts, since a race does not go away by itself.
fn weigh_flaky_tests(change: &ProvenChange, found: &mut FoundHolds) {
    let ProvenChange { focus, stage, .. } = *change;
    let builds = || focus.proven_with(stage);
    let on_the_base = change
        .before
        .into_iter()
        .chain(focus.checks.baseline.control());
    let mut unsteady_before = BTreeSet::new();
    for ran in on_the_base {
        unsteady_before.extend(ran.flaky.iter().map(String::as_str));
        unsteady_before.extend(ran.failed_tests());
    }
    let runs = builds()
        .flat_map(|it| &it.versions)
        .flat_map(|version| version.runs.iter());
    let of_the_change = runs.filter(|(reason, _)| !reason.involves_a_peer());
    let mut flaky: BTreeSet<_> = of_the_change
        .flat_map(|(_, ran)| &ran.flaky)
        .map(String::as_str)
        .collect();
    flaky.retain(|test| !unsteady_before.contains(test));
    if !flaky.is_empty() {
        let why = format!(
            "A test failed in one run of the change, and not in the next: {}.",
            some_of(&flaky)
        );
        found.add(HoldKind::Flaky, Mender::User, &why, change.all_files());
    }
}
