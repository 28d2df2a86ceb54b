//! What the Python paircode offered, and the folders that it wrote.

use crate::kit::*;

fn old_file(who: &str, ok: &str, body: &str) -> String {
    format!("<!-- peer_id: {who} -->\n<!-- cli: codex -->\n<!-- ok: {ok} -->\n\n{body}\n")
}

fn old_project() -> World {
    let world = World::new(
        &["a, notes: Second opinion, daily_budget: 5, model: ''", "b"],
        "",
    );
    world.write(
        ".paircode/JOURNEY.md",
        "# JOURNEY — shop\n\n## Notes\n\nMine.",
    );
    world.write(".paircode/sandbox/a/profile.md", "old\n");
    let focus = "# FOCUS — x\n\n**Opened:** 2026-01-01\n**Prompt:** add retries\n\n## Roster override\n\n```yaml\ninclude: []\nexclude: [b]\n```\n\n\
        ## Human gate\n\n```yaml\nmode: auto\nmax_rounds_per_stage: 20\nconvergence: 2_rounds_no_new_findings\n```\n\n## Notes\n\nflow: research → plan → ask\n";
    world.write(".paircode/focus-07-add-retries/FOCUS.md", focus);
    for (file, ok, body) in [
        ("research/alpha-v1", "True", "first"),
        ("research/alpha-FINAL", "True", "OLD-RESEARCH"),
        ("plan/alpha-v1", "True", "OLD-PLAN"),
        ("plan/alpha-v2", "False", "FAILED-CALL"),
    ] {
        world.write(
            &format!(".paircode/focus-07-add-retries/{file}.md"),
            old_file("alpha", ok, body),
        );
    }
    world
}

#[test]
fn an_old_folder_opens_whole_and_is_only_added_to() {
    let world = old_project();
    let before = tree(&world.project.join(".paircode"));
    assert_eq!(
        (&world.status()["topic"], world.outcomes()),
        (
            &"add retries".into(),
            vec!["sealed".to_owned(), "null".into()]
        )
    );
    world.ok(&["init"]);
    world.ok(&["drive", "--continue"]);
    assert_eq!(
        world.calls("a/"),
        ["plan", "ask"]
            .map(|stage| ["draft/0", "review/1", "review/2"]
                .map(|step| format!("a/{stage}/{step}")))
            .concat()
    );
    assert!(world.calls("b/").is_empty());
    let prompt = world.prompt("alpha/plan/draft");
    ["OLD-RESEARCH", "OLD-PLAN"]
        .iter()
        .for_each(|part| has(&prompt, part));
    lacks(&prompt, "FAILED-CALL");
    assert_eq!(world.detach("--flow ask"), "focus-08-topic");
    world.wait_state("done");
    let after = tree(&world.project.join(".paircode"));
    for (path, content) in before {
        assert!(
            if path.ends_with("JOURNEY.md") {
                after[&path].starts_with(&content)
            } else {
                after[&path] == content
            },
            "{}",
            path.display()
        );
    }
}

#[test]
fn an_old_question_is_carried_on_as_a_question() {
    let world = World::new(&["a"], "");
    world.write(
        ".paircode/focus-01-which/FOCUS.md",
        "**Prompt:** which?\n\n```yaml\nmode: auto\n```\n",
    );
    world.write(
        ".paircode/focus-01-which/ask/alpha-FINAL.md",
        old_file("alpha", "True", "This one."),
    );
    has(
        &world.ok(&["drive", "--continue", "And why?"]),
        "ask: taken over from old files, sealed.",
    );
    assert_eq!(
        world.calls("alpha"),
        ["alpha/ask/draft/0", "alpha/ask/final/1"]
    );
}

#[test]
fn seal_takes_the_highest_version_of_each_agent() {
    let world = World::new(&["a"], "");
    world.ok(&["focus", "my-slug", "--prompt", "why?"]);
    assert_eq!(world.status()["topic"], "why?");
    for (name, body) in [("a-v1", "only"), ("alpha-v2", "old"), ("alpha-v10", "new")] {
        world.write(&world.path(&format!("ask/{name}.md")), body);
    }
    assert_eq!(
        world.ok(&["seal", "ask"]),
        "a → a-FINAL.md\nalpha → alpha-FINAL.md\n"
    );
    assert_eq!(world.file("ask/alpha-FINAL.md"), "new");
    assert_eq!(world.outcomes(), ["sealed"]);
}

#[test]
fn the_old_flags_and_stage_by_stage_still_work() {
    let world = World::new(
        &["a"],
        "a/research/review/*) raise major \"Hm $PAIRCODE_ROUND\";; a/plan/review/*) hold never;;",
    );
    world
        .drive("--research-only --research-rounds 4 --alpha-cli command --alpha-model big --timeout 60")
        .exits(3);
    assert_eq!(world.calls("a/research/review").len(), 3);
    has(&world.file("research/alpha-v1.md"), "model: big");
    world.ok(&["stage", "plan", "--detach", "Keep it small."]);
    world.wait_call("a/plan/review");
    has(&world.ok(&["seal", "plan"]), "alpha → alpha-FINAL.md");
    world.wait_state("done");
    assert_eq!(world.outcomes(), ["round_limit", "sealed"]);
    has(&world.prompt("a/plan/review"), "Keep it small.");
}
