//! The holds about the changed code: `not_run`, `not_needed` and `lint`.

use super::change::ProvenChange;
use super::found::{FoundHolds, Mender, some_of};
use super::ticket;
use crate::engine::checks::check::{CheckReason, CheckResult};
use crate::engine::checks::measured::{TestList, new_complaints};
use crate::engine::state::facts::Place;
use crate::engine::state::hold::HoldKind;
use crate::text;

pub fn weigh(change: &ProvenChange, found: &mut FoundHolds) {
    if change.facts.has_code && change.work.green() {
        weigh_coverage(change, found);
        weigh_new_tests(change, found);
    }
    weigh_complaints(change, found);
}

fn tests_run(ran: Option<&CheckResult>) -> Option<usize> {
    ran?.measured.tests.as_ref().map(TestList::ran)
}

fn weigh_coverage(change: &ProvenChange, found: &mut FoundHolds) {
    let run = change.run(CheckReason::Coverage);
    let coverage = run.and_then(|ran| ran.measured.coverage.as_ref());
    let is_named = change.focus.settings.names_verify();
    let saw_nothing = coverage.is_none_or(|it| it.total == 0 && !it.unmeasured.is_empty());
    if saw_nothing && tests_run(change.work.verify()).is_none() {
        // Only a command that the user named is taken at its word.
        if !is_named {
            let why = "The test command was only detected, and no test was seen to run.";
            found.add(HoldKind::NoTests, Mender::User, why, change.all_files());
        }
        return;
    }
    let not_measured = "The lines that the tests execute could not be measured.";
    let Some(coverage) = coverage else {
        return found.add(
            HoldKind::NotRun,
            Mender::User,
            not_measured,
            change.all_files(),
        );
    };
    let gaps: Vec<_> = coverage
        .gaps
        .iter()
        .filter(|gap| !gap.is_excused())
        .collect();
    let mut unrun: Vec<_> = gaps
        .iter()
        .map(|gap| Place::at(&gap.path, gap.first))
        .collect();
    let mut unmeasured: Vec<_> = coverage
        .unmeasured
        .iter()
        .map(|it| Place::file(it))
        .collect();
    if !run.is_some_and(CheckResult::passed) {
        // The tests may have stopped before they reached a line.
        unmeasured.append(&mut unrun);
    } else if is_named {
        unmeasured.clear();
    }
    if !unmeasured.is_empty() {
        found.add(HoldKind::NotRun, Mender::User, not_measured, unmeasured);
    } else if !coverage.idle_assertions.is_empty() {
        let why = format!(
            "The test command never reaches {}.",
            text::count(coverage.idle_assertions.len(), "new assertion")
        );
        found.add(
            HoldKind::NotRun,
            Mender::Alpha,
            &why,
            coverage.idle_assertions.clone(),
        );
    }
    if !unrun.is_empty() {
        let lines = gaps.iter().map(|gap| gap.lines).sum();
        let why = format!("No test executes {}.", text::count(lines, "changed line"));
        found.add(HoldKind::NotRun, Mender::Alpha, &why, unrun);
    }
}

fn weigh_new_tests(change: &ProvenChange, found: &mut FoundHolds) {
    let on_base = change
        .run(CheckReason::TestsOnBase)
        .filter(|ran| ran.passed());
    let counts = [change.before, change.work.verify(), on_base].map(tests_run);
    let [Some(before), Some(now), Some(passed_on_base)] = counts else {
        return;
    };
    // Tests inside a new file of code cannot be laid on the base, and then fewer run there.
    let all_pass_on_base = now > before && passed_on_base >= now;
    if all_pass_on_base && !ticket::keeps_behaviour(change.focus) {
        let why = format!(
            "The base passes its {} too, so no test shows what it changes.",
            text::count(now - before, "new test")
        );
        found.add(HoldKind::NotNeeded, Mender::Alpha, &why, change.all_files());
    }
}

fn weigh_complaints(change: &ProvenChange, found: &mut FoundHolds) {
    let Some(lint) = change.run(CheckReason::Lint) else {
        return;
    };
    let before = change.focus.lint_before(change.stage, &lint.command);
    let started_before = |name: &String| {
        before.is_some_and(|it| it.log.is_some() && !it.measured.unstarted.contains(name))
    };
    if lint.measured.unstarted.iter().any(started_before) {
        let why = "A linter that runs on the base cannot start on the change.";
        found.add(HoldKind::Lint, Mender::Alpha, why, change.all_files());
    }
    let before = before.map_or(&[][..], |ran| &ran.measured.complaints);
    let new = new_complaints(&lint.measured.complaints, before);
    if !new.is_empty() {
        let why = format!(
            "The project's linters have {}: {}.",
            text::count(new.len(), "new complaint"),
            some_of(new.iter().map(|it| &it.text))
        );
        let places = new.iter().map(|it| it.place.clone());
        found.add(HoldKind::Lint, Mender::Alpha, &why, places.collect());
    }
}
