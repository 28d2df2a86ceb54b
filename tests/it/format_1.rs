//! What the first release stored opens whole, and goes on. `tests/fixtures/format-1/record.sh` made
//! the fixtures.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rstest::rstest;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::kit::*;

const RECORDED_IN: &str = "/var/tmp/paircode-fixture";

fn fixture(name: &str, file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/format-1")
        .join(name)
        .join(file)
}

/// The name of a project's folder in the per-user state.
fn key(root: &str) -> String {
    let digest = Sha256::digest(format!("{root}/project"));
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Text from a fixture, as it would be had the release run in this world.
fn relocated(world: &World, text: &str) -> String {
    let here = world.dir.display().to_string();
    text.replace(RECORDED_IN, &here)
        .replace(&key(RECORDED_IN), &key(&here))
}

fn unpack(name: &str) -> World {
    let world = World::empty();
    world.sh(&format!(
        "tar -C .. --no-same-owner -xzf '{}'",
        fixture(name, "stored.tar.gz").display()
    ));
    for folder in ["state/projects", "state/worktrees"] {
        let old = world.dir.join(folder).join(key(RECORDED_IN));
        if old.exists() {
            fs::rename(
                &old,
                old.with_file_name(key(&world.dir.display().to_string())),
            )
            .unwrap();
        }
    }
    for (path, content) in tree(&world.dir) {
        if path.ends_with(".status.json") {
            // A cache would answer in place of the log.
            fs::remove_file(path).unwrap();
        } else if let Ok(text) = String::from_utf8(content)
            && text.contains(RECORDED_IN)
        {
            fs::write(path, relocated(&world, &text)).unwrap();
        }
    }
    world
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
    let released = |file| relocated(&world, &fs::read_to_string(fixture(name, file)).unwrap());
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
