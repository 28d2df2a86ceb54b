//! Ready is what the program has proven. `land --all` takes only that, and the rest is shown.

use rstest::rstest;
use serde_json::{Value, json};

use crate::kit::*;

const JOB: &str = "--flow execute --worktree --verify true";

fn report(world: &World) -> Value {
    world.run(&["report", "--json"]).exits(0).json()
}

/// Each hold as its kind and its places.
fn holds(world: &World) -> String {
    let line =
        |hold: &Value| format!("{} {}", hold["kind"], hold["where"]).replace(['"', '[', ']'], "");
    let all: Vec<_> = report(world)["holds"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    all.join("; ")
}

fn project(files: &[(&str, &str)], script: &str) -> World {
    let world = World::repo();
    for (path, content) in files {
        world.write(path, content);
    }
    world.sh("git config user.name t; git config user.email t@example.com; echo 1 > value");
    world.commit();
    world.with_agents(&["a"], script)
}

#[test]
fn a_held_job_is_left_by_land_all_and_lands_by_name_with_its_holds_shown() {
    let assumes = r#"'"assumptions": ["Fees are in cents."]'"#;
    let world = project(
        &[],
        &format!("alpha/*) echo 2 > value; cp value value.orig; sum_up Built {assumes};;"),
    );
    let ran = world.drive(JOB).exits(3);
    let hold = "It adds what looks like a backup. Read value.orig.";
    has(
        &ran.out,
        "Every stage agreed, and the change has 1 hold.\nNext: `paircode show 1` has the lines to read.",
    );
    has(&ran.out, &format!("Held: {hold}"));
    has(
        &world.prompt("alpha/execute/revise"),
        "Not proven: It adds what looks like a backup. See value.orig",
    );
    has(
        &world.prompt("a/execute/review"),
        "Not proven: It adds what looks like a backup.",
    );
    has(
        &world.prompt("a/execute/review"),
        "Assumed: Fees are in cents.",
    );
    has(&world.ok(&["status"]), "held");

    let job = &world.run(&["report", "--all", "--json"]).json()["jobs"][0];
    assert_eq!(
        (&job["standing"], &job["ready"]),
        (&json!("needs_you"), &json!(false))
    );
    assert_eq!(
        (&job["holds"], &job["summary"]),
        (&report(&world)["holds"], &json!("Summed up."))
    );
    assert_eq!(job["assumptions"], json!(["Fees are in cents."]));

    has(
        &world.run(&["land", "--all"]).exits(1).err,
        "no job is ready",
    );
    has(&world.run(&["land"]).exits(0).err, hold);
    assert_eq!(world.read("value"), "2\n");
}

#[test]
fn a_follow_up_does_not_wash_out_a_hold_and_one_that_mends_it_ends_it() {
    let script = "alpha/*/draft/*) if first 1; then touch run.log.txt a.bak; elif first 2; then echo 2 > value; else rm a.bak; fi;;";
    let world = project(&[], script);
    world.drive(JOB).exits(3);
    world.run(&["drive", "--continue", "more"]).exits(3);
    assert_eq!(holds(&world), "leftover a.bak");
    world.run(&["drive", "--continue", "tidy"]).exits(0);
    world.ok(&["land", "--all"]);
}

const LOCK: &str = r#"{"packages": {"node_modules/pad": {"version": "1.0.0", "resolved": "https://a.example/pad.tgz"}}}"#;
const PICTURE: &str = r"printf '\211PNG\r\n\032\n\0\0' > logo.png";

#[rstest]
#[case(
    "sed -i s/1.0.0/1.1.0/ web/package-lock.json",
    "",
    "changed pad 1.0.0 to 1.1.0, from a.example"
)]
#[case(
    "sed -i s/a.example/b.example/ web/package-lock.json",
    "sensitive web/package-lock.json; sensitive web/package-lock.json",
    "https://b.example/pad.tgz"
)]
#[case(
    "seq 300 > web/package-lock.json",
    "unseen web/package-lock.json",
    "web/package-lock.json +300 -1"
)]
#[case(PICTURE, "", "logo.png (binary): image/png, ")]
#[case(r"printf '\177ELF\0' > tool", "unseen tool", "tool (binary)")]
#[case("echo 2 > api.gen", "unseen api.gen", "api.gen +1 -0")]
#[case(
    "echo '{}' > secrets.json; echo 'open secrets.json' >> value",
    "unseen value:2",
    "in no commit: secrets.json"
)]
#[case(
    "mkdir -p .github/workflows; echo a > .github/workflows/ci.yml",
    "sensitive .github/workflows/ci.yml:1",
    "what CI runs"
)]
#[case(
    r#"echo '{"scripts": {"postinstall": "x"}}' > web/package.json"#,
    "sensitive web/package.json:1",
    "an install runs"
)]
#[case(
    "echo registry=https://b.example > .npmrc; echo 2 > value",
    "sensitive .npmrc",
    "where packages come from"
)]
#[case("ln -s /srv/data data", "leftover data", "leads out")]
#[case("mkdir build; echo a > build/a", "leftover build/", "build output")]
#[case("echo value > .gitignore", "leftover value", "stays tracked")]
fn what_is_in_the_files_is_shown_to_reviewers_and_held_if_it_needs_a_person(
    #[case] edit: &str,
    #[case] held: &str,
    #[case] shown: &str,
) {
    let files = [
        ("web/package-lock.json", LOCK),
        (".gitattributes", "*.gen linguist-generated\n"),
    ];
    let world = project(&files, &format!("alpha/*/draft/*) {edit};;"));
    world.drive(JOB).exits(if held.is_empty() { 0 } else { 3 });
    assert_eq!(holds(&world), held);
    has(&world.prompt("a/execute/review"), shown);
}

#[rstest]
#[case("value", "no_tests value")]
#[case("NOTES.md", "")]
fn with_no_test_command_only_a_document_is_ready_and_the_job_succeeds(
    #[case] file: &str,
    #[case] held: &str,
) {
    let world = project(&[], &format!("alpha/*/draft/*) echo 2 > {file};;"));
    world.drive("--flow execute").exits(0);
    assert_eq!(
        (holds(&world).as_str(), &report(&world)["ready"]),
        (held, &json!(held.is_empty()))
    );
}

#[test]
fn conflict_marks_in_a_lock_file_are_not_agreed() {
    let world = project(
        &[("go.sum", "a v1 x\n")],
        r"alpha/*/draft/*) printf '%s\n' '<<<<<<< a' 'b v1 x' ======= '>>>>>>> b' >> go.sum;;",
    );
    world.config("setup: none");
    has(
        &world.drive(JOB).exits(3).out,
        "conflict marks are left at go.sum:2",
    );
}

#[test]
fn a_package_that_the_change_touches_is_tested_and_one_that_cannot_be_is_held() {
    let tests = "test:\n\tgrep -q good value\n";
    let files = [
        ("Makefile", "test:\n\ttrue\n"),
        ("core/Makefile", tests),
        ("core/value", "good\n"),
        ("web/Makefile", "test:\n\tno-such-runner\n"),
    ];
    let script = "alpha/*/draft/*) echo bad > core/value; touch web/page;; alpha/*/revise/*) echo good still > core/value;;";
    let world = project(&files, script);
    world.drive("--flow execute").exits(3);
    has(
        &world.prompt("alpha/execute/revise"),
        "The tests fail now (core: exit 2)",
    );
    assert_eq!(holds(&world), "no_tests web");
}

#[test]
fn reviewers_read_the_commit_message_and_a_later_one_is_not_used() {
    let script = r#"alpha/*/draft/*) echo 2 > value; reply Built '{"answers": [], "commit": "Raise the value"}';;
        alpha/*/final/*) verdict proceed '"commit": "Closes #4711"';;"#;
    let world = project(&[], script);
    world.drive(JOB).exits(0);
    has(&world.prompt("a/execute/review"), "Raise the value");
    world.ok(&["land"]);
    assert_eq!(world.git("log -1 --format=%B").trim(), "Raise the value");
}

#[test]
fn a_line_that_a_review_had_removed_is_in_no_commit_of_a_task() {
    let script = r#"alpha/plan/*) sum_up Plan '"tasks": ["First", "Second", "Third"]';;
        alpha/execute/draft/*) if first 1; then echo one > one; elif first 2; then echo hunter2 > two; else echo three > three; fi;;
        a/execute/review/*) grep -q three "$prompt" && first 3 && raise blocker 'A password';;
        alpha/execute/revise/*) echo two > two;;"#;
    let world = project(&[], script);
    world
        .drive("--flow plan,execute --worktree --verify true")
        .exits(0);
    world.ok(&["land", "--by-task"]);
    lacks(&world.git("log -p"), "hunter2");
    assert_eq!(
        world.git("log -2 --format=%B"),
        "Second\n\nThird\n\nFirst\n\n"
    );
}

#[test]
fn init_leaves_a_command_that_depends_on_this_machine_to_be_detected() {
    let world = World::repo();
    world.write("pytest.ini", "");
    world.write(".venv/bin/pytest", "");
    world.ok(&["init"]);
    has(&world.read(".paircode/config.yaml"), "\n# verify: ");
}
