//! Silence is never agreement.

use rstest::rstest;

use crate::kit::*;

/// What a bad reviewer does, and what the report then says of it.
const BAD: [(&str, &str); 9] = [
    ("echo boom >&2; exit 1", "crashed: exit 1: boom"),
    ("exec sleep 600", "timed out"),
    ("exit 0", "printed no reply"),
    ("echo 'lorem ipsum {'; exit", "no usable JSON block"),
    ("cat \"$prompt\"; exit", "only echoed the prompt"),
    (
        "reply '' '{\"findings\": []}'",
        "did not say what it checked",
    ),
    (
        "reply 'No diff here.' '{\"findings\": [], \"reviewed\": false}'",
        "could not review",
    ),
    (
        "reply 'I could not read the diff. No issues found.' '{\"findings\": []}'",
        "could not see the work",
    ),
    (
        "reply 'Fine.' '{\"findings\": []}' | cat; exit 1",
        "crashed",
    ),
];

#[rstest]
fn a_bad_reviewer_never_yields_agreed_and_the_others_go_on(
    #[values(0, 1, 2, 3, 4, 5, 6, 7, 8)] case: usize,
) {
    let (act, told) = BAD[case];
    let world = World::new(
        &["bad, idle_timeout: 2", "good"],
        &format!("bad/*/draft/*) ;; bad/*) {act};;"),
    );
    has(
        &world.drive("--flow plan --peer bad").exits(3).out,
        "0 of 1 peer (missing: bad)",
    );
    assert_eq!(world.outcomes(), ["unreviewed"]);
    has(&world.file("plan/consensus.md"), told);
    assert!(
        world.calls("bad").len() <= 7
            && !world.exists(&world.path("plan/reviews"))
            && !world.exists(&world.path("plan/bad-FINAL.md"))
    );

    has(
        &world.drive("--flow plan").exits(0).out,
        "1 of 2 peers (missing: bad)",
    );
    has(&world.file("plan/consensus.md"), "bad approved nothing");
}

#[test]
fn a_reply_without_a_block_gets_one_repair() {
    let world = World::new(
        &["a"],
        "a/*/review/1) echo 'The retry loop never ends.'; exit;; a/*/repair/1) raise blocker 'Endless loop';;",
    );
    world.drive("--flow plan").exits(0);
    has(&world.prompt("a/plan/repair"), "The retry loop never ends.");
    let review = world.file("plan/reviews/round-01-a-critiques-alpha.md");
    has(&review, "The retry loop never ends.");
    has(&review, "F1 blocker: Endless loop");
}

#[test]
fn prose_that_cannot_be_repaired_still_reaches_alpha() {
    let world = World::new(
        &["a", "b"],
        "a/*/review/1|a/*/repair/1) echo 'Mind the cache.'; exit;; b/*/review/1) raise major Other;;",
    );
    world.drive("--flow plan").exits(0);
    has(&world.prompt("alpha/plan/revise"), "Mind the cache.");
}

#[test]
fn a_version_that_nobody_reviewed_is_not_the_final() {
    let world = World::new(
        &["a"],
        "a/*/review/1) raise blocker Wrong;; a/*/draft/*) ;; a/*) exit 1;;",
    );
    world.drive("--flow plan").exits(3);
    assert_eq!(world.outcomes(), ["unreviewed"]);
    let last = world.file("plan/alpha-FINAL.md");
    has(&last, "DRAFT-by-alpha");
    has(&last, "alpha-v2.md came later, and no peer reviewed it");
}

#[test]
fn a_peer_that_saw_part_of_the_work_cannot_approve() {
    let world = World::new(
        &["a, max_prompt_bytes: 8000"],
        "alpha/*/draft/*) seq 9000; exit;;",
    );
    world.drive("--flow plan").exits(3);
    assert_eq!(
        (world.outcomes(), world.calls("a/plan/review").len()),
        (vec!["unreviewed".to_owned()], 1)
    );
    assert!(world.prompt("a/plan/review").len() <= 8000);
    has(&world.file("plan/consensus.md"), "partial");
}

#[test]
fn reviewers_see_what_is_settled_and_the_round_limit_holds() {
    let world = World::new(
        &["a"],
        "a/*/review/*|a/*/final/*) raise blocker \"Point $PAIRCODE_STEP $PAIRCODE_ROUND\";;",
    );
    world.drive("--flow plan --rounds 4").exits(3);
    assert_eq!(
        (world.outcomes(), world.calls("a/plan/review").len()),
        (vec!["round_limit".to_owned()], 3)
    );
    has(
        &world.prompt("a/plan/review/3"),
        "F1 resolved: Point review 1",
    );
}

#[test]
fn an_alpha_that_keeps_failing_fails_the_job_and_loses_no_draft() {
    let world = World::new(
        &["a"],
        "alpha/*) [ -e \"$NOTES/mended\" ] || { echo 'no such model' >&2; exit 2; };;",
    );
    has(&world.drive("--flow plan").exits(1).out, "no such model");
    assert_eq!(
        (&world.status()["state"], world.calls("alpha").len()),
        (&"failed".into(), 3)
    );
    assert!(!world.exists(&world.path("plan/alpha-v1.md")));
    world.release("mended");
    world.ok(&["drive", "--continue"]);
    assert_eq!(world.calls("a/plan/draft").len(), 1);
}

#[test]
fn a_slow_review_counts_in_a_later_round() {
    let world = World::new(
        &["a", "slow"],
        "a/*/review/1) raise major Early;; slow/*/review/1) hold go; raise blocker Late;;",
    );
    world.detach("--flow plan --rounds 6");
    world.wait_told("resolved F1");
    assert_eq!(world.status()["state"], "running");
    world.release("go");
    world.wait_state("done");
    assert_eq!(
        (world.outcomes(), &world.status()["findings"]["resolved"]),
        (vec!["agreed".to_owned()], &2.into())
    );
    has(&world.journey(), "not waiting for slow");
}

/// The first release asked for a verdict only in a final.
#[test]
fn an_agent_whose_reviews_have_no_verdict_still_reaches_agreed() {
    let world = World::new(
        &["a"],
        r#"a/*/review/*) reply 'I checked it.' '{"findings": [], "rulings": []}';;
        alpha/execute/draft/*) echo new > new.txt; echo 'I made it.'; exit;;"#,
    );
    world.drive("--verify true").exits(0);
    assert_eq!(world.outcomes(), ["agreed"; 4]);
    world.ok(&["review"]);
    assert_eq!(
        world.calls("a/").last_chunk(),
        Some(&["a/execute/review/1".into(), "a/execute/final/1".into()])
    );
}

#[rstest]
#[case::in_other_words(r#"reply 'Hm.' '{"findings": [], "verdict": "needs_changes"}'"#)]
#[case::in_a_second_block(
    r#"echo '{"findings": [{"severity": "blocker", "title": "Bad"}]}'; review resolved ''"#
)]
#[case::only_in_prose(r#"echo '**Blocker**: it charges twice.'; review resolved ''"#)]
fn one_peers_no_outweighs_anothers_yes(#[case] says_no: &str) {
    let world = World::new(&["a", "b"], &format!("a/*/repair/*) ;; a/*) {says_no};;"));
    world.write("README.md", "my change\n");
    world.run(&["review"]).exits(3);
    assert_ne!(world.outcomes(), ["agreed"]);
}

#[test]
fn a_no_stands_although_its_author_then_crashes() {
    let world = World::new(
        &["a", "b"],
        "a/*/review/*|a/*/final/*) raise blocker Bad; exit 1;;",
    );
    has(&world.drive("--flow plan").exits(3).out, "F1 Bad");
}
