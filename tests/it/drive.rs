//! The main job, from the command to its files.

use nix::sys::signal::Signal;

use crate::kit::terminal::Terminal;
use crate::kit::*;

/// Four stages, a finding in each, and every file that the contract names.
#[test]
fn a_topic_runs_from_research_to_ask() {
    let world = World::new(
        &["a", "b"],
        "a/*/review/1) raise blocker 'Retries a POST';; alpha/execute/draft/*) echo new > new.txt;;
        alpha/execute/revise/*) echo mended > new.txt;;",
    );
    let ran = world.drive("").exits(0);
    has(&ran.out, "peer a: command, opinion-only");
    has(
        &ran.out,
        "usually 20 calls, and 3 more for each round of findings; at most 78",
    );
    let status = world.status();
    assert_eq!(
        (
            &status["state"],
            &status["calls"],
            &status["findings"]["resolved"]
        ),
        (&"done".into(), &36.into(), &4.into())
    );
    assert_eq!(
        (&status["stages"][0]["rounds"], &status["cost_usd"]),
        (&3.into(), &serde_json::Value::Null)
    );
    assert_eq!(world.outcomes(), ["agreed"; 4]);
    for file in [
        "alpha-v1.md",
        "a-v1.md",
        "alpha-v2.md",
        "reviews/round-01-a-critiques-alpha.md",
        "b-FINAL.md",
        "alpha-FINAL.md",
    ] {
        let text = world.file(&format!("plan/{file}"));
        assert!(
            text.starts_with("<!--\npeer_id: ") && text.contains("\nok: true\n"),
            "{text}"
        );
    }
    has(
        &world.file("plan/alpha-FINAL.md"),
        "VERSION-1 of plan\n\n---\n\n## Verdict",
    );
    has(&world.file("plan/consensus.md"), "2 of 2 peers");
    has(&world.journey(), "1 blocker (F2 Retries a POST)");
    has(&world.prompt("b/execute/review"), "+++ b/new.txt");
    has(&world.prompt("alpha/plan/draft"), "VERSION-1 of research");
    let summary = ran.out.rsplit("\n\n").next().unwrap();
    assert!(
        summary.starts_with("Every stage agreed") && summary.split_whitespace().count() < 200,
        "{summary}"
    );
    assert!(world.ok(&["log"]).contains("totals for a: calls 12"));
}

/// A peer's draft exists, and alpha looks for it in vain; and the other way round.
#[test]
fn no_agent_finds_anothers_draft_while_it_writes_its_own() {
    let snoop = r#"hold go; grep -Rs DRAFT-by "$PAIRCODE_FOCUS/../.." . "$prompt" > "$NOTES/found-$PAIRCODE_AGENT""#;
    for (slow, fast) in [("alpha", "a"), ("a", "alpha")] {
        let world = World::new(&["a"], &format!("{slow}/*/draft/*) {snoop};;"));
        world.detach("--flow plan");
        world.wait_told(&format!("{fast} drafted"));
        world.release("go");
        world.wait_state("done");
        assert_eq!(world.note(&format!("found-{slow}")), "");
        has(&world.prompt("a/plan/review/1"), "DRAFT-by-a-");
        has(&world.prompt("a/plan/review/1"), "DRAFT-by-alpha-");
    }
}

#[test]
fn alphas_first_revision_reads_every_draft_and_no_name() {
    let world = World::new(
        &["zed", "b"],
        "zed/*/draft/*) echo Mine.; exit;; zed/*/review/1) reply Seen. '{\"findings\": [\"It breaks\"], \"draft\": \"Mine again.\"}';;",
    );
    world.drive("--flow plan").exits(0);
    let prompt = world.prompt("alpha/plan/revise");
    ["Mine.", "DRAFT-by-b-", "F1 [major] It breaks"]
        .iter()
        .for_each(|part| has(&prompt, part));
    lacks(&prompt, "zed");
    has(&world.file("plan/zed-v2.md"), "Mine again.");
}

#[test]
fn thorough_looks_through_three_lenses() {
    let world = World::new(&["a"], "");
    world.drive("--flow ask --thorough").exits(0);
    for (round, lens) in [
        (1, "is correctness"),
        (2, "is failure"),
        (3, "own requirements"),
    ] {
        has(&world.prompt(&format!("a/ask/review/{round}")), lens);
    }
    assert_eq!(
        world.calls("alpha"),
        ["alpha/ask/draft/0", "alpha/ask/final/3"]
    );
}

#[test]
fn a_bare_prompt_lets_alpha_pick_the_flow() {
    let world = World::new(
        &["a"],
        r#"*/route/*) reply 'A question.' '{"flow": ["Ask"]}';;"#,
    );
    world.ok(&["which queue?"]);
    assert_eq!(
        (&world.status()["topic"], world.outcomes().len()),
        (&"which queue?".into(), 1)
    );
    has(&world.ok(&[]), "ask (agreed)");
}

#[test]
fn blocked_ends_the_flow_and_continue_takes_it_up() {
    let world = World::new(
        &["a"],
        r#"a/plan/review/1) first x && raise major Hm;; */revise/*) reply '' '{"outcome": "blocked", "summary": "Need the password."}';;"#,
    );
    has(
        &world.drive("--flow plan,ask").exits(3).out,
        "Need the password.",
    );
    assert_eq!(world.outcomes(), ["blocked"]);
    world.ok(&["drive", "--continue", "It is in the vault."]);
    assert_eq!(world.outcomes(), ["blocked", "agreed", "agreed"]);
    has(&world.prompt("alpha/plan/draft"), "It is in the vault.");
}

#[test]
fn continue_redoes_no_finished_stage() {
    let world = World::new(&["a"], "");
    world.drive("--flow research").exits(0);
    let before = tree(&world.project.join(world.path("research")));
    world.ok(&["drive", "--continue", "--flow", "research,plan"]);
    world.ok(&["--continue", "now", "build", "it"]);
    assert_eq!(
        (
            world.calls("alpha/research/draft").len(),
            world.outcomes().len(),
            world.focuses().len()
        ),
        (1, 4, 1)
    );
    assert_eq!(tree(&world.project.join(world.path("research"))), before);
    has(
        &world.run(&["drive", "--continue"]).exits(1).err,
        "is finished; say what more to do",
    );
    world.ok(&["drive", "--continue", "one more thing"]);
    has(&world.file("execute-2/consensus.md"), "agreed");
}

/// Each call waits for another to have begun, so the job ends only if they run side by side.
#[test]
fn peers_and_projects_run_side_by_side() {
    let one = World::new(
        &["a", "b"],
        r#"a/*/review/*) touch "$NOTES/a"; hold b; hold other;; b/*/review/*) touch "$NOTES/b"; hold a;;"#,
    );
    let mut two = World::repo();
    two.set("PAIRCODE_HOME", &one.env["PAIRCODE_HOME"]);
    let two = two.with_agents(&["a"], "");
    one.detach("--flow ask");
    two.drive("--flow ask").exits(0);
    one.release("other");
    one.wait_state("done");
    assert_eq!(
        one.run(&["status", "--json", "--all"]).json()["focuses"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_project_replaces_a_prompt() {
    let world = World::new(&["a"], "");
    world.write(
        ".paircode/prompts/review.md",
        "/Be brutal.\n{{ topic }}{{ work }}",
    );
    world.drive("--flow ask").exits(0);
    assert!(
        world
            .prompt("a/ask/review")
            .starts_with("# Task\n\n/Be brutal.")
    );
    world.write(".paircode/prompts/review.md", "\n{% if %}");
    has(
        &world.drive("").exits(1).err,
        ".paircode/prompts/review.md:2: ",
    );
}

#[test]
fn stop_ends_the_calls_and_resume_goes_on() {
    let world = World::new(&["a"], "a/*/review/*) first x && hold never;;");
    world.detach("--flow ask");
    world.wait_call("a/ask/review");
    world.ok(&["stop"]);
    assert_eq!(world.status()["state"], "stopped");
    world.wait("its processes to end", || world.processes().is_empty());
    world.ok(&["resume"]);
    has(&world.ok(&["log", "-f"]), "done: every stage agreed");
    assert_eq!(world.calls("alpha/ask/draft").len(), 1);
}

#[test]
fn a_terminal_shows_progress_and_closing_it_stops_nothing() {
    let world = World::new(&["a"], "a/*/review/*) hold go;;");
    let terminal = Terminal::open(&world);
    terminal.keys(&["paircode drive one --flow ask", "Enter"]);
    terminal.wait("a · ask r1 review ·");
    terminal.keys(&["C-c"]);
    terminal.wait("goes on without you");
    terminal.keys(&["clear; paircode drive two --flow ask", "Enter"]);
    terminal.wait("#02 ask · the drafts are in");
    drop(terminal);
    world.release("go");
    world.wait("both", || {
        world.focuses().iter().all(|focus| focus["state"] == "done")
    });
}

#[test]
fn there_is_one_daemon_and_it_stops_cleanly_on_a_signal() {
    let world = World::empty();
    let starts: Vec<_> = (0..4)
        .map(|_| {
            world
                .paircode(&["daemon", "start"])
                .stdout(std::process::Stdio::piped())
                .spawn()
                .unwrap()
        })
        .collect();
    let said: std::collections::BTreeSet<_> = starts
        .into_iter()
        .map(|start| start.wait_with_output().unwrap().stdout)
        .collect();
    assert_eq!(said.len(), 1);
    has(
        &world.run(&["daemon", "run"]).exits(1).err,
        "already running",
    );
    let pid = world.daemon().unwrap();
    signal(pid, Signal::SIGTERM);
    world.wait("it to end", || !alive(pid));
    assert!(!world.dir.join("state/daemon.sock").exists());
    has(&world.sh("cat ../state/logs/*"), "stopped");
}
