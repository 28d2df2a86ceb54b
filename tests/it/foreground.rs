//! `--foreground`.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::kit::*;

#[test]
fn sigterm_stops_the_job_and_no_finished_call_is_made_again() {
    let world = World::new(&["a"], "a/*/review/*) hold go;;");
    let mut drive = world.paircode(&["drive", "topic", "--flow", "execute", "--foreground"]);
    let mut drive = drive.stdout(Stdio::null()).spawn().unwrap();
    world.wait_call("a/execute/review");
    has(
        world.status()["detail"].as_str().unwrap(),
        "in the foreground",
    );
    has(
        &world.run(&["stop"]).exits(1).err,
        "another paircode process is running",
    );
    has(
        &world.drive("--flow execute").exits(1).err,
        "is at work in this checkout",
    );
    world.ok(&["daemon", "stop"]);

    signal(drive.id() as i32, Signal::SIGTERM);
    assert_eq!(drive.wait().unwrap().code(), Some(3));
    assert_eq!(
        (world.states(), world.processes()),
        (vec!["stopped".into()], vec![])
    );
    world.release("go");
    world.typed("drive --continue --foreground").exits(0);
    assert_eq!(
        (world.calls("alpha/execute/draft").len(), world.daemon()),
        (1, None)
    );
    assert_eq!(world.sh("ls ../state/jobs"), "");
}

#[test]
fn a_job_that_would_wait_for_the_human_ends_with_its_process_and_tells() {
    let world = World::new(&["a"], "alpha/*) quota 7200;;");
    world.users_config("notify: sleep 0.3; cat >> $NOTES/told\n");
    has(&world.drive("--foreground").exits(3).out, "out of quota");
    assert_eq!(world.states(), ["stopped"]);
    has(&world.note("told"), "\"ended\"");
}

#[test]
fn after_a_kill_the_next_process_adopts_the_call_in_flight() {
    let world = World::new(&["a"], "a/*/review/*) hold go;;");
    let mut drive = world.paircode(&["drive", "topic", "--flow", "plan", "--foreground"]);
    let mut drive = drive.stdout(Stdio::null()).spawn().unwrap();
    world.wait_call("a/plan/review");
    drive.kill().unwrap();
    drive.wait().unwrap();
    world.release("go");
    world.typed("drive --continue --foreground").exits(0);
    assert_eq!(world.calls("a/plan/review").len(), 1);
}
