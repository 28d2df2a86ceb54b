//! What a run of the tests is taken to show, and what agents and the report are told of it.

use rstest::rstest;
use serde_json::json;

use crate::kit::*;

const EDIT: &str = "alpha/execute/draft/*) echo by-alpha > new.txt;;";

#[rstest]
#[case(
    "--verify 'no-such-runner -q'",
    "",
    "no-such-runner is not on PATH; install it"
)]
#[case("--verify ./check.sh", "", "chmod +x ./check.sh")]
#[case(
    "",
    r#"{"scripts": {"test": "tap"}, "devDependencies": {"tap": "1"}}"#,
    "run `npm install`"
)]
#[case(
    "",
    r#"{"scripts": {"test": "node t.js"}, "dependencies": {"a": "1"}}"#,
    "run `npm install`"
)]
fn a_command_that_plainly_cannot_start_is_refused_at_submit(
    #[case] flags: &str,
    #[case] manifest: &str,
    #[case] fix: &str,
) {
    let world = World::new(&["a"], "");
    world.write("check.sh", "true\n");
    world.write("package.json", manifest);
    has(&world.drive(&format!("--detach {flags}")).exits(1).err, fix);
    assert!(world.focuses().is_empty());
}

#[test]
fn one_that_turns_out_not_to_start_fails_before_research_is_paid_for() {
    let world = World::new(&["a"], EDIT);
    world.write("Makefile", "test:\n\tlate-runner\n");
    has(
        &world.drive("").exits(1).out,
        "the tests cannot start (make test: make: late-runner: No such file",
    );
    assert!(world.calls("").is_empty());
    world.program("late-runner", "true");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(world.evidence()["verify"], "green");
}

#[test]
fn the_failure_is_in_the_prompt_and_all_of_the_output_in_a_file() {
    let world = World::new(
        &["a"],
        &format!("{EDIT} */revise/*) rm new.txt; touch other;;"),
    );
    world.write("check.sh", "test \"$CI\" && test ! -t 0 || exit 9\ntest -e new.txt || exit 0\nseq 9000\necho 'FAILED test_refund - 41 cents'\nseq 9000\nexit 1\n");
    world
        .drive("--flow execute --verify 'sh check.sh'")
        .exits(0);
    let prompt = world.prompt("alpha/execute/revise");
    has(&prompt, "FAILED test_refund - 41 cents");
    let log = prompt
        .split("whole output in ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(log).unwrap().lines().count(),
        18_003
    );
}

#[test]
fn a_flaky_test_costs_no_call_and_is_named() {
    let world = World::new(&["a"], EDIT);
    let verify = "test -e new.txt && mkdir $NOTES/once || exit 0; echo FAILED test_clock; exit 1";
    let ran = world
        .drive(&format!("--flow execute --verify '{verify}'"))
        .exits(3);
    has(
        &ran.out,
        "Flaky, failing in one run and not in the next: test_clock",
    );
    assert_eq!(
        (
            world.calls("alpha/execute/revise").len(),
            &world.evidence()["flaky"]
        ),
        (0, &json!(["test_clock"]))
    );
}

#[test]
fn named_commands_all_run_and_each_is_compared_with_its_own_base() {
    let world = World::new(&["a"], &format!("{EDIT} */revise/*) mv new.txt other;;"));
    world.config("verify:\n  lint: echo old-warning; false\n  tests: test ! -e new.txt || { echo newly-broken; false; }\n");
    let ran = world.drive("--flow execute").exits(3);
    has(&ran.out, "The change adds no failure");
    has(
        &world.prompt("alpha/execute/revise"),
        "(lint: exit 1, tests: exit 1)",
    );
    has(&world.prompt("alpha/execute/revise"), "newly-broken");
    assert_eq!(world.calls("alpha/execute/revise").len(), 1);
    let evidence = world.evidence();
    assert_eq!(
        [
            &evidence["verify"],
            &evidence["only_base_failures"],
            &evidence["approved_by"]
        ],
        [&json!("red"), &json!(true), &json!([])]
    );
}

#[rstest]
#[case::needs_it("echo ./tool > tests/new.sh", json!(true), "they need the change")]
#[case::passes_anyway("echo true > tests/new.sh", json!(false), "they do not need the change")]
#[case::has_none("", json!(null), "")]
fn the_changes_tests_are_run_on_the_base(
    #[case] test: &str,
    #[case] need: serde_json::Value,
    #[case] told: &str,
) {
    let script = format!(
        "alpha/*/draft/*) echo true > tool; chmod +x tool; {test}\n;; b/*/review/1) raise minor Typo '\"where\": \"tool:1\"';;"
    );
    let world = World::new(&["b", "a"], &script);
    world.write("tests/old.sh", "true\n");
    world
        .drive("--flow execute --verify 'for t in tests/*; do sh $t || exit; done'")
        .exits(0);
    has(&world.prompt("a/execute/review"), told);
    has(&world.file("REPORT.md")[..300], told);
    let report = world.run(&["report", "--json"]).json();
    let evidence = &report["evidence"];
    assert_eq!(
        [
            &evidence["approved_by"],
            &evidence["verify"],
            &evidence["tests_need_change"]
        ],
        [&json!(["b", "a"]), &json!("green"), &need]
    );
    assert_eq!(
        [
            &report["findings"][0]["id"],
            &report["findings"][0]["where"]
        ],
        ["F1", "tool:1"]
    );
}

#[test]
fn detection_starts_in_the_package_where_the_user_stands() {
    let world = World::new(&["a"], "alpha/execute/draft/*) touch api/new;;");
    world.write("Makefile", "test:\n\tfalse\n");
    world.write("api/Makefile", "test:\n\ttest -d src\n");
    world.write("api/src/a", "");
    let mut drive = world.paircode(&["drive", "topic", "--flow", "execute"]);
    finish(drive.current_dir(world.project.join("api/src"))).exits(0);
    assert_eq!(world.evidence()["command"], "cd api && make test");
}

#[test]
fn a_declared_dependency_that_is_missing_fails_the_job_before_any_call() {
    let world = World::new(&["a"], EDIT);
    world.write(
        "package.json",
        r#"{"scripts": {"test": "node t.js"}, "devDependencies": {"absent": "1"}}"#,
    );
    world.write("t.js", "require('absent');\n");
    world.sh("mkdir node_modules");
    let said = world.drive("--flow execute").exits(1).out;
    has(
        &said,
        "Cannot find module 'absent'); install what they need",
    );
    assert!(world.calls("").is_empty());
}

#[rstest]
#[case::sound("true", 0, "the tests pass in a copy")]
#[case::lacks_a_file(
    "cat local.cfg",
    0,
    "the tests need local.cfg, which every copy now gets"
)]
#[case::writes_outside("echo x >> ~/probe", 1, "add `writable: [~/probe]`")]
#[case::makes_a_folder(
    "mkdir -p ~/.cache/tool ~/.cargo/registry/index",
    0,
    "the tests pass in a copy"
)]
#[case::asks_for_the_jvms_folder(
    r#"test -z "${JAVA_TOOL_OPTIONS##*$TMPDIR*}""#,
    0,
    "the tests pass in a copy"
)]
fn doctor_tries_the_tests_in_a_copy(#[case] verify: &str, #[case] code: i32, #[case] told: &str) {
    let world = World::new(&["a"], "");
    world.sh("mkdir ~/.cargo; echo local.cfg > .gitignore; touch local.cfg");
    world.config(&format!("verify: |\n  {verify}\n"));
    let said = world.run(&["doctor"]).exits(code).out;
    has(&said, told);
    assert!(world.focuses().is_empty());
}

#[test]
fn a_repro_proves_nothing_in_a_broken_copy() {
    let script = format!(
        r#"{EDIT} a/*/review/1) raise blocker Hm '"repro": "sh check.sh"';; */revise/*) answer rejected;;"#
    );
    let world = World::new(&["a"], &script);
    world.write("check.sh", "case $PWD in */_proof) exit 1;; esac");
    let said = world
        .drive("--flow execute --verify 'sh check.sh'")
        .exits(0)
        .out;
    assert!(said.find("copy of the project is broken").unwrap() < said.find("drafted").unwrap());
    has(&world.file("REPORT.md"), "F1 blocker: Hm, not reproduced");
}
