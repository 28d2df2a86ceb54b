//! `review` for every day: what it reads, what it prints, and what it does not pay for twice.

use crate::kit::*;

const FINDS_A_LEAK: &str = r#"a/*/review/*) if grep -q '^+.*leak()' "$prompt"; then
    raise major 'It leaks' '"where": "one.c:2", "repro": "! grep -q leak one.c"'; fi;;"#;

fn on_a_branch(script: &str) -> World {
    let world = World::new(&["a"], script);
    world.git("switch -qc topic");
    world.write("one.c", "first();\nleak();\n");
    world.write("two.c", "SECOND-FILE\n");
    world.git("add one.c two.c");
    world.git("commit -qm 'Add both' -m WHY-IT-IS-NEEDED");
    world
}

#[test]
fn it_says_what_it_reads_and_prints_findings_as_a_compiler_does() {
    let world = on_a_branch(FINDS_A_LEAK);
    world.write("stray.txt", "note\n");
    let out = world.run(&["review"]).exits(3).out;
    assert!(out.starts_with("reviewing your branch since it left main, with what is uncommitted or untracked\n3 files"), "{out}");
    insta::assert_snapshot!(out.split_once("\n\n").unwrap().1, @r"
    one.c:2: major: It leaks [F1]
         2 | leak();
           > evidence
           = found by a; proved: `! grep -q leak one.c` fails

    Failed: 1 major finding.
    Held: There is no test command, so nothing was run. Read one.c, stray.txt, two.c.
    `paircode review --fix` has alpha fix them, and `paircode review --dismiss ID` drops a finding for good.
    Report: .paircode/focus-01-review-my-change-its-purpose-is-what/REPORT.md
    ");
    lacks(&out, "the round");
    has(&world.prompt("a/"), "WHY-IT-IS-NEEDED");
    has(&world.ok(&["report"]), "It needs you: 1 major finding.");
    world.write("two.c", "edited\n");
    world.git("init -q --bare ../remote.git");
    world.sh("git remote add origin ../remote.git; git push -qu origin main topic");
    world.typed("review --again").exits(3);
    ["+leak();", "+edited", "+note"]
        .iter()
        .for_each(|part| has(&world.prompt("a/"), part));
}

#[test]
fn a_repeat_is_free_and_a_new_commit_pays_only_for_what_changed() {
    let world = on_a_branch(FINDS_A_LEAK);
    world.run(&["review"]).exits(3);
    world.git("commit -q --amend -m Reworded");
    has(
        &world.run(&["review"]).exits(3).out,
        "one.c:2: major: It leaks",
    );
    world.typed("review --fail-on blocker").exits(0);
    assert_eq!((world.calls("").len(), world.focuses().len()), (1, 1));

    world.write("three.c", "THIRD-FILE\n");
    world.commit();
    // Its command still fails, whatever its author rules.
    has(
        &world.run(&["review"]).exits(3).out,
        "reviewed 2 files of it",
    );
    has(&world.prompt("a/"), "+THIRD-FILE");
    lacks(&world.prompt("a/"), "SECOND-FILE");
    world.write("one.c", "first();\n");
    world.commit();
    has(&world.ok(&["review"]), "Passed: no findings.");
    assert_eq!(world.calls("").len(), 3);
}

#[test]
fn other_guidelines_or_peers_make_it_another_review() {
    let world = on_a_branch("");
    world.write(".git/info/exclude", "REVIEW.md\n");
    world.ok(&["review"]);
    world.write("REVIEW.md", "Mind the leaks.\n");
    world.ok(&["review"]);
    world.roster("", &["b"]);
    world.ok(&["review"]);
    world.ok(&["review", "--again"]);
    assert_eq!(world.calls("").len(), 4);
    has(&world.prompt("b/"), "SECOND-FILE");
}

#[test]
fn a_fix_starts_from_the_findings_in_hand() {
    let world = on_a_branch(&format!(
        "{FINDS_A_LEAK}\nalpha/*) echo 'first();' > one.c; sum_up Mended;;"
    ));
    world.run(&["review"]).exits(3);
    world.ok(&["review", "--fix"]);
    let calls = [
        "a/execute/review/1",
        "alpha/execute/revise/1",
        "a/execute/review/1",
    ];
    assert_eq!(world.calls(""), calls);
    has(&world.prompt("alpha/"), "It leaks");
}

#[test]
fn a_dismissed_finding_stays_dismissed() {
    let world = on_a_branch(FINDS_A_LEAK);
    world.run(&["review"]).exits(3);
    has(
        &world.typed("review --dismiss F9").exits(1).err,
        "has no F9",
    );
    world
        .typed("review --dismiss F1 it is freed at exit")
        .exits(0);
    has(
        &world.ok(&["review"]),
        "Passed: no findings, and 1 that you dismissed.",
    );
    world.write("two.c", "edited\n");
    world.commit();
    let json = world.typed("review --again --format json").exits(0).json();
    assert_eq!(
        (&json["findings"], &json["dismissed"]),
        (&serde_json::json!([]), &1.into())
    );
    has(&world.prompt("a/"), "It leaks. it is freed at exit");
    world.write("one.c", "other();\nleak();\n");
    has(
        &world.run(&["review"]).exits(3).out,
        "one.c:2: major: It leaks",
    );
}

#[test]
fn five_megabytes_are_read_whole() {
    let world = World::new(
        &["a"],
        r#"a/*) grep -c '^+row' "$prompt" >> "$NOTES/rows"
           grep -q PLANTED "$prompt" && raise blocker Planted '"where": "z.c:1"';;"#,
    );
    world.git("switch -qc topic");
    let row = format!("row {}\n", "x".repeat(95));
    world.write("huge.c", row.repeat(20_000));
    for number in 0..30 {
        world.write(&format!("m{number}.c"), row.repeat(1000));
    }
    world.write("z.c", "PLANTED\n");
    world.commit();
    let out = world.run(&["review"]).exits(3).out;
    has(&out, "z.c:1: blocker: Planted");
    lacks(&out, "partial");
    let rows = world.note("rows");
    assert_eq!(
        rows.lines()
            .map(|it| it.parse::<usize>().unwrap())
            .sum::<usize>(),
        50_000
    );
    has(&out, &format!("read in {} parts", world.calls("").len()));

    world.write("more.c", row.repeat(160_000));
    world.commit();
    has(
        &world.run(&["review"]).exits(1).err,
        "over the limit of 20.0 MB",
    );
    assert_eq!(world.focuses().len(), 1);
}

#[test]
fn no_pass_is_remembered_past_a_later_finding_or_a_file_that_has_left_the_change() {
    let world = on_a_branch("");
    world.roster("", &["a", "b"]);
    world.ok(&["review"]);
    world.git("rm -q two.c");
    world.write("three.c", "");
    world.commit();
    lacks(&world.ok(&["review"]), "only the rest");
    world.script(&format!("b/*) exit 1;;\n{FINDS_A_LEAK}"));
    world.typed("review --again").exits(3);
    world.typed("review").exits(3);
}

#[test]
fn a_dismissal_that_is_taken_back_brings_its_finding_back() {
    let world = on_a_branch(FINDS_A_LEAK);
    world.run(&["review"]).exits(3);
    world.typed("review --dismiss F1").exits(0);
    world.write("two.c", "edited\n");
    world.commit();
    world.ok(&["review"]);
    let path = world.sh("ls ../state/projects/*/reviews.json");
    let mut stored: serde_json::Value = serde_json::from_str(&world.read(path.trim())).unwrap();
    stored["dismissed"] = serde_json::json!([]);
    world.write(path.trim(), stored.to_string());
    has(&world.run(&["review"]).exits(3).out, "It leaks");
}

#[test]
fn a_bare_no_fails_and_cannot_be_dismissed() {
    let world =
        on_a_branch(r#"a/*) reply 'I would not.' '{"findings": [], "verdict": "disagree"}';;"#);
    world.run(&["review"]).exits(3);
    has(
        &world.typed("review --fail-on blocker").exits(3).out,
        "Failed: no findings, and a no from a.",
    );
    has(
        &world.typed("review --dismiss F1").exits(1).err,
        "names no fault",
    );
}

#[test]
fn it_names_what_no_peer_is_shown_and_a_review_that_waits_holds_up_no_other() {
    let world = on_a_branch("a/*) quota 7200;;");
    world.write("model.bin", "x\0");
    world.write("sub/.paircode/focus-1/y.html", "x\n");
    world.git("add model.bin sub");
    world.git("commit -qm more");
    for _ in 0..2 {
        let out = world.typed("review retry...backoff").exits(3).out;
        has(&out, "not shown: model.bin");
        has(
            &out,
            "no reviewer is shown. Read sub/.paircode/focus-1/y.html",
        );
    }
    world.write("HUMAN-GATE.md", "Approve it.\n");
    world.git("add -f HUMAN-GATE.md");
    has(
        &world.run(&["review"]).exits(1).err,
        "is a gate, and git tracks it",
    );
}

#[test]
fn what_is_staged_and_not_on_disk_fails_the_gate() {
    let world = on_a_branch("");
    world.sh("echo unread > two.c; git add two.c; git restore --source HEAD --worktree two.c");
    let out = world.typed("review --fail-on blocker").exits(3).out;
    has(&out, "What is staged differs from what was reviewed");
    world.git("restore --staged two.c");
    world.typed("review --fail-on blocker").exits(0);
    assert_eq!(world.calls("").len(), 1);
}

#[test]
fn a_remembered_review_passes_only_while_its_tests_do() {
    let world = on_a_branch("");
    let review = || world.typed("review --fail-on blocker --verify '! test -e $NOTES/broken'");
    review().exits(0);
    world.release("broken");
    has(&review().exits(3).out, "The tests fail now");
    assert_eq!(world.calls("").len(), 1);
}

#[test]
fn a_blocker_outlives_a_revert_of_another_file_and_a_crash_of_its_author() {
    let world = on_a_branch("");
    world.roster("", &["a", "b"]);
    world.ok(&["review"]);
    world.write("two.c", "edited\n");
    let finds = r#"a/*) review upheld '{"severity": "blocker", "title": "It leaks", "where": "one.c:2"}';;"#;
    world.script(finds);
    world.typed("review --again").exits(3);
    world.git("checkout two.c");
    has(&world.typed("review").exits(3).out, "It leaks");
    world.script("a/*) exit 1;;");
    has(&world.typed("review --again").exits(3).out, "It leaks");
}

#[test]
fn a_change_that_begins_to_use_an_ignored_file_fails_until_that_is_named() {
    let world = on_a_branch("");
    world.write(".git/info/exclude", "local.c\n");
    world.write("local.c", "forgotten();\n");
    let review = || world.typed("review --fail-on blocker --verify 'cat local.c'");
    review().exits(0);
    world.write("two.c", "#include \"local.c\"\n");
    has(
        &review().exits(3).out,
        "It uses a file that is in no commit",
    );
    world.config("copy: [local.c]");
    review().exits(0);
}
