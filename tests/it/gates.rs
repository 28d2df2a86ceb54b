//! Gates, steering, and FOCUS.md in mid-job.

use rstest::rstest;

use crate::kit::*;

/// A job whose alpha is held in its draft.
fn held(flags: &str) -> World {
    let world = World::new(&["a"], "alpha/*/draft/*) hold go;;");
    world.detach(flags);
    world.wait_call("alpha/");
    world.wait_told("a drafted");
    world
}

#[rstest]
#[case::touch("touch $gate; echo 'Use tokio.' >> $gate")]
#[case::save_and_rename("echo 'Use tokio.' > $gate.tmp; mv $gate.tmp $gate")]
#[case::moved_in("echo 'Use tokio.' > ../note; mv ../note $gate")]
#[case::utf16_with_crlf("printf 'Use tokio.\\r\\n' | iconv -t UTF-16 > $gate")]
fn a_gate_pauses_steers_and_resumes(
    #[case] make: &str,
    #[values(
        "",
        ".paircode/",
        ".paircode/focus-01-topic/",
        ".paircode/focus-01-topic/plan/"
    )]
    place: &str,
) {
    let world = held("--flow plan");
    let gate = format!("{place}HUMAN-GATE-x.md");
    world.sh(&format!("gate={gate}; {make}"));
    world.wait_told(&format!("paused by the gate {gate}: Use tokio."));
    world.release("go");
    world.wait_told("the drafts are in");
    // The daemon answers this only after another turn of the job's loop.
    world.ok(&["steer", "And rustls."]);
    assert_eq!(
        (&world.status()["state"], &world.status()["calls"]),
        (&"paused".into(), &2.into())
    );
    world.sh(&format!("rm {gate}"));
    world.wait_state("done");
    has(&world.prompt("a/plan/review"), "Use tokio.\n\nAnd rustls.");
    has(&world.prompt("alpha/plan/final"), "Use tokio.");
}

#[test]
fn only_the_text_as_last_saved_steers() {
    let world = held("--flow plan");
    world.ok(&["pause", "First thought."]);
    assert_eq!(world.status()["state"], "paused");
    world.write(&world.path("HUMAN-GATE.md"), "Second thought.");
    world.ok(&["resume"]);
    world.release("go");
    world.wait_state("done");
    has(&world.prompt("a/plan/review"), "Second thought.");
    lacks(&world.prompt("a/plan/review"), "First thought.");
}

#[rstest]
#[case("auto", &[])]
#[case("manual_between_stages", &["after-plan"])]
#[case("manual_every_2_rounds", &["plan-round-02"])]
#[case("manual_always", &["plan-round-00", "plan-round-01", "plan-round-02", "after-plan", "ask-round-00", "ask-round-01"])]
fn each_gate_mode_pauses_where_it_says(#[case] mode: &str, #[case] gates: &[&str]) {
    let world = World::new(
        &["a"],
        "alpha/plan/draft/*) hold go;; a/plan/review/1) raise major Hm;;",
    );
    world.detach("--flow plan,ask");
    world.edit(
        &world.path("FOCUS.md"),
        "mode: auto",
        &format!("mode: {mode}"),
    );
    world.release("go");
    for gate in gates {
        world.wait_told(&format!(
            "paused by the gate {}",
            world.path(&format!("HUMAN-GATE-{gate}.md"))
        ));
        std::fs::remove_file(
            world
                .project
                .join(world.path(&format!("HUMAN-GATE-{gate}.md"))),
        )
        .unwrap();
    }
    world.wait_state("done");
    assert_eq!(world.events("gate_asked").len(), gates.len());
    lacks(&world.prompt("alpha/ask/final"), "paused because");
}

#[test]
fn focus_md_is_read_again_and_beats_the_flags() {
    let world = held("--flow plan --rounds 2");
    let file = world.path("FOCUS.md");
    world.edit(&file, "flow: [plan]", "flow: [plan, ask]");
    world.edit(
        &file,
        "max_rounds: 2\n  convergence: 1_",
        "max_rounds: 9\n  convergence: 2_",
    );
    world.edit(&file, "## Notes\n", "## Notes\n\nNo new dependencies.\n");
    world.release("go");
    world.wait_state("done");
    assert_eq!(
        (world.outcomes().len(), world.calls("a/plan/review").len()),
        (2, 2)
    );
    has(&world.prompt("a/ask/review"), "No new dependencies.");
}

#[rstest]
#[case(
    ".paircode/focus-01-topic/FOCUS.md",
    "max_rounds:",
    "max_rouns:",
    "did you mean \"max_rounds\"?"
)]
#[case(
    ".paircode/peers.yaml",
    "id: a}",
    "id: a, mode: fullfrok}",
    "peers.yaml:3: unknown mode"
)]
fn a_file_broken_in_mid_job_pauses_it_until_it_is_mended(
    #[case] file: &str,
    #[case] good: &str,
    #[case] bad: &str,
    #[case] told: &str,
) {
    let world = held("--flow plan");
    world.edit(file, good, bad);
    world.release("go");
    world.wait_told("the drafts are in");
    has(world.status()["detail"].as_str().unwrap(), told);
    assert_eq!(
        (&world.status()["state"], &world.status()["calls"]),
        (&"paused".into(), &2.into())
    );
    world.edit(file, bad, good);
    world.wait_state("done");
}

#[test]
fn a_gate_in_one_focus_leaves_the_other_running() {
    let world = held("--flow plan");
    world.ok(&["pause", "--focus", "1"]);
    world.release("go");
    world.drive("--flow ask").exits(0);
    assert_eq!(world.focuses()[0]["state"], "paused");
}
