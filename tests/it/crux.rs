//! Disputes, and what the human does with them.

use rstest::rstest;

use crate::kit::*;

const DECISION: &str = "converged/topic/F1__use-a-queue.md";

/// A finished job with one dispute, on which alpha and the peer say these things.
fn disputed(alpha: &str, peer: &str) -> World {
    let script = format!(
        r#"a/*/review/1) first x && raise blocker 'Use a queue' '"where": "README.md:1"';; a/*/review/*) review upheld '';; */revise/*) answer rejected;;
        */crux/*) o={peer}; [ $PAIRCODE_AGENT = a ] || o={alpha}; ! grep -q 'Latency matters' "$prompt" || o=converged
            reply "$PAIRCODE_AGENT holds firm." "{{\"crux\": \"$o\", \"synthesis\": \"Queue the writes.\", \"open_questions\": [\"How many?\"]}}";;"#
    );
    let world = World::new(&["a"], &script);
    has(
        &world.drive("--flow execute --rounds 5").exits(3).out,
        "Decide F1",
    );
    world
}

#[test]
fn a_dispute_goes_through_clarify_accept_and_continue_to_changed_code() {
    let world = disputed("converged", "needs_input");
    for part in [
        "outcome: needs_input",
        "alpha holds firm.",
        "a holds firm.",
        "Cited files: README.md",
        "# Synthesis\n\nQueue the writes.",
        "# Open questions\n\n- How many?",
    ] {
        has(&world.ok(&["crux", "show", "F1"]), part);
    }
    has(
        &world.ok(&["crux", "clarify", "F1", "Latency matters."]),
        "[converged; pending]",
    );
    has(
        &world.file("cruxes/F1.md"),
        "# Previously clarified (round 1)\n\nLatency matters.",
    );
    has(
        &world.ok(&["crux", "accept", "f1"]),
        "as both sides proposed",
    );
    has(&world.git("diff --cached"), "+Queue the writes.");
    has(
        &world.ok(&["report"]),
        "`paircode revise 1 \"Carry out my decisions\"`",
    );

    world.script(
        r#"alpha/*/draft/*) ! grep -q 'They bind' "$prompt" || echo queue > decided;;
        a/*/review/1) raise blocker 'Use a queue' '"repeats": "F1"';;"#,
    );
    world.ok(&["drive", "--continue"]);
    assert_eq!(world.read("decided"), "queue\n");
    has(&world.journey(), "repeated F1");
}

#[rstest]
#[case(
    "converged",
    "converged",
    "converged",
    "accept",
    "bilateral_convergence"
)]
#[case(
    "converged",
    "partial_overlap",
    "partial_overlap",
    "accept",
    "bilateral_convergence"
)]
#[case(
    "needs_input",
    "converged",
    "needs_input",
    "accept",
    "user_attested_with_network_context"
)]
#[case(
    "converged",
    "irreconcilable",
    "irreconcilable",
    "reject",
    "user_attested_with_network_context"
)]
#[case(
    "converged",
    "nonsense",
    "needs_input",
    "accept",
    "user_attested_with_network_context"
)]
#[case(
    "already_aligned",
    "already_aligned",
    "already_aligned",
    "attest",
    "user_attested_no_dialog"
)]
fn each_outcome_has_its_attestation(
    #[case] alpha: &str,
    #[case] peer: &str,
    #[case] outcome: &str,
    #[case] verb: &str,
    #[case] attestation: &str,
) {
    let world = disputed(alpha, peer);
    has(
        &world
            .run(&[
                "crux",
                if verb == "attest" { "accept" } else { "attest" },
                "F1",
            ])
            .exits(1)
            .err,
        "already_aligned",
    );
    world.ok(&["crux", verb, "F1"]);
    has(
        &world.ok(&["crux", "list"]),
        &format!("[{outcome}; {verb}ed, {attestation}]"),
    );
    has(&world.file("cruxes/F1.md"), attestation);
    assert_eq!(
        (
            world.exists(DECISION),
            &world.status()["findings"]["disputed"]
        ),
        (verb == "accept", &0.into())
    );
}

#[rstest]
#[case::reworded(
    "sed -i 's/Queue the writes/Queue it all/'",
    "user_attested_with_network_context",
    "Queue it all."
)]
#[case::responded(
    "sed -i '$a And log them.'",
    "user_attested_with_network_context",
    "And log them."
)]
#[case::only_saved_on_windows("sed -i 's/$/\\r/'", "bilateral_convergence", "Queue the writes.")]
fn an_edited_body_is_the_users_own_decision(
    #[case] edit: &str,
    #[case] attestation: &str,
    #[case] text: &str,
) {
    let world = disputed("converged", "converged");
    world.sh(&format!(
        "{edit} {0}; sed -i 's/^status: pending/status: Accepted/' {0}",
        world.path("cruxes/F1.md")
    ));
    world.ok(&["crux", "sync"]);
    has(&world.read(DECISION), attestation);
    has(&world.read(DECISION), text);
}

#[test]
fn changed_citations_need_an_override_and_sync_overwrites_no_edit() {
    let world = disputed("converged", "converged");
    world.write("README.md", "changed\n");
    has(
        &world.run(&["crux", "accept", "F1"]).exits(1).err,
        "have changed since (README.md)",
    );
    has(
        &world
            .run(&["crux", "accept", "F1", "--force", "--dir", "../out"])
            .exits(1)
            .err,
        "inside the project",
    );
    world.ok(&["crux", "accept", "F1", "--force", "--dir", "docs/adr"]);
    let file = "docs/adr/topic/F1__use-a-queue.md";
    let written = world.read(file);
    world.write(file, "mine");
    has(&world.run(&["crux", "sync"]).exits(1).err, "conflict");
    assert_eq!(world.read(file), "mine");
    world.sh("rm -r docs");
    world.ok(&["crux", "sync"]);
    assert_eq!(world.read(file), written);
}

#[test]
fn of_many_commands_at_once_exactly_one_decides() {
    let world = disputed("converged", "converged");
    let world = &world;
    let codes: Vec<_> = std::thread::scope(|scope| {
        let runs = ["accept", "reject"]
            .repeat(4)
            .into_iter()
            .map(|verb| scope.spawn(move || world.run(&["crux", verb, "F1"]).code));
        runs.collect::<Vec<_>>()
            .into_iter()
            .map(|run| run.join().unwrap())
            .collect()
    });
    assert_eq!(
        (
            codes.iter().filter(|code| **code == 0).count(),
            world.events("crux_decided").len()
        ),
        (1, 1)
    );
    assert_eq!(world.file("cruxes/F1.md").matches("status: ").count(), 1);
    assert_eq!(
        world.exists(DECISION),
        world.file("cruxes/F1.md").contains("status: accepted")
    );
}
