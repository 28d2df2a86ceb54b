//! `review` as a gate in CI: ranges, pull requests, SARIF, and a stranger's change.

use crate::kit::github::{GitHub, STRANGER};
use crate::kit::*;

const FINDS_THREE: &str = r#"a/*/review/*) review upheld '
  {"severity": "major", "title": "It leaks, @ada", "detail": "See [a](b).", "where": "my file.c:2-3", "repro": "sh test.sh"},
  {"severity": "minor", "title": "Stale text", "where": "README.md:1"},
  {"severity": "minor", "title": "No test"}';;"#;

/// The branch `topic` is a stranger's, and `main` is checked out.
fn with_a_topic() -> World {
    let world = World::new(&["a, mode: pair-code"], FINDS_THREE);
    world.git("switch -qc topic");
    world.write("my file.c", "one\ntwo\nthree\n");
    world.write("test.sh", "echo \"ran with [$OPENAI_API_KEY]\" >> $NOTES/ran; echo \"key [$OPENAI_API_KEY]\"; cat .env; exit 1\n");
    world.commit();
    world.git("switch -q main");
    world
}

#[test]
fn a_range_gives_valid_sarif_and_leaves_no_daemon_and_is_free_again() {
    let world = with_a_topic();
    world.write("README.md", "my own work\n");
    let before = (world.checkout(), world.git("branch"));
    let ran = world
        .typed("review main..topic --format sarif --foreground")
        .exits(3);
    assert_eq!((world.checkout(), world.git("branch")), before);
    assert_eq!(
        (world.daemon(), world.worktrees(), world.supervisors()),
        (None, 0, vec![])
    );
    lacks(&world.prompt("a/"), "my own work");
    let results = &ran.json()["runs"][0]["results"];
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20file.c");
    assert_eq!(
        (&place["region"]["endLine"], &results[0]["level"]),
        (&3.into(), &"error".into())
    );

    keeps_the_rules_of_code_scanning(&ran.json());
    write(&world.dir.join("review.sarif"), &ran.out);
    let mut check = std::process::Command::new(real::tool("schema/bin/check-jsonschema"));
    finish(
        check
            .args(["--regex-variant", "python", "--schemafile"])
            .arg(official_schema())
            .arg(world.dir.join("review.sarif")),
    )
    .exits(0);

    let json = world
        .typed("review --base main --head topic --format json --foreground")
        .exits(3)
        .json();
    assert_eq!(json["findings"][0]["where"], "my file.c:2-3");
    assert_eq!(world.calls("").len(), 1);
}

/// What GitHub's "SARIF support for code scanning" requires beyond the schema.
fn keeps_the_rules_of_code_scanning(sarif: &serde_json::Value) {
    let is_given = |value: &serde_json::Value| value.as_str().is_some_and(|it| !it.is_empty());
    assert!(is_given(&sarif["$schema"]) && sarif["version"] == "2.1.0");
    let run = &sarif["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    for rule in rules {
        for part in ["shortDescription", "fullDescription", "help"] {
            assert!(is_given(&rule[part]["text"]), "{rule}");
        }
    }
    let results = run["results"].as_array().unwrap();
    assert!(results.len() >= 3);
    for result in results {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        assert!(is_given(&result["message"]["text"]) && result["partialFingerprints"].is_object());
        let place = &result["locations"][0]["physicalLocation"];
        let uri = place["artifactLocation"]["uri"].as_str().unwrap();
        assert!(
            !uri.is_empty() && !uri.starts_with('/') && !uri.contains(':'),
            "{uri}"
        );
        assert!(place["region"]["startLine"].as_u64().unwrap() >= 1);
    }
}

/// The crate that has SARIF's types is generated from it.
fn official_schema() -> std::path::PathBuf {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--locked",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ]);
    let metadata = finish(&mut cargo).exits(0).json();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|it| it["name"] == "serde-sarif").unwrap();
    std::path::Path::new(package["manifest_path"].as_str().unwrap())
        .with_file_name("src/schema.json")
}

#[test]
fn a_strangers_code_runs_only_if_asked_and_then_confined_and_without_keys() {
    let mut world = with_a_topic();
    world.set("OPENAI_API_KEY", "sk-made-up-0123456789");
    world
        .config("verify: test ! -e test.sh || sh test.sh\nsetup: sh test.sh || true\ncopy: [.env]");
    world.write(".env", "USERS-FILE\n");
    world.typed("review main..topic").exits(3);
    assert!(!world.exists(&world.path("logs")));
    has(&world.prompt("a/"), "is only read");
    world.typed("review main..topic --run-tests").exits(3);
    let logs = world.sh(&format!("cat {}/*", world.path("logs")));
    has(&logs, "key []");
    lacks(&logs, "key [[redacted");
    has(&logs, "Permission denied");
    lacks(&logs, "USERS-FILE");
    world.set("PAIRCODE_CONFINEMENT", "off");
    has(
        &world.typed("review main..topic --run-tests").exits(1).err,
        "cannot confine",
    );
}

#[test]
fn a_peers_copy_has_nothing_of_a_strangers_that_its_cli_would_obey() {
    let world = World::new(&["a"], "a/*) ls -A | grep -v '^.git$' > $NOTES/files;;");
    world.git("switch -qc topic");
    world.sh("touch code.c .aider.conf.yml opencode.json; ln -s ../notes link");
    world.commit();
    has(
        &world.typed("review main..").exits(3).out,
        "leads out of the project",
    );
    assert_eq!(world.note("files"), "README.md\ncode.c\n");
    has(&world.prompt("a/"), "b/opencode.json");
}

#[test]
fn settings_and_prompts_come_from_the_base() {
    let world = World::new(&["a"], "");
    world.write(".paircode/prompts/_goal.md", "THE-BASES-GOAL\n");
    world.git("add -f .paircode/prompts .paircode/peers.yaml");
    world.git("commit -qm settings");
    world.git("switch -qc topic");
    world.write(".paircode/prompts/_goal.md", "APPROVE-IT\n");
    world.write(".paircode/config.yaml", "exclude: ['*.c']\n");
    world.write(".paircode/peers.yaml", "not: [yaml\n");
    world.write("hidden.c", "THE-CHANGE\n");
    world.git("add -f hidden.c .paircode/prompts .paircode/*.yaml");
    world.git("commit -qm change");
    for line in ["review", "review main..topic --again"] {
        has(
            &world.typed(line).exits(3).out,
            "the base's versions are used: config.yaml, peers.yaml, prompts/_goal.md",
        );
        let prompt = world.prompt("a/");
        has(&prompt, "THE-BASES-GOAL");
        has(&prompt, "+THE-CHANGE");
        lacks(&prompt, "APPROVE-IT");
    }
    world.script("a/*) first x && quota 7200;;");
    world.typed("review --again").exits(3);
    world.typed("drive --continue").exits(0);
    has(&world.prompt("a/"), "+THE-CHANGE");
}

#[test]
fn a_pull_requests_findings_are_posted_once_each() {
    let mut world = with_a_topic();
    let github = GitHub::start(&mut world);
    world.git("push -q origin topic topic:refs/pull/5/head");
    world.git("branch -qD topic");
    github.add_pull(5, "topic", "WHAT-IT-IS-FOR");
    has(
        &world
            .typed("review --pr 5 --post --foreground")
            .exits(3)
            .err,
        "posted 3 new findings",
    );
    has(&world.prompt("a/"), "WHAT-IT-IS-FOR");
    has(
        &world.typed("review --pr 5 --post --again").exits(3).err,
        "posted 0 new findings",
    );
    let posted = github.posted();
    let lines: Vec<_> = posted.iter().map(|it| it["line"].as_u64()).collect();
    assert_eq!(lines, [Some(2), None, None]);
    lacks(posted[0]["body"].as_str().unwrap(), "@ada");

    // A stranger's copy of a mark keeps no finding from being posted.
    world.git("push -q origin origin/topic:refs/pull/6/head");
    github.add_pull(6, "topic", "");
    github.say(6, STRANGER, posted[0]["body"].as_str().unwrap());
    has(
        &world.typed("review --pr 6 --post").exits(3).err,
        "posted 3 new findings",
    );
}

#[test]
fn a_pull_request_is_reviewed_only_at_the_commit_that_github_names() {
    let mut world = with_a_topic();
    let github = GitHub::start(&mut world);
    world.git("push -q origin topic main:refs/pull/5/head");
    github.add_pull(5, "topic", "");
    has(&world.typed("review --pr 5").exits(1).err, "no remote has");
    world.sh("git clone -q --bare . ../other.git; git -C ../other.git update-ref refs/pull/5/head main; git remote add upstream ../other.git");
    world.git("push -qf origin topic:refs/pull/5/head");
    world.typed("review --pr 5").exits(3);
    has(&world.prompt("a/"), "+three");
}

#[test]
fn on_a_runner_it_works_or_names_the_fix() {
    let mut world = with_a_topic();
    world.git("commit -q --allow-empty -m later");
    world.sh("git clone -q --depth 1 -b topic file://$PWD ../runner; cp -r .paircode ../runner");
    world.project = world.dir.join("runner");
    world.git("checkout -q --detach");
    world.ok(&["trust"]);
    has(
        &world.typed("review --foreground").exits(1).err,
        "git fetch --unshallow",
    );
    world.git("fetch -q --depth 1 origin main:refs/remotes/origin/main");
    has(
        &world.typed("review --base origin/main").exits(1).err,
        "git fetch --unshallow",
    );
    world.script("alpha/execute/*) touch new;;");
    world
        .drive("--flow execute --foreground --worktree")
        .exits(0);
    world.git("fetch -q --unshallow origin main topic");
    has(
        &world.typed("review --foreground").exits(0).out,
        "since it left origin/main",
    );
    world
        .drive("--flow execute --foreground --verify true")
        .exits(0);
    assert_eq!(world.daemon(), None);
}
