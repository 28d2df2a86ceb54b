//! Sizes, questions and answers, and a list that is queued again.

use serde_json::json;

use crate::kit::terminal::Terminal;
use crate::kit::*;

const PEAR_ASKS: &str =
    "*/route/*) [ $word = pear ] && size small 'Which kind?' 'A green one.'; size trivial;;";

fn orchard(script: &str) -> World {
    let world = World::orchard(script);
    world.roster("", &["a", "b"]);
    world.config("verify: 'true'");
    world
}

#[test]
fn tickets_are_sized_at_once_and_get_the_calls_of_their_size() {
    let world = orchard(&format!("{PEAR_ASKS}\nalpha/execute/*) hold go;;"));
    world.users_config("max_calls_per_vendor: 1\nnotify: cat >> $NOTES/told\n");
    let out = world
        .queue_by_size("- [ ] fig\n- [ ] pear\n", "--autopilot --no-detach")
        .exits(0)
        .out;
    has(
        &out,
        "focus-01-fig is trivial\nfocus-02-pear is small\n  Which kind?\n    If you do not answer: A green one.",
    );
    world.release("go");
    world.wait_for_morning();

    let (fig, pear) = (world.report("fig"), world.report("pear"));
    assert_eq!(
        [&fig["calls"], &fig["size"], &fig["ready"]],
        [&json!(3), &json!("trivial"), &json!(true)]
    );
    assert_eq!(
        [&pear["calls"], &pear["assumptions"]],
        [&json!(5), &json!(["A green one."])]
    );
    assert_eq!(
        pear["questions"],
        json!([{"question": "Which kind?", "assume": "A green one.", "answer": null}])
    );
    has(
        &world.prompt("b/execute/review"),
        "Nobody has answered, so assume: A green one.",
    );
    has(
        &world.ok(&["report", "--all"]),
        "Question: Which kind? Assumed: A green one.",
    );
    world.wait("the question", || {
        world.note("told").contains("Which kind?")
    });
    assert_eq!(world.sh("find ../state -path '*/sizing/*'"), "");
    assert_eq!(world.worktrees(), 0);

    world.tend("alpha/execute/*) touch red; sum_up Red;;");
    world.typed("answer 2 'A red one'").exits(0);
    has(
        &world.prompt("alpha/execute/draft"),
        "The human's answer: A red one",
    );
    world.typed("answer 1 'ship it'").exits(0);
    assert_eq!(world.calls("").len(), 3 + 5 + 3);
}

#[test]
fn at_a_terminal_the_answers_are_taken_before_the_work_begins() {
    let world = orchard("*/route/*) size small \"Which $word?\" 'Any.';;");
    write(&world.dir.join("list.md"), "- [ ] fig\n- [ ] pear\n");
    let terminal = Terminal::open(&world);
    terminal.keys(&["paircode queue ../list.md", "Enter"]);
    terminal.wait("01: Which fig?");
    assert!(world.calls("alpha/execute").is_empty());
    terminal.keys(&["A dried one", "Enter"]);
    terminal.wait("02: Which pear?");
    world.wait_call("alpha/execute/draft");
    has(&world.prompt("alpha/execute/draft"), "A dried one");
    terminal.keys(&["C-c"]);
    terminal.wait("2 new tickets submitted");
    world.wait_for_morning();
    assert_eq!(world.report("fig")["questions"][0]["answer"], "A dried one");
    assert_eq!(world.report("pear")["assumptions"], json!(["Any."]));
}

#[test]
fn a_blocked_ticket_tells_at_once_and_its_answer_frees_the_chain() {
    let blocks = r#"alpha/execute/*) [ $word = plum ] && hold go
        [ $word = apple ] && first x && reply Stuck '{"outcome": "blocked", "summary": "Which tree?"}';;"#;
    let world = orchard(blocks);
    world.users_config("notify: cat >> $NOTES/told\n");
    world
        .queue(
            "## apple\n## fig\nafter: 1\n## pear\nafter: 2\n## plum\n",
            "",
        )
        .exits(0);
    world.wait("the question", || {
        world.note("told").contains("asks: Which tree?")
    });
    world.release("go");
    world.wait_for_morning();
    assert_eq!(world.states(), ["done", "stopped", "stopped", "done"]);

    world.typed("answer apple 'The old one'").exits(0);
    world.wait("the chain", || world.states() == ["done"; 4]);
    world.ok(&["land", "--all"]);
    assert_eq!(world.read("pear.txt"), "pear after: apple.txt fig.txt\n");
}

#[test]
fn a_dispute_is_decided_for_nothing_or_for_one_revision() {
    let argues = "alpha/*/revise/*) answer rejected;;
        alpha/*/final/*) verdict proceed;;
        a/*/review/*) [ -z $PAIRCODE_FINDINGS ] && first $word && raise blocker Sour; review upheld;;";
    let world = orchard(argues);
    world.queue("## fig\n## pear\n", "--rounds 5").exits(0);
    world.wait_for_morning();
    let calls = world.calls("").len();

    has(
        &world.typed("answer fig 'Ship it'").exits(0).out,
        "accepted over a reviewer's objection",
    );
    assert_eq!(world.calls("").len(), calls);
    world.tend("alpha/execute/*) touch sugar; sum_up Sweet;;");
    world.typed("answer pear 'Add sugar'").exits(0);
    assert_eq!(world.calls("").len(), calls + 3);
    world.ok(&["land", "--all"]);
    assert_eq!(world.subjects(), ["Add pear", "Add fig", "work"]);
}

#[test]
fn a_ticket_gets_its_copy_again_with_what_no_commit_holds() {
    let world = orchard(
        "alpha/execute/*) cat .env >> $NOTES/seen; first x && echo KEY=by-alpha > .env; echo more >> README.md;;",
    );
    world.queue("## pear\n", "").exits(0);
    world.wait_for_morning();
    assert_eq!(world.worktrees(), 0);
    world.typed("drive --continue more");
    assert_eq!(
        (world.note("seen").as_str(), world.worktrees()),
        ("KEY=by-alpha\n", 0)
    );
    assert_eq!(
        world.git("show paircode/focus-01-pear:README.md"),
        "hello\nmore\nmore\n"
    );
    world.ok(&["restore", "base"]);
    assert_eq!(
        world.sh("cat ../state/worktrees/*/*/README.md ../state/worktrees/*/*/.env"),
        "hello\nKEY=by-alpha\n"
    );
}

#[test]
fn test_runs_of_one_project_take_turns() {
    let world = orchard("");
    world.config(
        "verify: mkdir $NOTES/port || touch $NOTES/clash; sleep 0.1; rmdir $NOTES/port; true",
    );
    world.queue("## fig\n## pear\n## plum\n", "").exits(0);
    world.wait_for_morning();
    assert!(!world.dir.join("notes/clash").exists());
}

#[test]
fn a_ticket_that_was_thrown_away_runs_again_only_once_it_is_edited() {
    let world = orchard("");
    world.queue("## pear\nGreen.\n## fig\n", "").exits(0);
    world.wait_for_morning();
    world.typed("clean --unlanded --focus pear").exits(0);
    let again = world.queue("## pear\nGreen.\n", "").exits(0);
    has(&again.out, "thrown away; edit the ticket");
    has(&again.err, "focus-02-fig is no longer in the list");
    has(
        &world.typed("drive --continue --focus 1 more").exits(1).err,
        "has thrown the work",
    );
    for new in ["1 new ticket", "0 new tickets"] {
        has(&world.queue("## pear\nRed.\n", "").exits(0).out, new);
    }
    world.wait_for_morning();
    assert_eq!(world.states().len(), 3);
}

#[test]
fn a_list_that_can_be_read_in_two_ways_says_so_with_the_line() {
    let ran = World::orchard("")
        .queue(
            "# Plan\n## Parser\n- Fix tabs\n- Add comments\n",
            "--dry-run",
        )
        .exits(0);
    insta::assert_snapshot!(ran.out + &ran.err, @r#"
      1. Parser > Fix tabs (line 3): new
      2. Parser > Add comments (line 4): new
    2 new tickets; nothing was submitted
    note: ../list.md:2: "Parser" is read as a heading over several tickets; if it is one ticket, begin it with `[ ]`, or with `[x]` to skip it
    "#);
}

#[test]
fn nothing_is_submitted_with_an_old_git_or_from_a_conflict() {
    let world = orchard("");
    world.sh("echo a >> README.md; git stash -q; echo b >> README.md; git commit -qam b; git stash pop || :");
    has(
        &world.queue_by_size("## pear\n", "").exits(1).err,
        "unresolved conflicts",
    );
    world.git("reset -q --hard");
    world.program("git", r#"case "$*" in *--version) echo git version 2.34.1; exit;; esac; PATH=${PATH#*:} exec git "$@""#);
    has(
        &world.queue_by_size("## pear\n", "").exits(1).err,
        "git 2.34 is too old",
    );
    assert!(world.focuses().is_empty());
}

#[test]
fn a_renamed_heading_or_a_tick_starts_nothing_and_a_like_title_is_refused() {
    let world = orchard("");
    let list = "## Next\n- [ ] Support MySQL\n  - [ ] reads\n- [ ] fig\n";
    world.queue(list, "").exits(0);
    world.wait_for_morning();
    world.ok(&["land", "--focus", "fig"]);
    let calls = world.calls("").len();
    let tidied = list
        .replace("Next", "v1.4")
        .replace("[ ] reads", "[x] reads");
    has(&world.queue(&tidied, "").exits(0).out, "0 new tickets");
    let refusal = world
        .queue(&list.replace("MySQL", "MSSQL"), "")
        .exits(1)
        .err;
    has(
        &refusal,
        "list.md:2: this may be a new ticket, or an edit of job 01",
    );
    assert_eq!(
        (world.states(), world.calls("").len()),
        (vec!["done".into(); 2], calls)
    );
}

#[test]
fn an_edit_of_after_moves_a_ticket_that_has_not_begun() {
    let blocks = r#"alpha/execute/*) [ $word = apple ] && reply Stuck '{"outcome": "blocked", "summary": "Which tree?"}';;"#;
    let world = orchard(blocks);
    world.queue("## apple\n## pear\nafter: 1\n", "").exits(0);
    world.wait_for_morning();
    has(
        &world.ok(&["report", "--all"]),
        "Next: `paircode answer 1 \"…\"`",
    );
    let again = world.queue("## apple\n## pear\n", "");
    has(&again.exits(0).out, "it takes its new place in the order");
    world.wait("the pear", || world.report("pear")["ready"] == true);
    let late = world.queue("## apple\n## pear\nafter: 1\n", "");
    has(
        &late.exits(0).out,
        "it has begun, so its `after:` stays as it was",
    );
}
