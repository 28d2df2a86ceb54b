//! What a job has made reaches the terminal and the report, in plain words.

use rstest::rstest;
use serde_json::json;

use crate::kit::*;

#[test]
fn ask_makes_one_call_for_each_agent_and_prints_every_answer() {
    let world = World::new(
        &["a", "b"],
        r"a/*/draft/*) printf 'It is \033[31mso.\n'; exit;; b/*) exit 1;;",
    );
    let said = world.ok(&["ask", "why is it so?"]);
    for part in [
        "DRAFT-by-alpha-in-ask",
        "=== a (command) ===\n\nIt is so.",
        "2 of 3 agents answered",
    ] {
        has(&said, part);
    }
    assert_eq!(
        (world.calls("").len(), world.outcomes()),
        (3, vec!["unreviewed".to_owned()])
    );
    assert_eq!(world.run(&["report", "--json"]).json()["agreed"], false);
    has(&world.ok(&["report"]), "It is so.");
    has(
        &world.ok(&["stage", "ask"]),
        "ask: answered, with no review",
    );
    assert_eq!(world.outcomes(), ["unreviewed", "agreed"]);
}

#[rstest]
#[case(&["ask the user first"])]
#[case(&["--rounds", "2", "clean it"])]
fn several_words_in_one_argument_are_a_prompt(#[case] words: &[&str]) {
    let world = World::new(&["a"], r#"*/route/*) reply ok '{"flow": ["plan"]}';;"#);
    has(
        &world.ok(words),
        "=== The result of plan ===\n\nDRAFT-by-alpha-in-plan",
    );
}

#[test]
fn what_the_closing_ask_finds_unmet_is_built_and_each_point_has_its_cover() {
    let script = r#"alpha/execute/draft/*) touch "file$$"; sum_up Built;;
        alpha/ask/draft/*) first ask && sum_up Checked '"unmet": ["The manual is not updated"]'
            sum_up ALL-MET '"unmet": [], "points": [{"point": "Retries", "covered_by": "test_retry"}, {"point": "Manual", "covered_by": "none"}]';;"#;
    let world = World::new(&["a"], script);
    let said = world.drive("--flow execute,ask").exits(0).out;
    has(&said, "=== The result of ask-2 ===\n\nALL-MET");
    has(&said, "Further change in execute-2: 1 file");
    has(&said, "No test or review covers: Manual");
    has(&world.prompt("a/ask/review"), "Check each again");
    has(
        &world.prompt("alpha/execute/draft"),
        "The manual is not updated",
    );
    has(
        &world.prompt("a/ask/review"),
        "Retries: covered by test_retry",
    );
    has(
        &world.file("REPORT.md"),
        "- Manual: **no test or review covers it**",
    );
    assert_eq!(
        world.run(&["report", "--json"]).json()["points"][0],
        json!({"point": "Retries", "covered_by": "test_retry"})
    );
    assert_eq!(world.ok(&["diff", "--stat"]).matches("file").count(), 3);
}

#[test]
fn what_is_still_unmet_the_second_time_needs_the_human() {
    let script = r#"alpha/ask/draft/*) sum_up Checked '"unmet": ["The manual"]';;"#;
    let world = World::new(&["a"], script);
    has(
        &world.drive("--flow execute,ask").exits(3).out,
        "It needs you: the change still lacks: The manual.",
    );
    assert_eq!(world.outcomes().len(), 4);
}

#[test]
fn no_view_hides_a_call_that_reported_no_cost_or_leads_with_a_code_word() {
    let world = World::new(
        &["a"],
        "alpha/*) echo 'cost-usd: 0.5' >&2;; a/*/review/*) raise major Hm;; a/*/final/*) review upheld '';;",
    );
    let said = world.drive("--flow plan --rounds 2").exits(3).out;
    has(&said, "It needs you: plan is not settled.");
    let page = std::fs::read_to_string(world.ok(&["report", "--html"]).trim()).unwrap();
    for view in [said, world.ok(&["status"]), world.ok(&["report"]), page] {
        has(&view, "$1.50 plus 3 calls of unknown cost");
        lacks(&view, "round_limit");
    }
    has(&world.ok(&["report"]), "1 round of review");
    assert_eq!(
        world.run(&["report", "--json"]).json()["calls_without_cost"],
        3
    );
}

#[test]
fn a_decision_on_a_worktree_job_is_in_no_commit() {
    let script = r#"a/*/review/1) first round && raise blocker Hm;; a/*/review/*) review upheld '';; */revise/*) answer rejected;;"#;
    let world = World::new(&["a"], script);
    world.drive("--flow execute --rounds 5 --worktree").exits(3);
    let before = world.git("status --porcelain");
    has(
        &world.ok(&["crux", "accept", "F1", "Do both."]),
        "(on your own judgement); .paircode/focus-01-topic/converged/topic/F1__hm.md is written",
    );
    assert_eq!(world.git("status --porcelain"), before);
    world.ok(&["drive", "--continue"]);
    has(&world.file("converged/topic/F1__hm.md"), "Do both.");
    assert_eq!(
        world.git("ls-tree -r --name-only paircode/focus-01-topic"),
        "README.md\n"
    );
}

#[test]
fn the_summary_names_a_serious_fault_that_was_left_and_the_report_both_titles_of_a_duplicate() {
    let script = r#"a/*/review/1) raise blocker 'get_key drops the value' '"where": "x.py:1"';;
        b/*/review/1) raise blocker 'set_key drops the value' '"where": "x.py:2"';;
        alpha/*/revise/*) answer deferred;;"#;
    let world = World::new(&["a", "b"], script);
    let said = world.drive("--flow plan").exits(0).out;
    has(&said, "Valid, but not fixed: F1 blocker: ");
    for view in [world.ok(&["report"]), world.ok(&["report", "--json"])] {
        has(&view.replace('\\', ""), "get_key");
        has(&view.replace('\\', ""), "set_key");
    }
}

#[test]
fn a_change_that_only_ran_out_of_rounds_says_that_nothing_is_open() {
    let world = World::new(&["a"], "a/*/review/1) raise major Hm;;");
    let said = world.drive("--flow execute --rounds 2").exits(3).out;
    has(&said, "Nothing is open, but the rounds ran out");
}
