//! Tests that a peer writes before it has seen the change.

use rstest::rstest;

use crate::kit::*;

/// The peer's draft is in before alpha's. The peer wants 42, and alpha has written 41.
const SCRIPT: &str = r#"a/execute/draft/*) echo 'grep -x 42 answer # BLIND' > acceptance.sh; echo kept > "$PAIRCODE_SCRATCH/notes";;
    alpha/execute/draft/*) hold drafted; echo 41 > answer
        { grep -rl BLIND .; git log --all -p | grep BLIND; } > "$NOTES/leaked";;
    a/execute/review/1) cp "$PAIRCODE_SCRATCH/notes" "$NOTES/scratch"
        sh acceptance.sh || raise blocker 'It is not 42' '"repro": "sh acceptance.sh", "files": ["acceptance.sh"]';;"#;

fn run(more: &str, flags: &str) -> World {
    let world = World::new(&["a, mode: pair-code"], &format!("{SCRIPT}\n{more}"));
    world.detach(&format!("--flow execute {flags}"));
    world.wait_told("a drafted");
    world.release("drafted");
    world.wait_state("done");
    assert_eq!(world.note("leaked"), "");
    lacks(&world.prompt("alpha/execute/draft"), "BLIND");
    has(&world.journey(), "F1 is reproduced");
    world
}

#[rstest]
fn one_that_fails_is_a_proven_finding_and_stays_out_of_the_change(
    #[values("", "--worktree")] flags: &str,
) {
    let more =
        r#"alpha/*/revise/*) echo 42 > answer;; a/*/review/2) sh acceptance.sh > "$NOTES/again";;"#;
    let world = run(more, flags);
    has(&world.prompt("a/execute/draft"), "# Write acceptance tests");
    has(
        &world.file("REPORT.md"),
        "It is not 42, reproduced, and its command passes now",
    );
    assert_eq!(
        (world.note("again"), world.outcomes()),
        ("42\n".into(), vec!["agreed".to_owned()])
    );
    lacks(&world.ok(&["diff"]), "BLIND");
    assert!(!world.exists("acceptance.sh"));
    assert_eq!(world.note("scratch"), "kept\n");
    lacks(&world.file("execute/patches/round-01-a.patch"), "kept");
}

#[test]
fn alpha_can_adopt_it() {
    let adopts = r#"alpha/*/revise/*) echo 42 > answer; git apply "$(grep -o '/[^ ]*/reviewer-1.patch' "$prompt")";;"#;
    let world = run(adopts, "");
    has(&world.ok(&["diff"]), "BLIND");
    assert_eq!(world.outcomes(), ["agreed"]);
}

#[test]
fn one_that_asks_for_more_than_the_topic_can_be_rejected() {
    let world = run(
        "alpha/*/revise/*) answer rejected;; a/*/review/2) review withdrawn '';;",
        "",
    );
    assert_eq!(
        (world.read("answer"), world.outcomes()),
        ("41\n".into(), vec!["agreed".to_owned()])
    );
    assert_eq!(world.status()["findings"]["withdrawn"], 1);
}

#[test]
fn it_never_hides_a_file_of_alphas() {
    let script = r#"a/*/draft/*) echo peers > test_x.sh;; alpha/*/draft/*) echo alphas > test_x.sh;;
        a/*/review/*) { cat test_x.sh; git show mine:test_x.sh; } > "$NOTES/both";;"#;
    let world = World::new(&["a, mode: pair-code"], script);
    world.drive("--flow execute").exits(0);
    assert_eq!(world.note("both"), "alphas\npeers\n");
}

#[test]
fn one_that_gave_way_to_a_file_of_alphas_still_proves_a_finding() {
    let script = r#"a/*/draft/*) echo 'grep -x 42 answer' > test_x.sh;;
        alpha/*/draft/*) echo true > test_x.sh; echo 41 > answer;;
        a/*/review/1) raise blocker 'It is not 42' '"repro": "sh test_x.sh", "files": ["test_x.sh"]';;
        alpha/*/revise/*) echo 42 > answer;;"#;
    let world = World::new(&["a, mode: pair-code"], script);
    world.drive("--flow execute").exits(0);
    has(&world.journey(), "F1 is reproduced");
    assert_eq!(world.read("test_x.sh"), "true\n");
}

#[test]
fn the_program_runs_them_and_a_failure_reaches_alpha_before_any_review() {
    let script = r#"alpha/*/draft/*) echo 2 > retries;;
        a/*/draft/*) echo 'grep -q 3 retries || { echo FAILED three_retries; exit 1; }' > tests/acceptance.sh;;
        alpha/*/revise/*) echo 3 > retries;;"#;
    let world = World::new(&["a, mode: pair-code"], script);
    world.write("tests/old.sh", "true\n");
    world
        .drive("--flow execute --verify 'for t in tests/*; do sh $t || exit; done'")
        .exits(0);
    has(
        &world.prompt("alpha/execute/revise"),
        "Blind tests fail: three_retries",
    );
    assert_eq!(
        world.calls("")[2..4],
        ["alpha/execute/revise/1", "a/execute/review/1"]
    );
    let finding = &world.run(&["report", "--json"]).json()["findings"][0];
    assert_eq!([&finding["author"], &finding["fate"]], ["a", "resolved"]);
    assert_eq!(finding["reproduced"], true);
}
