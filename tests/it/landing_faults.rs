//! `land` when it is killed, or when there are two.

use std::os::unix::process::CommandExt;

use rstest::rstest;

use crate::kit::*;

/// Runs `land`, and kills its process group as it starts the git command that `when` picks. Says
/// whether it came to its end unharmed.
fn land_until(world: &World, when: &str) -> bool {
    world.program(
        "git",
        &format!(
            "[ -n \"$LAND\" ] && echo >> \"$NOTES/gits-$LAND\" && n=$(wc -l < \"$NOTES/gits-$LAND\") && \
             {when} && kill -9 -\"$LAND\"\nPATH=${{PATH#*:}} exec git \"$@\""
        ),
    );
    let mut land = world.command("sh", &["-c", "LAND=$$ exec \"$0\" land", BINARY]);
    let ran = finish(land.process_group(0));
    assert!(ran.code <= 0, "{}", ran.err);
    // What moves the branch goes on, and holds the lock until it is through.
    world.sh("flock .git/paircode-land.lock true");
    ran.code == 0
}

fn with_a_job(flags: &str) -> World {
    let world = World::orchard("alpha/execute/*) echo more >> README.md;;");
    world
        .typed(&format!("drive pear --flow execute --verify true {flags}"))
        .exits(0);
    world.write("mine", "private\n");
    world
}

#[track_caller]
fn assert_landed(world: &World) {
    assert_eq!(world.subjects(), ["Add pear", "work"]);
    assert_eq!(world.git("status --short -- . ':!.paircode'"), "?? mine\n");
    assert_eq!(world.read("README.md"), "hello\nmore\n");
}

#[rstest]
fn killed_at_any_step_it_has_landed_wholly_or_not_at_all(#[values("--worktree", "")] flags: &str) {
    let world = with_a_job(flags);
    let before = world.checkout();
    let mut step = 0;
    while world.checkout() == before {
        step += 1;
        assert!(!land_until(&world, &format!("[ $n -ge {step} ]")));
    }
    assert!(step > 20, "only {step} steps were tried");
    for step in 1.. {
        assert_landed(&world);
        if land_until(&world, &format!("[ $n -ge {step} ]")) {
            break;
        }
    }
    assert_landed(&world);
    assert_eq!((world.worktrees(), world.events("landed").len()), (0, 1));
}

#[test]
fn killed_between_the_files_and_the_branch_it_still_lands() {
    let world = with_a_job("--worktree");
    assert!(!land_until(&world, "[ \"$1\" = update-ref ]"));
    assert_landed(&world);
    world.ok(&["land"]);
    assert_landed(&world);
}

#[test]
fn a_commit_of_the_users_during_the_tests_is_not_overwritten() {
    let world = with_a_job("--worktree");
    world.program(
        "slow",
        r#"touch "$NOTES/began"; until [ -e "$NOTES/go" ] || [ ! -d "$NOTES" ]; do sleep 0.02; done"#,
    );
    std::thread::scope(|scope| {
        let landing = scope.spawn(|| world.run(&["land", "--verify", "slow"]));
        world.wait("the tests", || world.dir.join("notes/began").exists());
        world.git("commit -q --allow-empty -m meanwhile");
        world.release("go");
        has(&landing.join().unwrap().exits(1).err, "HEAD has moved");
    });
    world.ok(&["land"]);
    assert_eq!(world.subjects(), ["Add pear", "meanwhile", "work"]);
}

#[test]
fn several_at_once_take_turns() {
    let world = World::orchard("");
    world.grow("apple --verify true");
    world.grow("pear --verify true");
    std::thread::scope(|scope| {
        for focus in ["apple", "pear", "apple", "pear"] {
            scope.spawn(|| world.ok(&["land", "--focus", focus]));
        }
    });
    let mut subjects = world.subjects();
    subjects.sort();
    assert_eq!(subjects, ["Add apple", "Add pear", "work"]);
    assert_eq!(world.git("status --short -- . ':!.paircode'"), "");
}

#[test]
fn with_even_that_step_killed_a_second_run_finishes() {
    let world = with_a_job("--worktree");
    world.program(
        "git",
        "[ \"$1\" = update-ref ] && mkdir $NOTES/once && kill -9 0\nPATH=${PATH#*:} exec git \"$@\"",
    );
    has(&world.run(&["land"]).exits(1).err, "run it again to finish");
    world.ok(&["land"]);
    assert_landed(&world);
}
