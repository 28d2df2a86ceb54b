//! Tickets are proven together at night, and land in the morning with no call and no test.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;
use rstest::rstest;

use crate::kit::*;

/// The tests count their runs. They fail with both an apple and a pear, unless there is a basket.
const CONFIG: &str = "verify: echo >> $NOTES/runs; test ! -e apple.txt -o ! -e pear.txt -o -e basket || { echo NO-BASK''ET; false; }";
const BRINGS_A_BASKET: &str =
    r#"alpha/execute/*) grep -q NO-BASKET "$prompt" && touch basket && sum_up Mended;;"#;
/// Apples and figs go on the same line.
const SHARES_A_LINE: &str =
    "alpha/execute/*) grep -q '^<<<' README.md && sed -i '/^[<=>]/d' README.md && sum_up Merged
    case $word in apple|fig) echo $word >> README.md;; esac;;";

fn night(script: &str, list: &str) -> World {
    let world = World::orchard(script);
    world.config(CONFIG);
    world.queue(list, "").exits(0);
    world.wait_for_morning();
    world
}

#[track_caller]
fn lands_all_for_nothing(world: &World) {
    let spent = || (world.note("calls"), world.note("runs"));
    let before = spent();
    world.ok(&["land", "--all"]);
    assert_eq!(spent(), before);
}

#[test]
fn two_that_are_red_together_are_found_and_one_is_repaired() {
    let world = night(BRINGS_A_BASKET, "## apple\n## pear\n## plum\n");
    has(
        &world.journey(),
        "#02 · it fails the tests on main with 1 job before it; back to alpha",
    );
    assert_eq!(world.calls("").len(), 3 * 3 + 2);
    lands_all_for_nothing(&world);
    assert_eq!(
        world.subjects(),
        ["Add plum", "Add pear", "Add apple", "work"]
    );
    assert_eq!(
        world.git("show --format= --name-only HEAD~"),
        "basket\npear.txt\n"
    );
    let landed = &world.report("plum")["landed"];
    let ids = format!(
        "{}\n{}\n",
        landed["commit"].as_str().unwrap(),
        landed["tree"].as_str().unwrap()
    );
    assert_eq!(
        (ids, landed["branch"].as_str()),
        (world.git("rev-parse HEAD HEAD^{tree}"), Some("main"))
    );
}

#[test]
fn a_conflict_is_resolved_that_night_and_the_queue_ends_once() {
    let world = World::orchard(SHARES_A_LINE);
    world.config(CONFIG);
    world.users_config("notify: cat >> $NOTES/told\n");
    world.queue("## apple\n## fig\n", "").exits(0);
    world.wait("the notification", || world.note("told").ends_with('\n'));
    assert_eq!(world.states(), ["done", "done"]);
    lacks(&world.ok(&["report", "--all"]), "conflicts");
    lands_all_for_nothing(&world);
    assert_eq!(world.read("README.md"), "hello\napple\nfig\n");
    assert_eq!(world.note("told").lines().count(), 1);
}

#[rstest]
#[case::the_one_it_was_rebuilt_for("apple", "hello\nfig\n")]
#[case::another("plum", "hello\napple\nfig\n")]
fn the_others_land_when_one_is_dropped(#[case] dropped: &str, #[case] readme: &str) {
    let world = night(SHARES_A_LINE, "## lime\n## apple\n## plum\n## fig\n");
    let calls = world.calls("").len();
    world.ok(&["clean", "--unlanded", "--focus", dropped]);
    world.ok(&["land", "--all"]);
    assert_eq!(
        (world.read("README.md").as_str(), world.subjects().len()),
        (readme, 4)
    );
    assert!(!world.exists(&format!("{dropped}.txt")));
    assert_eq!(world.calls("").len(), calls);
}

#[test]
fn a_repair_that_fails_leaves_the_job_able_to_land_alone() {
    let world = night("", "## apple\n## pear\n## plum\n");
    assert_eq!(world.report("pear")["ready"], false);
    has(
        &world.ok(&["report", "--all"]),
        "It is shown as it was first built",
    );
    world.ok(&["land", "--focus", "pear"]);
    assert_eq!(world.git("ls-files"), "README.md\npear.txt\n");
}

#[test]
fn changelog_lines_are_all_kept_with_no_repair() {
    let world = World::orchard(r"alpha/execute/*) sed -i '2a - '$word CHANGELOG.md;;");
    world.write("CHANGELOG.md", "# Next\n\n- old\n");
    world.commit();
    world.config(CONFIG);
    world.queue("## fig\n## pear\n## plum\n", "").exits(0);
    world.wait_for_morning();
    assert_eq!(world.calls("alpha/").len(), 3);
    lands_all_for_nothing(&world);
    assert_eq!(
        world.read("CHANGELOG.md"),
        "# Next\n\n- fig\n- pear\n- plum\n- old\n"
    );
    world.sh("git reset -q --soft HEAD~3; git commit -qm squashed");
    has(
        &world.ok(&["land", "--focus", "pear"]),
        "has already landed",
    );
}

#[test]
fn no_ready_ticket_rests_on_a_held_one() {
    let script = "alpha/execute/*) [ $word = fig ] && touch fig.txt.bak;;";
    let world = night(script, "## fig\n## lime\nafter: 1\n## plum\n");
    lands_all_for_nothing(&world);
    assert_eq!(world.subjects(), ["Add plum", "work"]);
    let runs = world.note("runs");
    has(&world.typed("land --focus fig").exits(0).err, "is held");
    lands_all_for_nothing(&world);
    assert_eq!((world.note("runs"), world.subjects().len()), (runs, 4));
}

#[test]
fn a_follow_up_has_the_tickets_behind_it_proven_again() {
    let world = night("", "## fig\n## plum\n");
    world.tend("alpha/execute/*) touch more; sum_up More;;");
    world.typed("drive --continue --focus fig more").exits(0);
    lands_all_for_nothing(&world);
    assert_eq!(world.subjects().len(), 3);
}

#[rstest]
#[case::a_red_target(
    "",
    "touch apple.txt pear.txt; git add *.txt; git commit -qm red",
    "the tests fail without it too"
)]
#[case::uncommitted_work(
    "echo mine >> README.md",
    "",
    "it needs work that you had not committed"
)]
fn alpha_is_not_paid_for_what_is_not_its_fault(
    #[case] before: &str,
    #[case] meanwhile: &str,
    #[case] why: &str,
) {
    let world = World::orchard("alpha/execute/*) hold go; echo fig >> README.md;;");
    world.config(CONFIG);
    world.sh(before);
    world.queue("## fig\n", "").exits(0);
    world.sh(meanwhile);
    world.release("go");
    world.wait_for_morning();
    has(&world.journey(), why);
    assert_eq!(world.calls("alpha/").len(), 1);
}

/// Kills `queue`, the daemon and `land` at random moments. `PAIRCODE_CHAOS_KILLS=200` is the full
/// run.
#[test]
fn chaos_over_a_night_lands_each_ticket_once_and_repeats_no_call() {
    let mut kills_left: u32 =
        std::env::var("PAIRCODE_CHAOS_KILLS").map_or(25, |kills| kills.parse().unwrap());
    let mut seed = 11u64;
    let mut pause = |most_ms: u64| {
        seed = seed
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        std::thread::sleep(Duration::from_millis((seed >> 33) % most_ms));
    };
    while kills_left > 0 {
        let world = World::orchard(&format!("*/route/*) size trivial;;\n{SHARES_A_LINE}"));
        world.config("verify: 'true'");
        write(
            &world.dir.join("list.md"),
            "## apple\n## fig\n## pear\nafter: 1\n## plum\n",
        );
        let mut kill_then_finish = |args: &[&str], times: u32| {
            for _ in 0..times {
                let mut command = world.paircode(args);
                command
                    .process_group(0)
                    .stdout(Stdio::null())
                    .stderr(Stdio::null());
                let mut child = command.spawn().unwrap();
                pause(300);
                signal(-(child.id() as i32), Signal::SIGKILL);
                child.wait().unwrap();
            }
            world.run(args)
        };
        world.ok(&["daemon", "start"]);
        kill_then_finish(&["queue", "../list.md"], 3).exits(0);
        let mut kills = 3;
        while world.states() != ["done"; 4] && kills < 20 {
            std::thread::sleep(Duration::from_millis(u64::from(kills * 137 % 600)));
            world.kill_daemon();
            world.ok(&["daemon", "start"]);
            kills += 1;
        }
        world.wait_for_morning();
        kill_then_finish(&["land", "--all"], 5);
        kills_left = kills_left.saturating_sub(kills + 5);

        assert_eq!(
            world.subjects(),
            ["Add plum", "Add pear", "Add fig", "Add apple", "work"],
            "{}",
            world.journey()
        );
        assert_eq!(world.git("status --short -- . ':!.paircode'"), "");
        assert_eq!(world.calls("").len(), 4 * 3 + 2, "{}", world.journey());
        for job in ["apple", "fig", "pear", "plum"] {
            assert!(world.report(job)["landed"].is_object());
        }
    }
}

#[rstest]
fn tickets_that_waited_for_one_that_is_held_up_are_still_proven(
    #[values("stop", "pause")] verb: &str,
) {
    let world = World::orchard("alpha/execute/*) [ $word = fig ] && hold never;;");
    world.config(CONFIG);
    world.queue("## fig\n## lime\n## plum\n", "").exits(0);
    world.wait("the others", || world.states()[1..] == ["done", "done"]);
    world.ok(&[verb, "--focus", "fig"]);
    world.wait_told("focus-03-plum fits on main with 1 job before it");
    lands_all_for_nothing(&world);
    assert_eq!(world.subjects(), ["Add plum", "Add lime", "work"]);
}

#[test]
fn an_older_job_that_no_longer_fits_is_not_called_ready() {
    let world = night("", "## pear\n");
    world.sh("touch apple.txt; git add apple.txt; git commit -qm apple");
    world.queue("## pear\n## plum\n", "").exits(0);
    world.wait_for_morning();
    assert_eq!(world.calls("alpha/").len(), 2);
    let pear = &world.run(&["report", "--all", "--json"]).json()["jobs"][1];
    assert_eq!(pear["standing"], "needs_you");
    has(
        pear["warnings"][0].as_str().unwrap(),
        "it fails the tests on main, and alpha was not called",
    );
}

#[test]
fn what_was_thrown_away_neither_lands_nor_is_shown() {
    let world = night(SHARES_A_LINE, "## apple\n## fig\n## plum\nafter: 1\n");
    world.ok(&["clean", "--unlanded", "--focus", "apple"]);
    let digest = world.ok(&["report", "--all"]);
    has(&digest, "so it lands as it was first built");
    has(&digest, "it builds on a job that you threw away");
    lacks(&world.ok(&["diff", "--focus", "fig"]), "apple");
    let refusal = |job: &str| world.run(&["land", "--focus", job]).exits(1).err;
    has(&refusal("apple"), "has thrown the work");
    has(&refusal("plum"), "you threw that away");
    world.ok(&["land", "--all"]);
    assert_eq!(world.subjects(), ["Add fig", "work"]);
    world.git("reset -q --hard HEAD~");
    has(
        &world.ok(&["report", "--all"]),
        "its branch no longer has it",
    );
}
