//! Crashes, reboots, upgrades, a full disk, and things that delete our files.

use std::collections::BTreeMap;
use std::time::Duration;

use nix::sys::signal::Signal;
use rstest::rstest;

use crate::kit::*;

/// Every line that the logs told is in JOURNEY.md exactly as often, and it has no other.
#[track_caller]
fn journey_is_whole(world: &World) {
    let mut told = vec![];
    for focus in world.focuses() {
        for line in world
            .read(&format!(
                ".paircode/{}/events.jsonl",
                focus["name"].as_str().unwrap()
            ))
            .lines()
        {
            let event: serde_json::Value = serde_json::from_str(line).unwrap();
            told.extend(
                event["told"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|line| line.as_str().unwrap().to_owned()),
            );
        }
    }
    let mut written: Vec<_> = world
        .journey()
        .lines()
        .skip(1)
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect();
    told.sort();
    written.sort();
    assert_eq!(written, told);
}

#[track_caller]
fn no_call_twice(world: &World) {
    let mut calls = world.calls("");
    calls.sort();
    assert!(calls.windows(2).all(|pair| pair[0] != pair[1]), "{calls:?}");
}

/// A job in round 1, with `a` done and `b` still reviewing.
fn mid_round() -> World {
    let world = World::new(&["a", "b"], "b/*/review/1) hold go;;");
    world.detach("--flow plan --verify true");
    world.wait_told("a reviewed");
    world.wait_call("b/plan/review");
    world
}

#[track_caller]
fn ends_well(world: &World) {
    world.release("go");
    world.wait_state("done");
    assert_eq!(world.outcomes(), ["agreed"]);
    journey_is_whole(world);
}

#[rstest]
fn a_killed_daemon_repeats_no_call(
    #[values(true, false)] ends_meanwhile: bool,
    #[values(&["resume"], &["daemon", "start"])] revive: &[&str],
) {
    let world = mid_round();
    world.kill_daemon();
    has(&world.ok(&["status"]), "no daemon is running it");
    if ends_meanwhile {
        world.release("go");
        world.wait("the call to end", || world.supervisors().is_empty());
    }
    world.ok(revive);
    ends_well(&world);
    no_call_twice(&world);
}

#[test]
fn after_a_reboot_only_the_call_in_flight_is_made_again() {
    let world = mid_round();
    world.kill_daemon();
    world.kill_calls();
    world.ok(&["daemon", "start"]);
    ends_well(&world);
    assert_eq!(
        (
            world.calls("a/plan/review").len(),
            world.calls("b/plan/review").len()
        ),
        (1, 2)
    );
}

#[test]
fn a_torn_last_line_loses_no_record() {
    let world = mid_round();
    world.kill_daemon();
    world.sh("for log in .paircode/*/events.jsonl ../state/jobs/*/events.jsonl; do printf '{\"v\":1,\"at\":\"20' >> $log; done");
    assert_eq!(world.status()["state"], "running");
    world.ok(&["resume"]);
    ends_well(&world);
    no_call_twice(&world);
}

#[test]
fn a_newer_client_replaces_the_daemon_and_the_job_keeps_its_keys() {
    let mut world = World::new(
        &["a"],
        "a/*/review/*) hold go;; alpha/*/final/*) echo \"$MY_TOKEN\" > \"$NOTES/token\";;",
    );
    world.sh(&format!(
        "cp {BINARY} ../old; touch -d 2020-01-01 ../old; ../old daemon start"
    ));
    let old = world.daemon();
    world.users_config("env: [MY_TOKEN]\n");
    world.set("MY_TOKEN", "secret-0123456789");
    world.sh("../old drive topic --flow plan --detach");
    world.wait_call("a/plan/review");
    world.env.remove("MY_TOKEN");
    world.ok(&["steer", "hello"]);
    let new = world.daemon();
    world.sh("../old steer again");
    assert!(old != new && new == world.daemon());
    ends_well(&world);
    no_call_twice(&world);
    assert_eq!(world.note("token"), "secret-0123456789\n");
}

#[test]
fn after_a_crash_a_job_takes_back_its_own_key_and_no_other() {
    let mut world = World::new(
        &["a"],
        "a/*/review/*) hold go;; alpha/*/final/*) echo \"$MINE_KEY $OTHER_KEY\" > \"$NOTES/keys\";;",
    );
    world.users_config("env: [MINE_KEY, OTHER_KEY]\n");
    ["MINE_KEY", "OTHER_KEY"]
        .iter()
        .for_each(|name| world.set(name, "first-0123456789"));
    world.detach("--flow plan");
    world.wait_call("a/plan/review");
    world.kill_daemon();
    world.set("OTHER_KEY", "second-0123456789");
    world.ok(&["resume"]);
    ends_well(&world);
    assert_eq!(world.note("keys"), "first-0123456789 \n");
}

#[rstest]
fn an_alpha_that_wipes_the_folder_loses_no_record(
    #[values(
        "git clean -qfdx",
        "git -c user.name=a -c user.email=a@example.com stash -uq",
        "rm -rf .paircode"
    )]
    wipe: &str,
) {
    let world = World::new(
        &["a"],
        &format!(
            "a/ask/review/*) first x || hold go;; alpha/execute/draft/*) {wipe}; echo x > new;;"
        ),
    );
    world.drive("--flow ask").exits(0);
    let finished = tree(&world.project.join(".paircode/focus-01-topic"));
    world.detach("--flow ask");
    world.wait("the second job", || world.calls("a/ask/review").len() == 2);
    world.drive("--flow plan,execute").exits(0);
    has(&world.file("plan/alpha-FINAL.md"), "DRAFT-by-alpha");
    has(&world.file("FOCUS.md"), "flow:");
    world.release("go");
    world.wait("all", || {
        world
            .focuses()
            .iter()
            .map(|focus| focus["state"] == "done")
            .collect::<Vec<_>>()
            == [true; 3]
    });
    assert_eq!(
        tree(&world.project.join(".paircode/focus-01-topic")),
        finished
    );
    journey_is_whole(&world);
}

#[test]
fn a_moved_project_goes_on_at_its_new_place() {
    let mut world = mid_round();
    std::fs::rename(&world.project, world.dir.join("moved")).unwrap();
    world.project = world.dir.join("moved");
    world.ok(&["resume"]);
    ends_well(&world);
    no_call_twice(&world);
    assert!(!world.dir.join("project").exists());
}

#[test]
fn a_moved_project_keeps_its_worktree_job() {
    let mut world = World::new(&["a"], "alpha/*/draft/*) hold go; echo x > new;;");
    world.detach("--flow execute --worktree");
    world.wait_call("alpha/execute/draft");
    std::fs::rename(&world.project, world.dir.join("moved")).unwrap();
    world.project = world.dir.join("moved");
    world.ok(&["resume"]);
    ends_well(&world);
    assert_eq!(world.git("show paircode/focus-01-topic:new"), "x\n");
}

#[test]
fn a_deleted_project_stays_deleted_and_disturbs_no_other() {
    let gone = mid_round();
    std::fs::rename(&gone.project, gone.dir.join("bin/trash")).unwrap();
    gone.release("go");
    let mut other = World::repo();
    other.set("PAIRCODE_HOME", &gone.env["PAIRCODE_HOME"]);
    let other = other.with_agents(&["a"], "");
    other.drive("--flow plan").exits(0);
    other.wait("it to be dropped", || {
        other.run(&["daemon", "status", "--json"]).json()["jobs"] == 0
    });
    assert!(!gone.project.exists());
}

/// Runs `steps` with `folder` on a small file system, in a mount namespace of the test's own. In
/// them `p` is paircode, `until_` waits for a condition, and `$filler` is a file on that system.
fn on_a_small_disk(world: &World, folder: &str, steps: &str) {
    let script = format!(
        r#"cp -a ../{folder} ../seed; mount -t tmpfs -o size=4m none ../{folder}
        cp -a ../seed/. ../{folder}; cd "$PWD"; filler=../{folder}/filler
        p() {{ {BINARY} "$@"; }}; trap 'rm -f $filler; p daemon stop' EXIT
        until_() {{ n=0; until eval "$1"; do n=$((n+1)); [ $n -lt 3000 ]; sleep 0.03; done; }}
        {steps}"#
    );
    let args = ["--user", "--map-root-user", "--mount", "sh", "-ec", &script];
    finish(&mut world.command("unshare", &args)).exits(0);
}

#[rstest]
fn a_full_disk_pauses_the_job_until_there_is_room(#[values("project", "state")] full: &str) {
    let world = World::empty().with_agents(&["a"], "a/*/review/1) hold go; seq 20000;;");
    let steps = r#"p drive topic --flow plan --detach
        until_ 'grep -q a/plan/review $NOTES/calls'
        cat /dev/zero > $filler || :
        touch $NOTES/go; p steer "$(seq 3000)" || :
        until_ 'p status | grep -q "paused: cannot write"'
        rm $filler
        until_ 'p status | grep -q "done: every stage agreed"'
        cp -a .paircode ../result"#;
    on_a_small_disk(&world, full, steps);
    world.sh("rm -r .paircode; mv ../result .paircode");
    has(
        &world.file("plan/reviews/round-01-a-critiques-alpha.md"),
        "\n20000\n",
    );
    no_call_twice(&world);
    journey_is_whole(&world);
}

/// Kills the daemon at random moments of one job after another. `PAIRCODE_CHAOS_KILLS=200` is the
/// full run.
#[test]
fn chaos_changes_no_ledger_repeats_no_call_and_keeps_every_line() {
    let script = r#"a/*/review/1) sleep 0.03; raise blocker First '"repro": "test -e mended"';; b/*/review/2) raise major Second;;
        b/*/review/1) echo prose; exit;; alpha/execute/draft/*) sleep 0.05; echo x > new;; alpha/execute/revise/*) touch mended;;"#;
    let begin = || {
        let world = World::new(&["a, mode: pair-code", "b"], script);
        world.write("HUMAN-GATE", "");
        world.detach("--flow plan,execute --rounds 5 --verify true");
        world.edit(
            &world.path("FOCUS.md"),
            "human_gate:",
            "grace: 1h\nhuman_gate:",
        );
        world.ok(&["resume"]);
        world
    };
    let result = |world: &World| {
        world.wait_state("done");
        let mut calls = world.calls("");
        calls.sort();
        let files: BTreeMap<_, _> = ["plan/consensus.md", "execute/consensus.md"]
            .map(|file| (file, world.file(file)))
            .into();
        let names: Vec<_> = tree(&world.project.join(world.path("")))
            .into_keys()
            .map(|path| path.file_name().unwrap().to_owned())
            .filter(|name| !name.to_string_lossy().starts_with(['.', '0']))
            .collect();
        (
            world.status()["findings"].clone(),
            world.status()["stages"].clone(),
            calls,
            files,
            names,
        )
    };
    let calm = result(&begin());
    let mut kills: u32 =
        std::env::var("PAIRCODE_CHAOS_KILLS").map_or(25, |kills| kills.parse().unwrap());
    let mut seed = 7u64;
    while kills > 0 {
        let world = begin();
        while kills > 0 && world.status()["state"] != "done" {
            let daemon = world.daemon().unwrap();
            seed = seed
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            std::thread::sleep(Duration::from_micros((seed >> 33) % 150_000));
            signal(daemon, Signal::SIGKILL);
            world.wait("the daemon to die", || !alive(daemon));
            world.ok(&["daemon", "start"]);
            kills -= 1;
        }
        assert_eq!(result(&world), calm, "{}", world.journey());
        journey_is_whole(&world);
    }
}

#[test]
fn a_supervisor_goes_when_its_call_is_over() {
    let world = mid_round();
    world.wait("only the one with a call", || {
        world.supervisors().len() == 1
    });
    world.kill_daemon();
    world.release("go");
    world.wait("no supervisor", || world.supervisors().is_empty());
    world.ok(&["resume"]);
    ends_well(&world);
    no_call_twice(&world);
}

#[test]
fn a_stop_ends_the_calls_although_the_disk_is_full() {
    let world =
        World::empty().with_agents(&["a"], "a/*/review/1) echo $$ > $NOTES/pid; hold never;;");
    let steps = r#"p drive topic --flow plan --detach
        until_ '[ -s $NOTES/pid ]'
        cat /dev/zero > $filler || :
        p steer "$(seq 3000)" || :
        until_ 'p status | grep -q "paused: cannot write"'
        p stop &
        until_ '! kill -0 $(cat $NOTES/pid) 2>/dev/null'
        rm $filler
        until_ 'p status | grep -q stopped'
        wait"#;
    on_a_small_disk(&world, "project", steps);
}
