//! Quotas, budgets, deadlines, and agents that run away.

use chrono::{DateTime, Utc};
use rstest::rstest;

use crate::kit::*;

fn time(value: &serde_json::Value) -> DateTime<Utc> {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_peer_that_is_out_sits_out_and_rejoins() {
    let script = r#"b/*/draft/*) quota 2;; a/*/review/2) hold go;;"#;
    let world = World::new(&["a", "b"], script);
    world.detach("--flow plan --thorough");
    world.wait_told("b rejoins");
    world.release("go");
    world.wait_state("done");
    has(&world.journey(), "b is out of quota");
    has(&world.file("plan/consensus.md"), "2 of 2 peers");
    let back = world
        .events("call_started")
        .into_iter()
        .filter(|event| event["order"]["agent"] == "b")
        .nth(1)
        .unwrap();
    let out = world
        .events("call_ended")
        .into_iter()
        .find(|event| event["result"]["failed"].is_object())
        .unwrap();
    assert!(time(&back["at"]) >= time(&out["result"]["failed"]["resets_at"]));
}

#[rstest]
fn the_job_waits_for_alpha_or_its_last_peer_and_all_jobs_know(#[values("alpha", "a")] who: &str) {
    let world = World::new(&["a"], &format!("{who}/*) first x && quota 7200;;"));
    world.detach("--flow plan --autopilot");
    world.wait_state("waiting");
    has(&world.journey(), "waiting until ");
    assert!((time(&world.status()["waiting_until"]) - Utc::now()).num_minutes() > 100);
    world.kill_daemon();
    world.ok(&["resume"]);
    world.detach("--flow ask --autopilot");
    world.wait("both", || {
        world
            .focuses()
            .iter()
            .all(|focus| focus["state"] == "waiting")
    });
    assert_eq!(world.calls(&format!("{who}/")).len(), 1);
    world.ok(&["resume", "--now"]);
    world.wait_state("done");
}

#[test]
fn without_autopilot_a_long_quota_hands_over_to_the_human() {
    let world = World::new(&["a"], "alpha/*) first x && quota 7200;;");
    has(
        &world.drive("--flow ask").exits(3).out,
        "waiting for `paircode resume`: alpha is out of quota",
    );
    world.ok(&["resume"]);
    world.wait_state("done");
}

#[rstest]
#[case::quota("quota 1")]
#[case::timeout("exec sleep 600")]
fn a_writing_call_that_is_cut_short_keeps_its_edits(#[case] cut: &str) {
    let world = World::new(
        &["a"],
        &format!("alpha/*/draft/*) echo half >> work; first x && {cut};;"),
    );
    world.roster(", idle_timeout: 2", &["a"]);
    world.drive("--flow execute").exits(0);
    assert_eq!(world.read("work"), "half\nhalf\n");
    has(&world.prompt("alpha/execute/draft"), "was cut short");
}

#[test]
fn a_fallback_alpha_takes_over() {
    let world = World::new(
        &["a"],
        r#"alpha/*) [ "$PAIRCODE_MODEL" = spare ] || quota 7200;;"#,
    );
    world.roster(
        &format!(", fallback: {{{}, model: spare}}", world.agent_yaml()),
        &["a"],
    );
    world.drive("--flow plan").exits(0);
    has(&world.file("plan/alpha-v1.md"), "model: spare");
}

#[test]
fn parallel_jobs_cannot_overshoot_a_request_budget() {
    let world = World::new(&["tight, daily_budget_requests: 3", "b"], "");
    world.write("HUMAN-GATE", "");
    (0..6).for_each(|_| drop(world.detach("--flow ask")));
    world.sh("rm HUMAN-GATE");
    world.wait("all", || {
        world.focuses().iter().all(|focus| focus["state"] == "done")
    });
    world.ok(&["daemon", "stop"]);
    has(
        &world.drive("--flow ask").exits(0).out,
        "its daily budget of 3 requests is used up",
    );
    assert_eq!(world.calls("tight").len(), 3);
}

#[test]
fn dollars_are_counted_against_the_day_and_the_job() {
    let world = World::new(
        &["dear, daily_budget_usd: \"$2\"", "b"],
        "*) echo 'cost-usd: 1' >&2;;",
    );
    has(
        &world.drive("--budget 9").exits(3).out,
        "its budget was spent",
    );
    assert_eq!(
        (world.calls("dear").len(), &world.status()["state"]),
        (2, &"stopped".into())
    );
    assert!(world.status()["cost_usd"].as_f64().unwrap() <= 10.0);
    world.ok(&["drive", "--continue", "--budget", "100"]);
    assert_eq!(world.outcomes().len(), 4);
}

#[test]
fn a_deadline_cuts_the_rounds_and_the_finals_are_written() {
    let world = World::new(
        &["a"],
        "a/*/review/1) raise major Hm;; */revise/*) hold never;;",
    );
    world
        .drive("--flow plan,ask --autopilot --until 14s")
        .exits(3);
    has(&world.journey(), "finishing early");
    has(&world.file("plan/consensus.md"), "round_limit");
    has(&world.file("plan/alpha-FINAL.md"), "All done.");
    assert_eq!(world.outcomes(), ["round_limit", "null"]);
}

#[test]
fn calls_in_flight_are_limited() {
    let script = r#"*) mkdir "$NOTES/one" || touch "$NOTES/two"; sleep 0.05; rmdir "$NOTES/one";;"#;
    for limit in ["max_calls", "max_calls_per_vendor"] {
        let world = World::new(&["a", "b", "c"], script);
        world.users_config(&format!("{limit}: 1\n"));
        world.drive("--flow ask").exits(0);
        assert!(!world.dir.join("notes/two").exists());
    }
}

#[rstest]
#[case::floods_stdout("yes | head -c 1000000000; exit", false)]
#[case::floods_one_line("head -c 1000000000 /dev/zero; exit", false)]
#[case::floods_stderr("yes | head -c 1000000000 >&2; exit", false)]
#[case::leaves_a_child_on_its_pipes("sleep 600 &", true)]
#[case::leaves_a_detached_grandchild("(setsid sh -c 'sleep 600 &' &); sleep 0.1; :", true)]
#[case::ignores_sigterm("trap '' TERM; sleep 600 & wait", false)]
fn a_runaway_agent_holds_up_nothing_and_leaves_nothing(#[case] act: &str, #[case] counts: bool) {
    let world = World::new(
        &["wild, idle_timeout: 2", "b"],
        &format!("wild/*/review/*|wild/*/final/*) {act}\n;;"),
    );
    world.drive("--flow ask").exits(0);
    assert_eq!(
        world.file("ask/consensus.md").contains("2 of 2 peers"),
        counts
    );
    world.wait("its processes to end", || world.processes().is_empty());
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", world.daemon().unwrap())).unwrap();
    let peak: u64 = status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    // A tenth of the flood. A debug build's own code takes nearly half of that.
    assert!(peak < 100_000, "the daemon took {peak} kB");
}

#[test]
fn an_agent_that_never_reads_stdin_is_heard_and_one_that_hangs_is_ended() {
    let world = World::new(&["a"], "");
    world.program(
        "deaf",
        "echo 'I looked. {\"findings\": [], \"verdict\": \"agree\"}'",
    );
    world.program("chatty", "while :; do echo still-here >&2; sleep 0.1; done");
    world.write(".paircode/peers.yaml", format!("alpha: {{{}}}\npeers: [{{id: deaf, cli: command, command: deaf}}, {{id: chatty, cli: command, command: chatty}}]", world.agent_yaml()));
    world.write("big", "words ".repeat(60_000));
    world.ok(&["trust"]);
    has(
        &world
            .drive("--flow ask --context big --timeout 3")
            .exits(0)
            .out,
        "chatty was ended: timed out after 3s",
    );
}

#[test]
fn the_machine_is_kept_awake_only_while_a_job_runs() {
    let world = World::new(&["a"], "a/*/review/*) hold go;;");
    world.program(
        "systemd-inhibit",
        "echo on >> \"$NOTES/awake\"; shift 3; \"$@\"; echo off >> \"$NOTES/awake\"",
    );
    world.detach("--flow ask");
    world.wait("the inhibitor", || world.note("awake") == "on\n");
    world.release("go");
    world.wait("its end", || world.note("awake") == "on\noff\n");
}
