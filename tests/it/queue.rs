//! `queue`, and the flags that say when and from what a job begins.

use rstest::rstest;

use crate::kit::*;

const THREE: &str = "# Tonight\n\n## apple\nRed.\n\n## pear\n\n## plum\nafter: 1\n";

#[test]
fn three_tickets_become_three_commits_of_the_users() {
    let world = World::orchard("");
    world.users_config("notify: cat >> $NOTES/told\n");
    world.write(".env", "TOKEN=private-value-123\n");
    world.queue(THREE, "--verify true").exits(0);
    world.wait_for_morning();
    world.ok(&["land", "--all"]);

    assert_eq!(
        world.subjects(),
        ["Add plum", "Add pear", "Add apple", "work"]
    );
    assert_eq!(
        world
            .git("log -3 --format='%an %ce %b'")
            .matches("Ada ada@example.com It was missing.")
            .count(),
        3
    );
    assert_eq!(world.read("plum.txt"), "plum after: apple.txt\n");
    assert_eq!(world.read("pear.txt"), "pear after:\n");
    assert_eq!(
        (world.worktrees(), world.git("branch").as_str()),
        (0, "* main\n")
    );
    assert_eq!(world.git("status --short -- . ':!.paircode'"), "?? .env\n");
    lacks(&world.git("log --all -p"), "private-value");
    has(
        &world.prompt("alpha/execute/draft"),
        "subjects in the project's log",
    );

    world.wait("the notification", || world.note("told").ends_with('\n'));
    let told: serde_json::Value = serde_json::from_str(&world.note("told")).unwrap();
    assert_eq!(told["event"], "queue_ended");
    has(told["message"].as_str().unwrap(), "ready to land: 3");
}

#[test]
fn a_dry_run_submits_nothing_and_a_second_run_only_what_is_new() {
    let world = World::orchard("");
    insta::assert_snapshot!(world.queue(THREE, "--dry-run").exits(0).out, @r"
      1. apple (line 3, 1 line of notes): new
      2. pear (line 6): new
      3. plum (line 8, after 1): new
    3 new tickets; nothing was submitted
    ");
    assert!(world.focuses().is_empty() && world.daemon().is_none());
    world.queue(THREE, "").exits(0);
    world.wait_for_morning();
    world.ok(&["land", "--focus", "apple"]);
    let edited =
        THREE.replace("## pear\n", "## pear\nGreen.\n") + "\n## fig\nafter: 1\n\n## [x] lime\n";
    let out = world.queue(&edited.replace('\n', "\r\n"), "").exits(0).out;
    has(&out, "focus-02-pear has your edit");
    has(&out, "1 new ticket submitted");
    world.wait_for_morning();
    assert_eq!(world.calls("alpha/execute/draft").len(), 5);
    world.ok(&["land"]);
    assert_eq!(world.read("fig.txt"), "fig after: apple.txt\n");
}

#[rstest]
#[case("## a\n\n## b\nafter: 7\n", "list.md:4:")]
#[case("## a\nafter: 2\n## b\nafter: 1\n", "cycle")]
#[case(&(0..201).map(|n| format!("- [ ] t{n}\n")).collect::<String>(), "list.md:201:")]
fn a_bad_list_is_refused_with_its_line(#[case] list: &str, #[case] error: &str) {
    let world = World::orchard("");
    has(&world.queue(list, "").exits(1).err, error);
    assert!(world.focuses().is_empty());
}

#[test]
fn a_failure_stops_only_what_comes_after_it_and_resume_starts_that() {
    let world = World::orchard("alpha/*) [ $word = apple ] && first x && verdict blocked;;");
    world.config("verify: 'true'");
    world
        .queue(
            "- [ ] fig\n  after: 3\n- [ ] apple\n- [ ] plum\n  after: 2\n- [ ] pear\n",
            "",
        )
        .exits(0);
    world.wait_for_morning();
    assert_eq!(world.states(), ["done", "stopped", "stopped", "done"]);
    let digest = world.ok(&["report", "--all"]);
    has(
        &digest,
        "it comes after focus-01-apple, which was not agreed",
    );
    has(
        &digest,
        "it comes after focus-02-plum, which did not finish",
    );
    world.typed("drive --continue --focus apple again").exits(0);
    world.ok(&["resume", "--focus", "plum"]);
    world.ok(&["resume", "--focus", "fig"]);
    world.wait_for_morning();
    world.ok(&["land", "--all"]);
    assert_eq!(world.read("fig.txt"), "fig after: apple.txt plum.txt\n");
}

#[test]
fn jobs_run_side_by_side_as_far_as_the_accounts_allow_and_outlive_the_daemon() {
    let world = World::orchard("alpha/*) hold go;;");
    world.config("verify: 'true'");
    world.users_config("max_calls_per_vendor: 2\nnotify: cat >> $NOTES/told\n");
    world
        .queue("- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n", "")
        .exits(0);
    world.wait("two worktrees", || world.worktrees() == 2);
    world.wait_call("alpha/");
    assert_eq!(world.states(), ["running", "running", "queued", "queued"]);
    world.kill_daemon();
    world.ok(&["daemon", "start"]);
    world.release("go");
    world.wait_for_morning();
    assert_eq!(world.calls("alpha/").len(), 4);
    world.wait("the notification", || {
        world.note("told").contains("ready to land: 4")
    });
}

#[test]
fn while_one_waits_for_quota_no_other_begins() {
    let world = World::orchard(
        "alpha/*) [ $word = a ] || hold go; [ $word = a ] && first x && quota 3600;;",
    );
    world.users_config("max_calls_per_vendor: 2\n");
    world
        .queue("- [ ] a\n- [ ] b\n- [ ] c\n", "--autopilot")
        .exits(0);
    world.wait("the limit", || world.states()[0] == "waiting");
    world.ok(&["stop", "--focus", "b"]);
    world.release("go");
    world.wait("b to stop", || world.states()[1] == "stopped");
    // It looks at its queue before it answers.
    world.ok(&["steer", "--focus", "c", "Take care"]);
    assert_eq!(world.states()[2], "queued");
    world.ok(&["resume", "--now", "--focus", "a"]);
    world.wait_for_morning();
    assert_eq!(world.states(), ["done", "stopped", "done"]);
}

#[test]
fn a_budget_is_for_the_whole_queue() {
    let world = World::orchard("*) echo 'cost-usd: 1' >&2;;");
    world.config("verify: 'true'");
    world.users_config("max_calls_per_vendor: 1\n");
    world
        .queue(
            "- [ ] a\n- [ ] b\n- [ ] c\n- [ ] d\n- [ ] e\n",
            "--budget 6",
        )
        .exits(0);
    world.wait_for_morning();
    assert!(world.calls("").len() <= 6);
    assert_eq!(world.focuses()[0]["detail"], "every stage agreed");
    has(
        world.status()["detail"].as_str().unwrap(),
        "budget was spent",
    );
}

#[test]
fn a_job_begins_at_its_time_and_from_its_base() {
    let world = World::orchard("");
    world.config("verify: 'true'");
    world.git("branch old");
    world.write("later.txt", "");
    world.commit();
    world
        .typed("drive fig --flow execute --at 1h --worktree --detach")
        .exits(0);
    has(world.status()["detail"].as_str().unwrap(), "queued until");
    assert_eq!((world.worktrees(), world.calls("").len()), (0, 0));
    world
        .typed("drive pear --flow execute --at 2s --base old")
        .exits(0);
    world
        .typed("drive plum --flow execute --after pear")
        .exits(0);
    world.git("switch -q old");
    has(
        &world.run(&["land"]).exits(1).err,
        "run `paircode land 2` first",
    );
    world.ok(&["land", "--all"]);
    assert_eq!(world.read("plum.txt"), "plum after: pear.txt\n");
    has(
        &world.typed("drive x --base nowhere").exits(1).err,
        "names no commit",
    );
    has(
        &world.typed("drive x --after nothing").exits(1).err,
        "no job is called",
    );
    has(
        &world.typed("drive x --at 2h --until 1h").exits(1).err,
        "--until comes before --at",
    );
}

#[test]
fn a_job_after_one_that_has_landed_starts_from_today() {
    let world = World::orchard("");
    world.grow("apple");
    world.ok(&["land"]);
    world.write("later.txt", "");
    world.commit();
    world.grow("fig --after apple");
    world.ok(&["land"]);
    assert_eq!(world.read("fig.txt"), "fig after: apple.txt later.txt\n");
    has(&world.ok(&["land", "2"]), "has already landed");
}

#[test]
fn two_runs_at_once_submit_each_ticket_once() {
    let world = World::orchard("");
    world.queue(THREE, "--dry-run").exits(0);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| world.typed("queue ../list.md --at 1h").exits(0));
        }
    });
    assert_eq!(world.focuses().len(), 3);
}

#[test]
fn a_queue_that_is_held_before_it_begins_says_so() {
    let world = World::orchard("");
    world.users_config("notify: cat >> $NOTES/told\n");
    world.queue("## a\n## b\n", "--at 1h").exits(0);
    world.write(".paircode/config.yaml", "verify: make\n");
    world.wait("a notification", || {
        world.note("told").contains("paircode trust")
    });
}
