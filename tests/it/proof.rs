//! Peers' sandboxes, findings with proof, and confinement.

use rstest::rstest;

use crate::kit::*;

/// The peer leaves both a test and a fix. Only the test may be used against alpha's code.
#[test]
fn a_reproduced_finding_closes_only_when_its_command_passes() {
    let script = r#"alpha/*/draft/*) echo 41 > answer;;
        a/*/review/1) echo 42 > answer; echo 'grep -x 42 answer' > check.sh; raise blocker 'Off by one' '"repro": "sh check.sh"';;
        alpha/*/revise/2) echo 42 > answer;;"#;
    let world = World::new(&["a, mode: pair-code"], script);
    world.drive("--flow execute --rounds 5").exits(0);
    let journey = world.journey();
    has(&journey, "called F1 resolved, but its command still fails");
    assert_eq!(
        (
            journey.matches("F1 is reproduced").count(),
            journey.matches("F1 is resolved").count()
        ),
        (2, 1)
    );
    has(&world.file("execute/patches/round-01-a.patch"), "+42");
    has(
        &world.prompt("alpha/execute/revise/1"),
        "+grep -x 42 answer",
    );
    assert!(!world.exists("check.sh") && world.exists(".paircode/sandbox/a/answer"));
}

#[rstest]
#[case::passes("true")]
#[case::no_such_program("no-such-program")]
#[case::no_such_script("sh no-such-script.sh")]
#[case::bad_syntax("if (")]
fn a_command_that_passes_or_cannot_run_proves_nothing(#[case] repro: &str) {
    let world = World::new(
        &["a"],
        &format!(
            r#"a/*/review/1) raise blocker Hm '"repro": "{repro}"';; alpha/*/revise/*) answer rejected;;"#
        ),
    );
    world.drive("--flow execute").exits(0);
    has(&world.file("REPORT.md"), "F1 blocker: Hm, not reproduced");
}

#[test]
fn alpha_can_contest_the_test_which_makes_a_dispute() {
    let world = World::new(
        &["a"],
        r#"a/*/review/1) raise blocker Hm '"repro": "false"';; */revise/*) answer rejected;;"#,
    );
    world.drive("--flow execute").exits(3);
    assert_eq!(
        (world.outcomes(), &world.status()["findings"]["disputed"]),
        (vec!["disputed".to_owned()], &1.into())
    );
}

#[test]
fn a_fork_builds_from_the_base_is_cross_tested_and_lasts() {
    let script = r#"alpha/*/draft/*) echo 1 > impl; echo 'test -s impl' > tests/alpha.sh; touch "$NOTES/built";;
        f/*/draft/*) hold built; ls > "$NOTES/base"; echo 2 > impl; echo kept > own; echo 'grep 2 impl || { echo wanted-two; exit 1; }' > tests/fork.sh;;
        f/*/review/1) git diff base alpha > "$NOTES/compared"; raise major Differs;;
        alpha/*/revise/*) answer rejected;;"#;
    let world = World::new(&["f, mode: full_fork"], script);
    world.write("tests/base.sh", "true\n");
    let verify = "--flow execute --verify 'for t in tests/*; do sh $t || exit; done'";
    world.drive(verify).exits(0);
    assert_eq!(world.note("base"), "README.md\ntests\n");
    has(&world.note("compared"), "+1");
    has(
        &world.file("REPORT.md"),
        "f's tests on alpha's code: red\n- alpha's tests on f's code: green",
    );
    ["f/execute/review/1", "alpha/execute/revise"]
        .iter()
        .for_each(|call| has(&world.prompt(call), "wanted-two"));
    world.drive(verify).exits(0);
    assert_eq!(world.note("base"), "README.md\nimpl\nown\ntests\n");

    world.roster("", &["other"]);
    world.drive("--flow ask").exits(0);
    assert!(!world.exists(".paircode/sandbox/f"));
    assert_eq!(world.git("show refs/paircode/forks/f/tip:own"), "kept\n");
}

#[test]
fn a_sandbox_works_in_any_stage_and_keeps_its_build_cache() {
    let world = World::new(
        &["a, mode: pair-code"],
        "a/*) mkdir -p cache; echo x >> cache/hits; wc -l < cache/hits > \"$NOTES/hits\"; ls -i README.md >> \"$NOTES/inodes\";;",
    );
    world.write(".gitignore", "cache/\n");
    world.drive("--flow plan,execute").exits(0);
    assert_eq!(world.note("hits").trim(), "4");
    assert_eq!(
        world
            .note("inodes")
            .lines()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        1
    );
    assert!(!world.exists("cache"));
}

#[test]
fn an_agent_that_confinement_breaks_is_told_the_fix() {
    let world = World::new(&["a"], "a/*) mkdir ~/.my-agent || exit 1;;");
    has(
        &world.drive("--flow ask").exits(3).out,
        "list any path that it must write to under `writable`",
    );
}

/// Each agent, and a peer's command, tries every place, and notes where it could write.
#[test]
fn everyone_can_write_only_where_they_may() {
    let world = World::new(
        &["reader", "coder, mode: pair-code", "other, mode: pair-code"],
        "",
    );
    let (project, dir) = (world.project.display(), world.dir.display());
    let places = format!(
        "cwd=. tmp=$TMPDIR project={project} sandbox={project}/.paircode/sandbox/other home=$HOME state={dir}/state"
    );
    write(
        &world.dir.join("try.sh"),
        format!(
            "for p in {places}; do (echo x >> ${{p#*=}}/probe) 2>/dev/null && printf '%s ' ${{p%%=*}}; done > $NOTES/$1; true"
        ),
    );
    world.script(&format!(
        r#"alpha/*/draft/*|reader/*/review/1) sh {dir}/try.sh $PAIRCODE_AGENT;; coder/*/review/1) sh {dir}/try.sh coder; raise minor Hm '"repro": "sh {dir}/try.sh repro"';;"#
    ));
    world.drive("--flow execute").exits(0);
    assert_eq!(
        ["reader", "coder", "repro", "alpha"].map(|who| world.note(who)),
        ["tmp ", "cwd tmp ", "cwd tmp ", "cwd tmp "]
    );
}

#[test]
fn a_user_who_turns_confinement_off_is_told_and_repros_run() {
    let mut world = World::new(
        &["a"],
        r#"a/*/review/1) raise major Hm '"repro": "touch ~/ran"';;"#,
    );
    world.set("PAIRCODE_CONFINEMENT", "off");
    has(
        &world.drive("--flow execute").exits(0).out,
        "nothing is confined",
    );
    world.sh("test -e ~/ran");
}

#[test]
fn sandboxes_confuse_neither_git_nor_any_test_runner() {
    let world = World::repo().with_cargo();
    world.link("python/bin/pytest");
    world.link("npm/node_modules/.bin/jest");
    world.write(
        "Cargo.toml",
        "[package]\nname = \"x\"\nedition = \"2021\"\n[workspace]\n",
    );
    world.write("src/lib.rs", "#[test]\nfn one() {}\n");
    world.write("package.json", r#"{"name": "x"}"#);
    world.write("a.test.js", "test('one', () => {});\n");
    world.write("test_a.py", "def test_one():\n    pass\n");
    let world = world.with_agents(
        &["a, mode: pair-code", "f, mode: full-fork"],
        "a/*/review/*) cargo test > \"$NOTES/cargo\" 2>&1;;",
    );
    has(
        &world.drive("--flow execute").exits(0).out,
        "verify green (cargo test --workspace)",
    );
    has(&world.note("cargo"), "1 passed");
    assert!(world.exists(".paircode/sandbox/a/a.test.js"));
    lacks(&world.git("status --porcelain -uall"), "sandbox");
    has(&world.sh("pytest"), " 1 passed");
    let jest = world.sh("jest --cacheDirectory ../jest 2>&1");
    has(&jest, "1 passed, 1 total");
    lacks(&jest, "collision");
}
