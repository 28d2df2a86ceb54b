//! config.yaml, the user's own settings, `init`, and what git sees of `.paircode/`.

use std::fs;

use rstest::rstest;

use crate::kit::*;

const EDIT: &str = "alpha/execute/draft/*) echo by-alpha > new.txt;;";

#[test]
fn flags_beat_the_project_which_beats_the_user() {
    let world = World::new(&["a", "b"], EDIT);
    let users = "flow: plan\nrounds: 7\npeers: b\nworktree: true\nverify: echo users\n";
    world.users_config(users);
    world.write(".paircode/config.yaml", "flow: execute\nrounds: 5\n");
    has(&world.drive("").exits(0).out, "on the branch paircode/");
    has(&world.file("FOCUS.md"), "max_rounds: 5");
    assert_eq!(world.evidence()["command"], "echo users");
    assert_eq!(world.evidence()["approved_by"], serde_json::json!(["b"]));

    world
        .drive("--rounds 4 --no-worktree --verify true")
        .exits(0);
    has(&world.file("FOCUS.md"), "max_rounds: 4");
    assert_eq!(
        (
            world.evidence()["command"].as_str(),
            world.exists("new.txt")
        ),
        (Some("true"), true)
    );
}

#[test]
fn a_second_project_needs_no_set_up_and_shows_nothing_in_git_status() {
    let world = World::new(&["a"], EDIT);
    let roster = world.project.join(".paircode/peers.yaml");
    fs::rename(roster, world.dir.join("state/peers.yaml")).unwrap();
    world.sh("rm -r .paircode ../state/projects");
    world.drive("--flow execute --verify true").exits(0);
    assert_eq!(world.git("status --porcelain"), "?? new.txt\n");
}

#[test]
fn records_stay_out_of_git_unless_asked_for_and_settings_can_be_committed() {
    let world = World::new(&["a"], EDIT);
    world.write(".paircode/config.yaml", "flow: execute\n");
    world.write(".paircode/.gitignore", "sandbox/\n.status.json\n");
    world.drive("--worktree").exits(0);
    let status = || world.git("status --porcelain -uall");
    assert_eq!(
        status(),
        "?? .paircode/config.yaml\n?? .paircode/peers.yaml\n"
    );

    world.git("add -A");
    world.git("commit -qm settings");
    world.drive("--worktree").exits(0);
    assert_eq!(
        world.git("diff --name-only main paircode/focus-02-topic"),
        "new.txt\n"
    );

    world.write(
        ".paircode/config.yaml",
        "flow: execute\ncommit_records: true\n",
    );
    world.drive("").exits(0);
    has(&status(), "?? .paircode/JOURNEY.md");
}

#[rstest]
#[case::edited("sandbox/\n", "")]
#[case::committed("sandbox/\n.status.json\n", "add -f .paircode/.gitignore")]
fn a_gitignore_that_is_the_users_stays(#[case] text: &str, #[case] git: &str) {
    let world = World::new(&["a"], "");
    world.write(".paircode/.gitignore", text);
    world.git(if git.is_empty() { "status" } else { git });
    world.drive("--flow ask").exits(0);
    assert_eq!(world.read(".paircode/.gitignore"), text);
}

#[rstest]
#[case("setup: touch $NOTES/ran", "setup: ")]
#[case("copy: [.env]", "copy: ")]
#[case("include: [.env]", "include: ")]
#[case("context: .env", "context: ")]
#[case("verify: {a: 'true', b: touch $NOTES/ran}", "verify: ")]
fn a_cloned_config_does_nothing_before_trust(#[case] yaml: &str, #[case] asked: &str) {
    let world = World::new(&["a, mode: pair-code"], "");
    world.write("Makefile", "test:\n\ttouch $$NOTES/ran\n");
    world.write(".paircode/config.yaml", yaml);
    let refused = world.drive("--worktree").exits(1).err;
    has(&refused, "paircode trust");
    has(&refused, asked);
    has(&world.run(&["doctor"]).exits(1).out, "paircode trust");
    assert!(world.calls("").is_empty() && !world.dir.join("notes/ran").exists());
}

#[rstest]
#[case(
    "rounds: 3\npeers: [nobody]\n",
    ".paircode/config.yaml:2: unknown peer \"nobody\""
)]
#[case(
    "\nalpha: cluade\n",
    ".paircode/config.yaml:2: alpha: unknown cli \"cluade\"; did you mean \"claude\"?"
)]
#[case(
    "rounds: 3\r\nsetpu: x\r\n",
    ".paircode/config.yaml:2: unknown key \"setpu\""
)]
fn a_mistake_is_refused_with_its_line(#[case] yaml: &str, #[case] told: &str) {
    let world = World::new(&["a"], "");
    world.write(".paircode/config.yaml", yaml);
    has(&world.drive("").exits(1).err, told);
}

#[test]
fn init_writes_what_it_detected_and_that_needs_no_trust() {
    let world = World::new(&["a"], EDIT);
    world.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    world.sh("npm install --offline --no-audit --no-update-notifier");
    world.commit();
    world.ok(&["init"]);
    let config = world.read(".paircode/config.yaml");
    has(&config, "\nverify: \"npm test\"\n");
    has(&config, "\nsetup: \"npm ci ");
    world.drive("--flow execute").exits(0);
    world.write(".paircode/config.yaml", "# mine\n");
    world.ok(&["init"]);
    assert_eq!(world.read(".paircode/config.yaml"), "# mine\n");
}
