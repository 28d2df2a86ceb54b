//! What the first release stored opens whole, and goes on. `tests/fixtures/format-1/record.sh` made
//! the fixtures.

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::Value;

use crate::kit::released::Fixture;
use crate::kit::*;

fn unpack(name: &str) -> World {
    Fixture::of(1, name).unpack()
}

/// The release did not ask for the points of the topic.
const NO_POINTS: &str = "\n## What covers each point of the topic, by alpha's account\n\n- Alpha listed no points, so none is known to be covered.\n";

/// The release counted the draft as a round, did not say that a mended fault's command passes, and
/// called a later stage's part of the change the change.
fn in_todays_words(report: &str) -> String {
    let mut report = report.replace(", 1 round: ", ", no round of review: ");
    report = report.replace(", 2 rounds: ", ", 1 round of review: ");
    report = report.replace(
        "Not mended, reproduced, from",
        "Not mended, reproduced, and its command passes now, from",
    );
    if report.contains("## The change in execute-2") {
        report = report.replace("- Change: ", "- Further change in execute-2: ");
    }
    for rounds in 3..10 {
        report = report.replace(
            &format!(", {rounds} rounds: "),
            &format!(", {} rounds of review: ", rounds - 1),
        );
    }
    report
}

#[rstest]
fn it_opens_with_the_same_status_report_and_diff(
    #[values(
        "finished",
        "stopped",
        "uncollected",
        "disputed",
        "tasks",
        "continued",
        "worktree"
    )]
    name: &str,
) {
    let world = unpack(name);
    let released = |file| Fixture::of(1, name).printed(&world, file);
    let status: Value = serde_json::from_str(&released("status.json")).unwrap();
    assert_eq!(world.run(&["status", "--json"]).json(), status);
    assert_eq!(
        world.ok(&["report"]).replace(NO_POINTS, ""),
        in_todays_words(&released("report.md"))
    );
    assert_eq!(world.ok(&["diff"]), released("diff.patch"));
}

/// `ended_by_stop` is the call that `paircode stop` cut short, which alone may be made again.
#[rstest]
#[case("stopped", Some("b/execute/review/1"), "built \nmended\n")]
#[case("worktree", Some("b/execute/review/1"), "built \nmended\n")]
#[case("uncollected", None, "built \nmended\n")]
#[case(
    "tasks",
    Some("alpha/execute/draft/0"),
    "task 1\nmended\ntask 2\ntask 3\n"
)]
fn an_unfinished_job_goes_on_and_repeats_no_call(
    #[case] name: &str,
    #[case] ended_by_stop: Option<&str>,
    #[case] work: &str,
) {
    let world = unpack(name);
    let before = world.calls("");
    let log_before = world.file("events.jsonl");
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");

    assert_eq!(world.status()["detail"], "every stage agreed");
    let after = world.calls("").split_off(before.len());
    let repeated: BTreeSet<_> = after
        .iter()
        .filter(|call| before.contains(call))
        .map(String::as_str)
        .collect();
    assert_eq!(repeated, ended_by_stop.into_iter().collect());
    let built = if name == "worktree" {
        world.git("show paircode/focus-01-worktree:work.txt")
    } else {
        world.read("work.txt")
    };
    assert_eq!(built, work);
    has(
        &world.ok(&["report"]),
        "## Caught by review and fixed\n\n- F1 major: ",
    );
    assert!(world.file("events.jsonl").starts_with(&log_before));
}

#[test]
fn a_finished_job_is_carried_on_and_numbers_new_findings_after_the_old() {
    let world = unpack("finished");
    world.script(
        "alpha/execute/draft/*) echo more >> work.txt;; a/execute/review/1) raise major New;;",
    );
    world.ok(&["drive", "--continue", "one more thing"]);
    let report = world.ok(&["report"]);
    has(&report, "F2 minor: A typo");
    has(&report, "F7 major: New");
}

#[test]
fn a_decision_still_binds() {
    let world = unpack("disputed");
    has(
        &world.ok(&["crux", "list"]),
        "[converged; accepted, bilateral_convergence]",
    );
    world.script("alpha/execute/draft/*) echo queue >> work.txt;;");
    world.ok(&["drive", "--continue"]);
    has(
        &world.prompt("alpha/execute/draft"),
        "F1 (Use a queue): Queue the writes.",
    );
}
