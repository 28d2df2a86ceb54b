//! What the second release stored opens whole, lands, and goes on.
//! `tests/fixtures/format-2/record.sh` made the fixtures.

use rstest::rstest;
use serde_json::Value;

use crate::kit::released::Fixture;
use crate::kit::*;

fn unpack(name: &str) -> World {
    Fixture::of(2, name).unpack()
}

#[rstest]
fn it_opens_with_the_same_status_report_and_diff(
    #[values(
        "finished",
        "stopped",
        "uncollected",
        "ready",
        "landed",
        "queue",
        "review"
    )]
    name: &str,
) {
    let fixture = Fixture::of(2, name);
    let world = fixture.unpack();
    let released = |file| fixture.printed(&world, file);
    let status: Value = serde_json::from_str(&released("status.json")).unwrap();
    assert_eq!(world.run(&["status", "--json"]).json(), status);
    assert_eq!(
        world.ok(&["report", "--focus", "01"]),
        released("report.md")
    );
    assert_eq!(world.ok(&["diff", "--focus", "01"]), released("diff.patch"));
}

#[rstest]
#[case("finished", " M README.md\n")]
#[case("ready", "")]
fn a_job_that_could_land_lands(#[case] name: &str, #[case] uncommitted: &str) {
    let world = unpack(name);
    let calls = world.calls("");
    world.ok(&["land"]);
    assert_eq!(world.git("show HEAD:work.txt"), "built\nmended\n");
    assert_eq!(world.git("status --porcelain -uno"), uncommitted);
    assert_eq!(world.git("worktree list").lines().count(), 1);
    assert_eq!(world.git("branch"), "* main\n");
    assert_eq!(world.calls(""), calls);
}

#[test]
fn a_job_that_has_landed_does_not_land_again() {
    let world = unpack("landed");
    let head = world.git("rev-parse HEAD");
    has(&world.ok(&["land"]), "has already landed");
    assert_eq!(world.git("rev-parse HEAD"), head);
}

/// Only a call that `paircode stop` cut short is made again.
#[rstest]
#[case("stopped", "built\nhalf\nmended\n", 2)]
#[case("uncollected", "built\nmended\n", 1)]
fn a_job_that_worked_in_the_checkout_goes_on_and_loses_no_edit(
    #[case] name: &str,
    #[case] work: &str,
    #[case] revisions: usize,
) {
    let world = unpack(name);
    let (readme, log) = (world.read("README.md"), world.file("events.jsonl"));
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");

    assert_eq!(world.status()["detail"], "every stage agreed");
    assert_eq!(world.calls("alpha/execute/draft").len(), 1);
    assert_eq!(world.calls("a/execute/review/1").len(), 1);
    assert_eq!(world.calls("alpha/execute/revise").len(), revisions);
    assert_eq!(world.read("work.txt"), work);
    assert_eq!(world.read("README.md"), readme);
    assert_eq!(world.exists("lib/helper.sh"), name == "stopped");
    assert!(world.file("events.jsonl").starts_with(&log));
    world.ok(&["land"]);
    assert_eq!(world.git("show HEAD:work.txt"), work);
}

#[rstest]
fn what_the_release_backed_up_can_still_be_recovered(#[values("finished", "stopped")] name: &str) {
    let world = unpack(name);
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");
    let report = world.ok(&["report"]);
    let (_, rest) = report.split_once("what it held is in ").unwrap();
    let backup = rest.lines().next().unwrap().trim_end_matches('.');
    assert_eq!(std::fs::read_to_string(backup).unwrap(), "my orders\n");
}

#[test]
fn a_half_run_queue_goes_on_and_all_of_it_lands() {
    let world = unpack("queue");
    for job in ["02", "03"] {
        world.ok(&["drive", "--continue", "--focus", job]);
    }
    assert_eq!(world.calls("alpha/execute/draft").len(), 4);
    world.ok(&["land", "--all"]);
    let files = ["one.txt", "two.txt", "three.txt"].map(|file| world.read(file));
    assert_eq!(files, ["one\n", "two\ntwo\n", "three\n"]);
    assert_eq!(world.git("worktree list").lines().count(), 1);
}

#[test]
fn an_old_review_opens_but_cannot_pass_a_change_since_it_has_no_holds() {
    let world = unpack("review");
    // The release ran without the kit's settings, and a review goes by them.
    world.sh("rm ../state/config.yaml");
    has(&world.ok(&["report"]), "A typo");
    let review = || world.ok(&["review", "--verify", "true"]);
    lacks(&review(), "no call is made");
    has(&review(), "reviewed this same change, so no call is made");
}
