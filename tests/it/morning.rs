//! The morning at a terminal: `list`, `show`, `answer`, `revise`, `drop` and `land`.

use rstest::rstest;
use serde_json::json;

use crate::kit::morning::*;
use crate::kit::page::Page;
use crate::kit::*;

fn without_times(said: &str) -> String {
    let times = regex::Regex::new(r"in [\dm.]+s;").unwrap();
    times.replace_all(said, "in TIME;").into_owned()
}

#[test]
fn five_jobs_are_settled_in_seven_commands() {
    let world = World::morning(&[READY, HELD, ASKING, DISPUTED, FAILING]);
    insta::assert_snapshot!(world.ok(&["list"]), @r"
    1  Parse terabytes                 ready
    2  Accept a space before the unit  held: It breaks 1 test of the base: test_sizes.py::Parse.test_space.
    3  Export the units as a table     asks: Should the table be CSV or Markdown? Name the format.
    4  Round to one decimal            disputed: One decimal hides small differences (F1 major)
    5  List the units in the README    failed: alpha keeps failing: exit 1: Segmentation fault
    ");
    insta::assert_snapshot!(without_times(&world.ok(&["show"])), @r#"
    1  Parse terabytes  [ready]
       Done: Sizes in TB are parsed, as powers of 1024.
       Evidence: `python3 -m unittest` passes, with 3 tests (2 before). Tests execute 1 of 1 changed line. Its own tests fail without it. Approved by codex.
       Commit: Parse terabytes
       2 files changed, +9 -1; 4 calls in TIME; cost unknown.
       paircode land 1 · paircode revise 1 "…" · paircode drop 1

    2  Accept a space before the unit  [held]
       Asked: Users type "1 KB", and get nothing.
       Done: A size may have one space before its unit.
       Assumed: "1 KB" and "1KB" mean the same.
       Evidence: `python3 -m unittest` passes, with 2 tests (2 before). Tests execute 1 of 4 changed lines. Its own tests fail without it. Approved by codex.
       Commit: Accept a space before the unit · People write sizes that way.
       Read: It breaks 1 test of the base: test_sizes.py::Parse.test_space.
         test_sizes.py:11
           -        self.assertEqual(parse("1 KB"), None)
           +        self.assertEqual(parse("1 KB"), 1024)
       Read: No test executes 3 changed lines.
         sizes.py:10
           +        if text.strip() == "":
           +            # Spaces alone count as nothing.
           +            empty = 0
           +            return empty
       2 files changed, +6 -2; 5 calls in TIME; cost unknown.
       paircode land 2 · paircode revise 2 "…" · paircode drop 2

    3  Export the units as a table  [asks]
       Question: Should the table be CSV or Markdown? Name the format.
       No change; 3 calls in TIME; cost unknown.
       paircode answer 3 "…" · paircode revise 3 "…" · paircode drop 3

    4  Round to one decimal  [disputed]
       Done: ROUNDING.md says how sizes are rounded.
       Evidence: `python3 -m unittest` passes, with 2 tests (2 before). The review has not approved it.
       Commit: Describe the rounding
       Dispute: One decimal hides small differences (F1 major)
         ROUNDING.md:1
           +Sizes are rounded to one decimal.
       codex says: 1.04 GB and 1.00 GB look the same.
       Alpha says: The ticket asks for one decimal.
       Proposed: Make the precision a setting.
       1 file changed, +1 -0; 10 calls in TIME; cost unknown.
       To keep it as it is, with no call: paircode answer 4 "ship it"
       paircode answer 4 "…" · paircode revise 4 "…" · paircode drop 4

    5  List the units in the README  [failed]
       Now: alpha keeps failing: exit 1: Segmentation fault
       Note: Alpha was cut off; `paircode diff 5` shows any edits that it had made.
       No change; 5 calls in TIME; cost unknown.
       paircode resume 5 · paircode revise 5 "…" · paircode drop 5
    "#);
    let calls = world.calls("").len();
    has(
        &world.ok(&["answer", "4", "OK, ship it."]),
        "4  Round to one decimal  [ready]",
    );
    assert_eq!(world.calls("").len(), calls);
    has(
        &world.ok(&["answer", "3", "Use CSV"]),
        "Done: UNITS.md has the table, as CSV.",
    );
    world.release("mended");
    world.ok(&["resume", "5"]);
    world.wait_for_morning();
    let landed = world.typed("land 5 4 3 2 1").exits(0);
    has(&landed.err, "is held: It breaks 1 test of the base");
    assert_eq!(world.ok(&["list"]), "");
    let subjects = world.subjects();
    assert_eq!(
        [&subjects[0], &subjects[4]],
        ["Accept a space before the unit", "Parse terabytes"]
    );
    let files = ".gitignore README.md ROUNDING.md UNITS.md sizes.py test_large.py test_sizes.py ";
    assert_eq!(world.git("ls-files").replace('\n', " "), files);
}

#[test]
fn a_held_job_is_shown_with_its_diff_last_and_described_for_a_teammate() {
    let world = World::sizes();
    let template =
        "## Summary\n<!-- Be brief. -->\n\n## Test plan\n\n## Checklist\n- [ ] I wrote docs\n";
    world.write(".github/PULL_REQUEST_TEMPLATE.md", template);
    world.commit();
    world.queue_by_size(HELD, "").exits(0);
    world.wait_for_morning();
    let shown = world.ok(&["show", "1"]);
    insta::assert_snapshot!(&shown[shown.find("   paircode land 1").unwrap()..], @r#"
       paircode land 1 · paircode revise 1 "…" · paircode drop 1

    === sizes.py  +5 -1
    @@ -5,8 +5,12 @@ UNITS = ["B", "KB", "MB", "GB"]
     
     def parse(text):
         """Return the number of bytes in a size such as "2MB"."""
    -    match = re.fullmatch(r"(\d+)([A-Z]+)", text)
    +    match = re.fullmatch(r"(\d+) ?([A-Z]+)", text)
         if not match:
    +        if text.strip() == "":
    +            # Spaces alone count as nothing.
    +            empty = 0
    +            return empty
             return None
         number, unit = match.groups()
         return int(number) * 1024 ** UNITS.index(unit)

    === test_sizes.py  +1 -1
    @@ -8,4 +8,4 @@ class Parse(unittest.TestCase):
             self.assertEqual(parse("2KB"), 2048)
     
         def test_space(self):
    -        self.assertEqual(parse("1 KB"), None)
    +        self.assertEqual(parse("1 KB"), 1024)
    "#);
    insta::assert_snapshot!(world.ok(&["report", "1", "--pr"]), @r#"
    ## Summary
    <!-- Be brief. -->

    People write sizes that way.

    A size may have one space before its unit.

    The request was:

    > Accept a space before the unit
    > 
    > Users type "1 KB", and get nothing.

    ## Test plan

    `python3 -m unittest` passes, with 2 tests (2 before). Tests execute 1 of 4 changed lines. Its own tests fail without it. Approved by codex.

    An AI model (claude) wrote this change, and its reviewers are AI models too.

    ## Checklist
    - [ ] I wrote docs

    ## What to look at

    - Assumed: "1 KB" and "1KB" mean the same.
    - It breaks 1 test of the base: test_sizes.py::Parse.test_space.
      - test_sizes.py:11
        ~~~~diff
        -        self.assertEqual(parse("1 KB"), None)
        +        self.assertEqual(parse("1 KB"), 1024)
        ~~~~
    - No test executes 3 changed lines.
      - sizes.py:10
        ~~~~diff
        +        if text.strip() == "":
        +            # Spaces alone count as nothing.
        +            empty = 0
        +            return empty
        ~~~~
    "#);
    assert_eq!(
        world.typed("list --json").json(),
        world.typed("report --all --json").json()
    );
    has(&world.typed("revise 1").exits(2).err, "say what to change");
    let revised = world.typed("revise 1 'Say which text'").exits(3).out;
    has(
        &revised,
        "   Also asked: Say which text\n   Done: A size may",
    );
    has(
        &world.ok(&["show", "1"]),
        "+            # Spaces or tabs alone",
    );
}

#[test]
fn a_dropped_job_neither_lands_nor_costs_and_comes_back_until_clean() {
    let world = World::orchard("");
    world
        .queue(
            "## apple\n## fig\nafter: 1\n## pear\n## plum\n",
            "--verify true",
        )
        .exits(0);
    world.wait_for_morning();
    has(
        &world.typed("drop 1 9").exits(1).err,
        "no job is called \"9\"",
    );
    let said = world.ok(&["drop", "1", "3"]);
    has(&said, "job 2 comes after it");
    insta::assert_snapshot!(world.ok(&["list", "--all"]), @r"
    4  plum   ready
    2  fig    does not fit: it builds on a job that you threw away.
    1  apple  dropped: Its work is kept until `paircode clean`.
    3  pear   dropped: Its work is kept until `paircode clean`.
    ");
    let calls = world.calls("").len();
    for command in [
        "land 3",
        "land 3 --force",
        "revise 3 more",
        "answer 3 yes",
        "resume 3",
    ] {
        has(
            &world.typed(command).exits(1).err,
            "`paircode drop --undo 3`",
        );
    }
    world
        .queue(
            "## apple\n## fig\nafter: 1\n## pear\n## plum\n",
            "--verify true",
        )
        .exits(0);
    world.ok(&["land", "--all"]);
    assert_eq!((world.subjects().len(), world.calls("").len()), (2, calls));
    has(&world.typed("drop 4").exits(1).err, "`git revert ");

    world.ok(&["drop", "--undo", "3"]);
    world.ok(&["clean"]);
    has(
        &world.typed("drop --undo 1").exits(1).err,
        "`paircode clean` has removed",
    );
    world.ok(&["land", "3"]);
    assert_eq!(world.subjects(), ["Add pear", "Add plum", "work"]);
}

#[test]
fn dropping_a_job_at_work_stops_it_and_the_train_goes_on() {
    let world = World::orchard("alpha/execute/*) [ $word != apple ] || hold never;;");
    world.queue("## apple\n## pear\n", "--verify true").exits(0);
    world.wait_call("alpha/execute/draft");
    has(
        &world.ok(&["revise", "1", "a red one", "--detach"]),
        "focus-01-apple",
    );
    world.wait_told("a red one");
    world.ok(&["drop", "1"]);
    world.wait_for_morning();
    assert_eq!(world.states(), ["stopped", "done"]);
    assert_eq!(world.ok(&["list"]), "2  pear  ready\n");
}

#[rstest]
#[case::with_a_file_of_the_users("echo mine > mine.txt", "is out of your files")]
#[case::edited("echo edited > apple.txt", "you have edited it in apple.txt")]
#[case::staged("git add apple.txt", "you have staged or committed apple.txt")]
#[case::partly_committed(
    "git commit -qm part README.md",
    "you have staged or committed README.md"
)]
fn dropping_a_plain_job_takes_its_change_out_unless_the_user_has_taken_it_up(
    #[case] meanwhile: &str,
    #[case] told: &str,
) {
    let world = World::orchard("alpha/execute/*) echo more >> README.md;;");
    world
        .typed("drive apple --flow execute --verify true")
        .exits(0);
    world.sh(meanwhile);
    let before = world.checkout();
    has(&world.ok(&["drop", "1"]), told);
    if told.contains("out of") {
        assert_eq!(
            world.git("status --porcelain -- . ':!.paircode'"),
            "?? mine.txt\n"
        );
    } else {
        assert_eq!(world.checkout(), before);
    }
    has(&world.typed("merge-back 1").exits(1).err, "you dropped");
    world.ok(&["drop", "1", "--undo"]);
    assert_eq!(world.checkout(), before);
}

#[test]
fn a_mere_yes_costs_nothing_and_a_follow_up_that_changes_nothing_asks_nothing() {
    let world = World::orchard("");
    world.grow("apple --verify true");
    has(&world.ok(&["answer", "#1", "yes"]), "[ready]");
    assert_eq!(world.calls("").len(), 3);
    has(
        &world.typed("revise 1 more").exits(3).out,
        "[not agreed]\n   Now: there is no change",
    );
    let calls = world.calls("").len();
    has(
        &world.typed("answer 1 'ship it'").exits(1).err,
        "asks nothing",
    );
    assert_eq!(world.calls("").len(), calls);
}

#[test]
fn the_version_that_is_shown_is_the_one_that_lands_in_its_turn() {
    let world = World::orchard(
        r"alpha/execute/*) if ! grep -q '^<<<' README.md; then [ -e $word.txt ] || echo $word >> README.md
          elif [ $word = fig ]; then sed -i '/^[<=>]/d' README.md; echo MERGED >> README.md; fi;;",
    );
    world
        .queue("## apple\n## fig\n## pear\n", "--verify true")
        .exits(0);
    world.wait_for_morning();
    let fig = world.ok(&["show", "2"]);
    has(&fig, "rebuilt on the jobs before it (1)");
    has(&fig, "+MERGED");
    let pear = world.ok(&["show", "3"]);
    has(&pear, "[does not fit]");
    has(&pear, "paircode land 3");
    has(&pear, " hello\n+pear\n");
    lacks(&pear, "<<<");

    let page = Page::serve(&world);
    let version = world.typed("list --json").json()["jobs"][1]["version"].take();
    let land = json!({"verb": "land", "versions": {"focus-02-fig": version}});
    has(&page.act(&land), "land or drop those first");
    world.ok(&["land", "1"]);
    has(&page.act(&land), "landed on main");
    has(&world.read("README.md"), "MERGED");
    world.git("reset -q --hard HEAD~");
    has(&world.ok(&["drop", "2"]), "is dropped");
}

#[test]
fn list_tells_what_the_log_cannot_know_and_leaves_reviews_out() {
    let world = World::orchard("alpha/execute/*) [ $word != fig ] || hold never;;");
    world.write("README.md", "mine\n");
    world.ok(&["review"]);
    world.grow("apple --verify true");
    world.grow("pear --verify true");
    world
        .typed("drive fig --flow execute --worktree --detach")
        .exits(0);
    world.wait("fig's call", || {
        world.calls("alpha/execute/draft").len() == 3
    });
    world.kill_daemon();
    world.sh("echo edit > $(find ../state/worktrees -name apple.txt); echo other > pear.txt");
    world.commit();
    insta::assert_snapshot!(world.ok(&["list"]), @r"
    2  apple  does not fit: its worktree or branch has been edited since, and nobody has reviewed that.
    3  pear   does not fit: it conflicts with main in pear.txt.
    4  fig    cut off: No daemon is running it.
    ");
    has(&world.ok(&["show", "4"]), "paircode resume 4 · ");
}

#[rstest]
#[case("cancel", "did you mean \"stop\"?")]
#[case("reject 01", "did you mean \"drop\"?")]
#[case("lsit", "did you mean \"list\"?")]
#[case("3", "did you mean `paircode show 3`?")]
#[case("fix the parser", "did you mean a prompt?")]
#[case("'land 1 2'", "did you mean \"land\"? Type it without")]
#[case("'Show job 2'", "did you mean \"show\"?")]
#[case("'answer 4 use CSV'", "did you mean \"answer\"?")]
#[case("revise 2 3", "It takes one job")]
#[case("'paircode report --all'", "did you mean \"report\"?")]
#[case("drive 3", "did you mean `paircode resume N`")]
#[case("drive --continue 3", "did you mean `paircode resume N`")]
#[case("ask 3", "did you mean `paircode show N`?")]
#[case("review 3", "did you mean `paircode show N`")]
#[case("review --fix F1,F2", "did you mean `paircode review --fix`")]
fn no_guess_starts_a_job(#[case] line: &str, #[case] hint: &str) {
    let world = World::empty();
    has(&world.typed(line).exits(2).err, hint);
    assert!(!world.exists(".paircode"));
}

#[test]
fn the_help_fits_on_a_screen_and_the_rest_is_one_level_down() {
    let world = World::empty();
    insta::assert_snapshot!(world.ok(&["--help"]), @r#"
    Tickets go in at night. In the morning you land each, or decide on it.

    Usage: paircode COMMAND, or paircode "a prompt of several words"

      queue   Submit a job for each ticket of a list, or each issue with a label
      list    Print a line for each job that is not landed or dropped
      show    Print all that is needed to decide on a job, and its diff
      answer  Answer a job's question, or decide its dispute
      revise  Ask for a follow-up to a job's change
      drop    Throw jobs away; that can be undone until `clean`
      land    Commit jobs on your branch, or open their pull requests
      web     Do all of this in a browser, and watch the jobs live
      drive   Drive one topic through research, plan, execute and ask
      review  Have the peers review your own change, a range or a pull request
      doctor  Check the agents and the tests, and say how to fix what is wrong

    Jobs go by number, as in `paircode land 3`.
    `paircode COMMAND --help` has its flags, and `paircode help --all` the rest.
    Exit codes: 0 done, 1 error, 2 usage, 3 the job needs you.
    "#);
    let all = world.ok(&["help", "--all"]);
    for command in ["  list ", "  crux ", "  daemon "] {
        has(&all, command);
    }
}
