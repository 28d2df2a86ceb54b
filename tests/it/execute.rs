//! Checkpoints, verify, tasks, worktrees, and the review of the user's own change.

use rstest::rstest;

use crate::kit::*;

const EDIT: &str = "alpha/execute/draft/*) echo by-alpha > new.txt;;";

/// All that is the user's: HEAD, branches, index, stash, config and hooks.
fn users_own(world: &World) -> String {
    world.sh("d=$(git rev-parse --git-dir 2>/dev/null) || exit 0; git for-each-ref refs/heads refs/stash refs/tags; cat $d/HEAD $d/config 2>&1 || :; cksum $d/index 2>&1 || :; ls $d/hooks 2>&1 || :")
}

#[rstest]
#[case::plain("git init -q; git add .; git commit -qm 1; echo stashed >> README.md; git stash -q")]
#[case::no_commits("git init -q")]
#[case::detached("git init -q; git add .; git commit -qm 1; git checkout -q --detach")]
#[case::submodule(
    "git init -q ../lib; echo in-lib > ../lib/l; git -C ../lib add l; git -C ../lib commit -qm 1; git init -q; git submodule -q add ../lib lib; git add .; git commit -qm 1"
)]
#[case::linked_worktree(
    "git init -q ../main; mv README.md ../main; git -C ../main add .; git -C ../main commit -qm 1; git -C ../main worktree add -q \"$PWD\""
)]
#[case::nested_empty_repository("git init -q; git init -q vendor")]
#[case::no_repository("")]
fn the_users_own_work_is_untouched_and_not_under_review(#[case] setup: &str) {
    let world = World::empty();
    world.write("README.md", "hello\n");
    world.sh(&format!("git() {{ command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always \"$@\"; }}\n{setup}"));
    world.sh("echo mine-edited >> README.md; mkdir src; echo mine-untracked > src/mine; echo mine-staged > staged; git add staged 2>/dev/null || :");
    world.sh("h=$(git rev-parse --git-path hooks 2>/dev/null) || exit 0; mkdir -p $h; for n in reference-transaction post-checkout post-index-change; do printf '#!/bin/sh\\ntouch %s/hooked' $NOTES > $h/$n; chmod +x $h/$n; done");
    let script = format!(
        "{EDIT} a/*/review/*) cat README.md src/mine new.txt > \"$NOTES/seen\"; [ ! -d lib ] || cat lib/l > \"$NOTES/lib\";;"
    );
    let world = world.with_agents(&["a"], &script);
    let before = users_own(&world);
    finish(
        world
            .paircode(&["drive", "topic", "--flow", "execute"])
            .current_dir(world.project.join("src")),
    )
    .exits(0);
    assert_eq!(users_own(&world), before);
    assert!(!world.dir.join("notes/hooked").exists() && world.exists(".git") != setup.is_empty());
    assert_eq!(
        world.note("seen"),
        "hello\nmine-edited\nmine-untracked\nby-alpha\n"
    );
    assert_eq!(world.note("lib").is_empty(), !setup.contains("submodule"));
    for shown in [world.prompt("a/execute/review"), world.ok(&["diff"])] {
        has(&shown, "+by-alpha");
        lacks(&shown, "mine-");
        lacks(&shown, "JOURNEY");
    }
    has(&world.file("REPORT.md"), "not tested");
}

#[test]
fn red_goes_back_to_alpha_before_any_peer_is_paid() {
    let world = World::new(
        &["a"],
        "alpha/*/draft/*) touch broken;; alpha/*/revise/*) mv broken mended;;",
    );
    world
        .drive("--flow execute --verify 'test ! -e broken || { echo it-is-broken; exit 7; }'")
        .exits(0);
    assert_eq!(
        world.calls("a")[2..],
        [
            "alpha/execute/revise/1",
            "a/execute/review/1",
            "alpha/execute/final/1"
        ]
    );
    has(
        &world.prompt("alpha/execute/revise"),
        "(exit 7)\n\n~~~~evidence\nit-is-broken",
    );
    has(&world.file("execute/iter-001.md"), "verify red");
    has(&world.file("execute/iter-002.md"), "verify green");
}

#[rstest]
#[case::broken_by_alpha("test ! -e new.txt", false)]
#[case::hanging("test ! -e new.txt || sleep 600", false)]
#[case::red_from_the_start("echo old-failure; false", true)]
fn red_never_converges(#[case] verify: &str, #[case] on_base: bool) {
    let world = World::new(
        &["a"],
        "alpha/*/draft/*) hold go; echo by-alpha > new.txt;;",
    );
    world.write("HUMAN-GATE", "");
    world.detach(&format!("--flow execute --rounds 2 --verify '{verify}'"));
    world.edit(
        &world.path("FOCUS.md"),
        "human_gate:",
        "verify_timeout: 2\nhuman_gate:",
    );
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(
        (world.outcomes(), world.calls("a/execute/review").len()),
        (vec!["round_limit".to_owned()], usize::from(on_base))
    );
    assert_eq!(
        world.file("REPORT.md").contains("already red on the base"),
        on_base
    );
    on_base.then(|| {
        has(
            &world.prompt("a/execute/review"),
            "already failed before the change",
        )
    });
}

#[test]
fn verify_is_detected_and_edited_tests_are_pointed_out() {
    let world = World::repo();
    world.write("Makefile", "test:\n\techo ran > leftover; sh tests/a.sh\n");
    world.write("tests/a.sh", "true\n");
    world.write("tests/test_b.rb", "assert f\n");
    world.commit();
    let world = world.with_agents(&["a"], "alpha/*/draft/*) rm tests/test_b.rb;;");
    world.drive("--flow execute").exits(0);
    has(
        &world.prompt("a/execute/review"),
        "edits existing tests, or how they run, at: tests/test_b.rb",
    );
    has(&world.file("REPORT.md"), "verify green (make test)");
    lacks(&world.ok(&["diff"]), "b/leftover");
}

#[test]
fn diff_shows_a_round_and_restore_goes_back() {
    let world = World::new(
        &["a"],
        &format!("{EDIT} a/*/review/1) raise major Hm;; */revise/*) echo second > other.txt;;"),
    );
    world.drive("--flow execute").exits(0);
    let round = world.ok(&["diff", "--round", "1"]);
    has(&round, "+second");
    lacks(&round, "by-alpha");
    has(&world.git("for-each-ref refs/paircode"), "execute/iter-002");
    has(
        &world.file("execute/iter-001.md"),
        "Findings opened\n\n- F1 major: Hm",
    );
    has(
        &world.file("execute/iter-002.md"),
        "Findings closed\n\n- F1 major: Hm: resolved",
    );
    world.write("later.txt", "mine");
    let undo = world.ok(&["restore", "1"]);
    assert_eq!(
        ["new.txt", "other.txt", "later.txt"].map(|file| world.exists(file)),
        [true, false, true]
    );
    world.run(&printed_command(&undo)).exits(0);
    assert_eq!(world.read("other.txt"), "second\n");
    world.ok(&["restore", "base"]);
    assert_eq!(
        world.git("status --porcelain"),
        "?? .paircode/\n?? later.txt\n"
    );
}

#[test]
fn a_users_plan_is_built_task_by_task_and_resumes_at_its_task() {
    let script = r#"*/split/*) reply '' '{"tasks": ["one", "two", "three"]}';;
        alpha/*/draft/*) [ $PAIRCODE_TASK != 2 ] || hold go; echo "part-$PAIRCODE_TASK" >> "task$PAIRCODE_TASK";;
        a/*/review/1) raise major Hm;;"#;
    let world = World::new(&["a"], script);
    write(&world.dir.join("plan.md"), "1. one\n2. two\n3. three\n");
    world.detach("--flow execute --context ../plan.md");
    world.wait("task 2", || world.calls("alpha/execute/draft").len() == 2);
    assert_eq!(
        world.status()["stages"][0]["tasks"],
        serde_json::json!({"done": 1, "total": 3})
    );
    world.kill_daemon();
    world.release("go");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(
        (world.outcomes(), world.sh("cat task*")),
        (vec!["agreed".to_owned()], "part-1\npart-2\npart-3\n".into())
    );
    has(&world.prompt("a/execute/review/3"), "+part-1");
    has(&world.journey(), "task 2/3 is built; building: three");
}

#[test]
fn odd_and_huge_files_are_named_and_a_part_is_not_approved() {
    let small = r"printf 'a\0b' > logo.png; seq 5000 > Cargo.lock; echo small-change > a.txt";
    let world = World::new(
        &["a"],
        &format!(
            "alpha/*/draft/*) {small}; first x || seq 800000 > huge.txt; echo more >> a.txt;;"
        ),
    );
    world.drive("--flow execute").exits(3);
    assert_eq!(world.outcomes(), ["agreed"]);
    let prompt = world.prompt("a/execute/review");
    ["logo.png (binary)", "Cargo.lock +5000 -0", "+small-change"]
        .iter()
        .for_each(|part| has(&prompt, part));
    lacks(&prompt, "+4999");
    world.sh("rm a.txt");
    world.drive("--flow execute").exits(3);
    ["LEFT OUT", "huge.txt +800000 -0", "+small-change"]
        .iter()
        .for_each(|part| has(&world.prompt("a/execute/review"), part));
    has(&world.file("REPORT.md"), "its review is partial");
}

#[test]
fn a_second_job_on_the_tree_queues_and_a_worktree_job_does_not() {
    let world = World::new(
        &["a"],
        "alpha/*/draft/*) first x && hold go; echo \"$PAIRCODE_FOCUS\" >> built;;",
    );
    world.write("README.md", "my edit\n");
    world.detach("--flow execute");
    world.wait_call("alpha");
    world.detach("--flow execute");
    assert_eq!(world.status()["state"], "queued");
    has(
        &world.drive("--flow execute --worktree").exits(0).out,
        "on the branch paircode/focus-03-topic",
    );
    has(&world.git("show paircode/focus-03-topic:built"), "focus-03");
    assert_eq!(
        (
            world.git("show paircode/focus-03-topic:README.md"),
            world.exists("built")
        ),
        ("my edit\n".into(), false)
    );
    world.release("go");
    world.wait("all", || {
        world.focuses().iter().all(|focus| focus["state"] == "done")
    });
    lacks(
        &world.ok(&["diff", "--focus", "2"]),
        &format!("+{}/.paircode/focus-01", world.project.display()),
    );
}

#[test]
fn review_judges_the_users_own_change_and_fixes_it_only_if_asked() {
    let world = World::new(
        &["a"],
        r#"a/*/review/1) raise blocker Typo '"repro": "grep -q right mine"';; */revise/*) echo right > mine;;"#,
    );
    has(&world.run(&["review"]).exits(1).err, "no change to review");
    world.git("checkout -qb feature");
    world.write("mine", "wrnog\n");
    world.commit();
    has(&world.run(&["review"]).exits(3).out, "F1 is reproduced");
    has(&world.prompt("a/execute/review"), "+wrnog");
    assert_eq!(world.calls(""), ["a/execute/review/1"]);
    world.write("extra", "uncommitted\n");
    world.ok(&["review", "--base", "main", "--fix", "--verify", "true"]);
    ["+wrnog", "+uncommitted"]
        .iter()
        .for_each(|part| has(&world.prompt("a/execute/review/1"), part));
    assert_eq!(world.read("mine"), "right\n");
}
