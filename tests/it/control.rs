//! `stop`, `steer` and `--continue` do what they say, and nothing is paid for twice.

use rstest::rstest;

use crate::kit::*;

/// Alpha makes a file whose filter hangs until the test lets go of it.
fn hanging_git() -> World {
    let world = World::new(&["a"], "alpha/*/draft/*) echo x > big.bin;;");
    world.write(".gitattributes", "*.bin filter=slow\n");
    world.program(
        "slow",
        r#"trap '' TERM; echo $$ > "$NOTES/filter"; until [ -e "$NOTES/go" ] || [ ! -d "$NOTES" ]; do sleep 0.02; done; cat"#,
    );
    world.git("config filter.slow.clean slow");
    world
}

fn filter(world: &World) -> i32 {
    world.wait("the filter", || world.note("filter").ends_with('\n'));
    world.note("filter").trim().parse().unwrap()
}

#[test]
fn stop_ends_a_git_that_hangs() {
    let world = hanging_git();
    world.detach("--flow execute");
    let filter = filter(&world);
    has(&world.ok(&["stop"]), "is stopped");
    assert!(!alive(filter));
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(
        (world.outcomes(), world.calls("alpha/execute/draft").len()),
        (vec!["agreed".into()], 1)
    );
}

#[test]
fn so_does_the_deadline() {
    let world = hanging_git();
    world.drive("--flow execute --until 12s").exits(3);
    let filter = filter(&world);
    world.wait("the filter to end", || !alive(filter));
    assert_eq!(world.outcomes(), ["unreviewed"]);
    has(
        &world.journey(),
        "before its change was merged into your checkout",
    );
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(world.read("big.bin"), "x\n");
}

#[test]
fn steering_that_comes_too_late_is_told_and_carried_on_with() {
    let world = World::new(&["a"], "alpha/ask/final/*) hold go;;");
    world.detach("--flow ask");
    world.wait_call("alpha/ask/final");
    has(&world.ok(&["steer", "No Postgres."]), "too late");
    world.release("go");
    world.wait_state("done");
    has(
        &world.ok(&["report"]),
        "**It needs you: your steering came too late to be acted on: No Postgres.",
    );
    world.ok(&["drive", "--continue"]);
    has(&world.prompt("alpha/ask/draft"), "No Postgres.");
}

#[test]
fn an_unreviewed_plan_is_run_again_as_the_report_advises() {
    let world = World::new(
        &["a"],
        r#"a/*/draft/*) ;; a/*) [ -e "$NOTES/up" ] || exit 1;;"#,
    );
    has(
        &world.drive("--flow plan").exits(3).out,
        "`paircode stage plan \"…\" --focus 1` runs that stage again",
    );
    world.release("up");
    has(
        &world.run(&["stage", "ask"]).exits(3).out,
        "It needs you: plan is unreviewed.",
    );
    world.ok(&["stage", "plan"]);
}

#[test]
fn a_rate_limit_on_a_repair_does_not_buy_the_review_again() {
    let world = World::new(
        &["a"],
        "a/*/review/1) echo 'Only prose.'; exit;; a/*/repair/1) first x && quota 1;;",
    );
    world.drive("--flow plan").exits(0);
    assert_eq!(
        world.calls("a/plan/re"),
        ["a/plan/review/1", "a/plan/repair/1", "a/plan/repair/1"]
    );
}

#[test]
fn a_fork_keeps_its_edits_through_a_quota() {
    let world = World::new(
        &["f, mode: full-fork"],
        r#"f/*/draft/*) first x && { echo HOUR-OF-WORK > fork.txt; quota 1; }; cat fork.txt > "$NOTES/found";;"#,
    );
    world.drive("--flow execute").exits(0);
    assert_eq!(world.note("found"), "HOUR-OF-WORK\n");
}

const URL: &str = "postgres://app:s3cretpass1@db.invalid/app";

fn verify_with_password() -> String {
    format!("--flow execute --verify 'DB={URL}; echo $DB | tee /dev/stderr | cksum >> $NOTES/runs'")
}

#[track_caller]
fn every_run_had_the_password_and_no_file_has_it(world: &World, runs: usize) {
    assert_eq!(
        world.note("runs"),
        world.sh(&format!("echo {URL} | cksum")).repeat(runs)
    );
    for (path, content) in tree(&world.dir) {
        assert!(
            !String::from_utf8_lossy(&content).contains("s3cretpass1"),
            "{}",
            path.display()
        );
    }
}

#[rstest]
fn a_password_in_verify_is_used_and_not_written_down(
    #[values(true, false)] also_in_the_environment: bool,
) {
    let mut world = World::new(&["a"], "alpha/*/draft/*) echo x >> new;;");
    if also_in_the_environment {
        world.set("DATABASE_URL", URL);
    }
    world.drive(&verify_with_password()).exits(0);
    every_run_had_the_password_and_no_file_has_it(&world, 3);
    world.ok(&["drive", "--continue", "more"]);
    every_run_had_the_password_and_no_file_has_it(&world, 6);
}

#[test]
fn a_password_that_went_with_the_daemon_is_asked_for_again() {
    let mut world = World::new(&["a"], "alpha/*/draft/*) hold go; echo x > new;;");
    world.detach(&verify_with_password());
    world.wait_call("alpha");
    world.kill_daemon();
    world.release("go");
    world.ok(&["daemon", "start"]);
    world.wait_told("give it again, as in `VERIFY_PASSWORD='…' paircode resume`");
    world.set("VERIFY_PASSWORD", "s3cretpass1");
    world.ok(&["resume"]);
    world.wait_state("done");
    every_run_had_the_password_and_no_file_has_it(&world, 3);
}

#[test]
fn the_report_names_steering_that_only_the_peers_got() {
    let world = World::new(&["a"], "a/*/review/1) hold go;;");
    world.detach("--flow plan");
    world.wait_call("a/plan/review");
    world.ok(&["steer", "Name it yell"]);
    world.release("go");
    world.wait_state("done");
    has(
        &world.ok(&["report"]),
        "alpha had finished writing: Name it yell",
    );
}
