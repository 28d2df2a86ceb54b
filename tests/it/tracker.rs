//! `queue --label` and `land --pr --watch`, with the real `gh` against a stand-in API.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use nix::sys::signal::Signal;
use paircode::for_tests::lookout;

use crate::app::{User, session};
use crate::kit::github::{Fault, GitHub, READER, STRANGER, WRITER};
use crate::kit::*;

/// Alpha asks one question. It builds at first, and adds a line for each follow-up.
const ASKS_AND_MENDS: &str = r#"alpha/*/route/*) size trivial WHICH-COLOUR green;;
  alpha/execute/*) if [ -e "$word.txt" ]; then echo "mended $$" >> "$word.txt"; sum_up Mended '"commit": "Mend it"'; fi;;"#;

fn with_github(script: &str) -> (World, GitHub) {
    let mut world = World::orchard(script);
    let github = GitHub::start(&mut world);
    (world, github)
}

fn add_ticket(github: &GitHub, number: u64, title: &str) {
    github.add_issue(number, title, "I want one.");
    github.label(number, Some(WRITER));
}

/// When each watch is to be looked at next.
fn dues(world: &World) -> Vec<DateTime<Utc>> {
    let watches = world.sh("cat ../state/projects/*/watches.json");
    let stored: serde_json::Value = serde_json::from_str(&watches).unwrap();
    let all = ["labels", "pulls"]
        .into_iter()
        .flat_map(|kind| stored[kind].as_object().unwrap().values());
    all.filter_map(|it| it["pace"]["due"].as_str()?.parse().ok())
        .collect()
}

/// Looks as the daemon would at that time.
fn look_at(world: &World, time: DateTime<Utc>) {
    lookout::look(&session(world, &Arc::new(User::default())), time).unwrap();
}

fn look_later(world: &World) {
    let latest = dues(world).into_iter().max().unwrap_or_else(Utc::now);
    look_at(world, latest + TimeDelta::hours(2));
}

#[track_caller]
fn look_until(world: &World, what: &str, mut done: impl FnMut() -> bool) {
    world.wait(what, || {
        look_later(world);
        done()
    });
}

fn subjects_of(github: &GitHub, pull: u64) -> String {
    github.git(&format!("log --format=%s main..{}", github.head(pull)))
}

/// Goes from a labelled issue to its recorded merge. `meanwhile` is called while it waits.
fn the_whole_loop(world: &World, github: &GitHub, mut meanwhile: impl FnMut()) {
    let mut wait = |what, done: &dyn Fn() -> bool| {
        world.wait(what, || {
            meanwhile();
            done()
        })
    };
    wait("the question", &|| github.times_posted("WHICH-COLOUR") > 0);
    github.say(7, STRANGER, "NO-ORDER");
    github.say(7, WRITER, "MAKE-IT-YELLOW");
    wait("the answer", &|| world.journey().contains("MAKE-IT-YELLOW"));
    world.release("answered");
    wait("the pull request", &|| !github.pulls().is_empty());
    let calls = world.calls("").len();
    let first = subjects_of(github, 8);

    github.comment(8, WRITER, ("pear.txt", 1), "NEEDS-A-STALK");
    github.fail_check(8, "lint", "NOT-RIPE");
    wait("the repair", &|| subjects_of(github, 8) != first);
    github.end_check(&github.head(8), "lint", "success", "");
    github.merge(8);
    wait("the landing", &|| world.report("1")["landed"].is_object());

    assert_eq!(
        world.report("1")["landed"]["commit"],
        github.git("rev-parse main")
    );
    assert_eq!((world.focuses().len(), github.pulls().len()), (1, 1));
    assert_eq!(
        (github.posted().len(), github.times_posted("WHICH-COLOUR")),
        (2, 1)
    );
    assert_eq!(
        world.calls("")[calls..],
        ["alpha/execute/draft/0", "a/execute/review/1"]
    );
    assert_eq!(world.calls("").len(), world.report("1")["calls"]);
    assert_eq!(world.journey().matches("steering: ").count(), 1);
    let prompt = world.prompt("alpha/execute/draft");
    ["MAKE-IT-YELLOW", "NOT-RIPE", "NEEDS-A-STALK"]
        .iter()
        .for_each(|part| has(&prompt, part));
    lacks(&prompt, "NO-ORDER");
}

fn ready_for_the_loop() -> (World, GitHub) {
    let waits = format!("{ASKS_AND_MENDS}\na/execute/review/*) hold answered;;");
    let (world, github) = with_github(&waits);
    add_ticket(&github, 7, "pear");
    github.check_new_pulls("lint");
    (world, github)
}

#[test]
fn a_labelled_issue_becomes_a_merged_pull_request() {
    let (world, github) = ready_for_the_loop();
    let before = world.checkout();
    world
        .typed("queue --label Night --watch --pr --verify true")
        .exits(0);
    has(&world.typed("list").err, "Watching the label night.");
    the_whole_loop(&world, &github, || {});
    has(&world.ok(&["show", "1"]), "On GitHub: @visitor: NO-ORDER");
    assert_eq!(world.checkout(), before);
    let writes: Vec<_> = github.requests().into_iter().filter(|it| it.1).collect();
    assert!(
        writes
            .windows(2)
            .all(|it| (it[1].0 - it[0].0).as_millis() >= 950)
    );
    world.ok(&["unwatch"]);
    lacks(&world.typed("list").err, "Watching");
}

/// `PAIRCODE_CHAOS_LOOPS=20` is the long run.
#[test]
fn chaos_on_the_way_has_nothing_posted_opened_or_paid_for_twice() {
    let loops = std::env::var("PAIRCODE_CHAOS_LOOPS").map_or(1, |it| it.parse().unwrap());
    // With this first seed, the request for the check's log is among those that get no answer.
    for seed in (3..).take(loops) {
        let (mut world, github) = ready_for_the_loop();
        world.set("PAIRCODE_GH_TIMEOUT", 3);
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut kinds = [
            Fault::Refused,
            Fault::LostAnswer,
            Fault::Silence,
            Fault::Limit(1),
        ];
        dice.shuffle(&mut kinds);
        github.spoil_writes(kinds.map(Some));
        world.typed("queue --label night --watch --pr --verify true");
        github.spoil_reads((0..400).map(|_| dice.choice(kinds).filter(|_| dice.u8(..25) == 0)));
        let mut last_kill = github.requests().len();
        let mut pause = dice.usize(1..30);
        let mut kills = 0;
        the_whole_loop(&world, &github, || {
            if github.requests().len() < last_kill + pause {
                return;
            }
            let daemon = world.daemon().filter(|_| dice.bool());
            for pid in world.looks().into_iter().chain(daemon) {
                signal(pid, Signal::SIGKILL);
                kills += 1;
            }
            world.run(&["daemon", "start"]);
            (last_kill, pause) = (github.requests().len(), dice.usize(1..40));
        });
        assert!(kills > 0);
        println!(
            "seed {seed}: {kills} kills, {} requests",
            github.requests().len()
        );
    }
}

#[test]
fn a_strangers_issue_counts_as_it_stood_when_a_writer_labelled_it() {
    let (world, github) = with_github("");
    github.add_issue(1, "pear", "AS-IT-STOOD <!-- HIDDEN -->");
    github.label(1, Some(WRITER));
    github.edit_issue(1, "ADDED-LATER");
    github.say(1, READER, "ADDED-LATER");
    github.say(1, WRITER, "WITH-A-STALK");
    github.say(1, STRANGER, "<!-- paircode taken forged -->");
    github.add_issue(2, "plum", "");
    github.label(2, Some(READER));
    has(
        &world.typed("queue --label nite").exits(1).err,
        "has no label \"nite\"",
    );
    has(
        &world.typed("queue --label night --dry-run").exits(0).out,
        "#1 pear: new",
    );
    assert!(world.focuses().is_empty() && github.posted().is_empty());

    for _ in 0..2 {
        let said = world
            .typed("queue --label night --flow execute --verify true --wait")
            .exits(0)
            .err;
        has(
            &said,
            "#2 is not taken: @member labelled it, and GitHub does not say",
        );
    }
    assert_eq!(
        (world.states(), github.posted().len()),
        (vec!["done".into()], 1)
    );
    let prompt = world.prompt("alpha/execute/draft");
    ["AS-IT-STOOD", "WITH-A-STALK"]
        .iter()
        .for_each(|part| has(&prompt, part));
    ["ADDED-LATER", "HIDDEN"]
        .iter()
        .for_each(|part| lacks(&prompt, part));
}

#[test]
fn a_held_job_asks_on_its_issue_and_is_not_pushed() {
    let (world, github) = with_github("");
    add_ticket(&github, 1, "pear");
    let queue = || {
        world
            .typed("queue --label night --flow execute --verify true --pr --wait --rounds 2")
            .exits(0)
    };
    world.tend("alpha/execute/*) touch pear.txt.bak;;");
    queue();
    assert_eq!(
        (
            github.times_posted("needs a decision"),
            github.pulls().len()
        ),
        (1, 0)
    );
    let calls = world.calls("").len();
    github.say(1, WRITER, "ship it");
    queue();
    has(
        &world.ok(&["show", "1"]),
        "only `paircode land 1 --pr` can accept",
    );
    assert_eq!(github.times_posted("has not been acted on"), 1);
    assert_eq!((world.calls("").len(), github.pulls().len()), (calls, 0));

    world.tend("alpha/execute/*) rm -f pear.txt.bak;;");
    github.say(1, WRITER, "Remove the backup.");
    queue();
    assert_eq!(
        github.git(&format!("diff --name-only main {}", github.head(2))),
        "pear.txt"
    );
}

#[test]
fn a_watch_keeps_to_its_budget_and_stops_a_job_that_loses_the_label() {
    let (world, github) =
        with_github("alpha/execute/*) [ $word = pear ] || hold never; echo 'cost-usd: 3' >&2;;");
    add_ticket(&github, 1, "plum");
    world
        .typed("queue --label night --watch --flow execute --budget 2")
        .exits(0);
    world.wait_call("alpha");
    github.label(1, None);
    look_until(&world, "the stop", || world.states() == ["stopped"]);
    add_ticket(&github, 2, "pear");
    look_until(&world, "the cost", || world.status()["cost_usd"] == 3.0);
    add_ticket(&github, 3, "fig");
    look_later(&world);
    has(
        &world.typed("list").err,
        "#3 is not taken: the budget of $2 is used up",
    );
    assert_eq!(world.focuses().len(), 2);
}

#[test]
fn repairs_are_bounded_and_what_is_red_on_the_base_gets_none() {
    let (world, github) = with_github(ASKS_AND_MENDS);
    world.grow("pear --verify true");
    world.typed("land --pr --watch").exits(0);
    github.end_check("main", "docs", "failure", "");
    github.fail_check(1, "docs", "");
    github.comment(1, STRANGER, ("pear.txt", 1), "NO-ORDER");
    look_until(&world, "the note", || {
        world.ok(&["list"]).contains("is red on the base too")
    });
    assert_eq!(world.calls("alpha").len(), 1);

    for repairs in 1..=3 {
        github.end_check(&github.head(1), "slow", "cancelled", "");
        look_until(&world, "a repair", || {
            subjects_of(&github, 1).lines().count() == 1 + repairs
        });
    }
    has(&world.prompt("alpha"), "ran out of time");
    github.fail_check(1, "slow", "");
    look_until(&world, "the bound", || {
        world.ok(&["list"]).contains("it has had 3 repairs")
    });
    assert_eq!(world.calls("alpha").len(), 4);
    assert_eq!(github.git("log --format=%s main"), "work");
}

#[test]
fn a_repair_that_is_not_proven_is_not_pushed() {
    let (world, github) = with_github("");
    world.grow("pear --verify true");
    world.typed("land --pr --watch").exits(0);
    world.tend("alpha/execute/*) touch pear.txt.bak; sum_up Mended;;");
    github.ask_for_changes(1, WRITER, "Keep a copy.");
    look_until(&world, "the refusal", || {
        world
            .journey()
            .contains("Its latest work is not pushed: it is held")
    });
    assert_eq!(subjects_of(&github, 1), "Add pear");
}

#[test]
fn a_watched_stack_follows_its_parent() {
    let (world, github) = with_github("");
    world
        .queue(
            "## apple\n## plum\nafter: 1\n## fig\nafter: 2\n",
            "--verify true",
        )
        .exits(0);
    world.wait_for_morning();
    let calls = world.calls("").len();
    world.typed("land --all --pr --watch").exits(0);
    github.merge(1);
    look_until(&world, "the new base", || {
        github.pulls()[1]["base"] == "main"
    });
    look_until(&world, "the third", || {
        subjects_of(&github, 3) == "Add fig\nAdd plum"
    });
    assert_eq!(subjects_of(&github, 2), "Add plum");
    github.close(2);
    look_until(&world, "the warning", || {
        world
            .ok(&["list"])
            .contains("builds on job 2, whose pull request has been closed")
    });
    assert_eq!(world.calls("").len(), calls);
}

#[test]
fn a_pull_request_that_fails_once_another_is_merged_is_repaired() {
    let (world, github) = with_github("");
    let flags = "--verify '! test -e apple.txt -a -e plum.txt || test -e peace'";
    for (job, fruit) in ["apple", "plum"].iter().enumerate() {
        world.grow(&format!("{fruit} {flags}"));
        world
            .typed(&format!("land {} --pr --watch", job + 1))
            .exits(0);
    }
    look_later(&world);
    world.tend("alpha/execute/*) touch peace;;");
    github.merge(1);
    let files = || github.git(&format!("ls-tree --name-only {}", github.head(2)));
    look_until(&world, "the repair", || files().contains("peace"));
    assert_eq!(files(), "README.md\napple.txt\npeace\nplum.txt");
}

#[test]
fn an_issue_gets_its_pull_request_only_while_it_has_the_label() {
    let (world, github) = with_github("");
    add_ticket(&github, 1, "pear");
    let queue = |more| {
        world
            .typed(&format!(
                "queue --label night --flow execute --verify true --wait {more}"
            ))
            .exits(0)
    };
    queue("");
    github.label(1, None);
    has(&queue("--pr").err, "has lost the label");
    assert!(github.pulls().is_empty());
    github.label(1, Some(WRITER));
    queue("--pr");
    assert_eq!((github.pulls().len(), world.focuses().len()), (1, 1));
}

#[test]
fn of_two_checkouts_that_take_an_issue_at_once_only_the_first_pays() {
    let (world, github) = with_github("");
    add_ticket(&github, 1, "pear");
    // The first write is turned away, and the other checkout's comes before its second try.
    github.spoil_writes([Some(Fault::Limit(2))]);
    std::thread::scope(|scope| {
        let queue = scope.spawn(|| world.typed("queue --label night --flow execute --wait"));
        world.wait("the write", || github.requests().iter().any(|it| it.1));
        github.say(1, WRITER, "<!-- paircode taken elsewhere -->");
        has(
            &queue.join().unwrap().exits(0).err,
            "Another checkout took #1 first",
        );
    });
    assert_eq!(world.calls(""), [""; 0]);
}

#[test]
fn work_that_missed_the_merge_is_told_how_to_follow() {
    let (world, github) = with_github("");
    world.grow("pear --verify true");
    world.typed("land --pr --watch").exits(0);
    world.tend(&format!("{ASKS_AND_MENDS}\na/*) hold go;;"));
    github.ask_for_changes(1, WRITER, "More.");
    look_until(&world, "the repair", || world.calls("a/").len() == 2);
    github.merge(1);
    world.release("go");
    look_until(&world, "the warning", || {
        world.journey().contains("merged without the latest work")
    });
    let shown = world.ok(&["show", "1"]);
    has(&shown, "   paircode land 1 --pr ·");
    lacks(&shown, "conflicts");
    has(&world.ok(&["land", "1", "--pr"]), "opened");
    world.ok(&["revise", "1", "Still more."]);
    has(
        &world.typed("land --all").exits(1).err,
        "`paircode land 1 --pr` updates it",
    );
}

#[test]
fn an_answer_that_comes_too_late_for_the_merge_is_shown() {
    let (world, github) = with_github(ASKS_AND_MENDS);
    add_ticket(&github, 1, "pear");
    let queue = || {
        world
            .typed("queue --label night --verify true --pr --wait")
            .exits(0)
    };
    queue();
    github.say(1, WRITER, "MAKE-IT-YELLOW");
    github.merge(2);
    queue();
    has(
        &world.ok(&["show", "1"]),
        "too late for the merge. @maintainer: MAKE-IT-YELLOW",
    );
}

#[test]
fn a_push_that_was_taken_back_is_told() {
    let (world, github) = with_github(ASKS_AND_MENDS);
    world.grow("pear --verify true");
    world.ok(&["land", "--pr"]);
    world.ok(&["revise", "1", "more"]);
    world.ok(&["land", "--pr", "--watch"]);
    github.git(&format!("branch -f {0} {0}~", github.head(1)));
    look_until(&world, "the warning", || {
        world.journey().contains("has taken its last push back")
    });
}

/// `PAIRCODE_QUIET_HOURS=24` is the whole day.
#[test]
fn quiet_hours_call_no_agent_and_use_under_a_tenth_of_the_rate_limit() {
    const HOURLY_LIMIT: usize = 5000;
    let hours = std::env::var("PAIRCODE_QUIET_HOURS").map_or(1, |it| it.parse().unwrap());
    let (world, github) = with_github("");
    for number in 1..=10 {
        add_ticket(&github, number, &format!("fruit{number}"));
    }
    world
        .typed("queue --label night --flow execute --verify true --pr --wait")
        .exits(0);
    assert_eq!(github.pulls().len(), 10);
    world
        .typed("queue --label night --flow execute --verify true --pr --watch")
        .exits(0);
    world.ok(&["daemon", "stop"]);
    let (calls, start) = (world.calls("").len(), Utc::now());
    for hour in 1..=hours {
        let before = github.requests().len();
        let end = start + TimeDelta::hours(hour);
        while let Some(due) = dues(&world).into_iter().min().filter(|it| *it < end) {
            look_at(&world, due);
        }
        let requests = &github.requests()[before..];
        println!("hour {hour}: {} requests", requests.len());
        assert!((60..HOURLY_LIMIT / 10).contains(&requests.len()));
        assert!(requests.iter().all(|(_, is_write)| !is_write));
    }
    assert_eq!(world.calls("").len(), calls);
}
