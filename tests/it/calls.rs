//! How many calls a job takes, and what each of them is shown.

use rstest::rstest;

use crate::kit::*;

const LEAN: &str = r#"alpha/*) [ $PAIRCODE_STAGE != execute ] || echo $PAIRCODE_ROUND >> made.txt; sum_up "TEXT-of-$PAIRCODE_STAGE";;"#;

/// The content of the file that a prompt names by this ending, as the agent read it.
fn open(name: &str) -> String {
    format!(r#"cat "$(grep -o '/[^ ]*/{name}' "$prompt")" > "$NOTES/opened""#)
}

#[rstest]
#[case("--autopilot", 22)]
#[case("--thorough", 36)]
fn four_clean_stages_take_what_was_announced_and_leave_every_file(
    #[case] flags: &str,
    #[case] calls: usize,
) {
    let world = World::new(&["a", "b"], LEAN);
    has(
        &world.drive(flags).exits(0).out,
        &format!("usually {calls} calls"),
    );
    assert_eq!(world.calls("").len(), calls);
    for stage in ["research", "plan", "execute", "ask"] {
        has(&world.file(&format!("{stage}/a-v1.md")), "DRAFT-by-a");
        has(
            &world.file(&format!("{stage}/b-FINAL.md")),
            "Verdict: agree",
        );
        has(
            &world.file(&format!("{stage}/alpha-FINAL.md")),
            "Alpha says `proceed`: Summed up.",
        );
        has(
            &world.file(&format!("{stage}/consensus.md")),
            "approved by a, b",
        );
    }
}

#[rstest]
#[case::left_alone("1_", 2)]
#[case::named("4_", 4)]
fn a_focus_file_that_names_its_convergence_keeps_it(#[case] written: &str, #[case] reviews: usize) {
    let world = World::new(&["a"], LEAN);
    world.drive("--flow plan").exits(0);
    world.edit(
        &world.path("FOCUS.md"),
        "convergence: 1_",
        &format!("convergence: {written}"),
    );
    world.ok(&["drive", "--continue", "--autopilot", "--flow", "execute"]);
    assert_eq!(world.calls("a/execute/review").len(), reviews);
}

#[test]
fn a_later_review_of_a_document_gets_the_difference_its_notes_and_a_file() {
    let script = format!(
        r#"alpha/*/draft/*) sum_up "$(seq 1000 2000)";; alpha/*) sum_up "$(seq 1000 2000 | sed s/1500/mended/)";;
        a/*/review/1) reply MY-NOTES '{{"findings": [{{"severity": "major", "title": "Hm"}}], "ran": ["make lint: passed"]}}';;
        a/*/review/2) {};;"#,
        open("work.md")
    );
    let world = World::new(&["a"], &script);
    world.drive("--flow plan").exits(0);
    has(&world.prompt("a/plan/review/1"), "\n1900\n");
    let later = world.prompt("a/plan/review/2");
    for part in [
        "-1500\n+mended",
        "MY-NOTES",
        "On version 1: make lint: passed",
    ] {
        has(&later, part);
    }
    lacks(&later, "\n1900\n");
    has(&world.note("opened"), "mended\n1501");
}

#[test]
fn a_later_review_of_code_gets_the_difference_whatever_alpha_calls_generated() {
    let script = format!(
        "alpha/*/draft/*) seq 1000 2000 > big; echo '* linguist-generated' > .gitattributes;;
        alpha/*/revise/*) echo mended > small;; a/*/review/1) raise major Hm;; a/*/review/2) {};;",
        open("change.diff")
    );
    let world = World::new(&["a"], &script);
    world.drive("--flow execute").exits(0);
    let later = world.prompt("a/execute/review/2");
    has(&later, "+mended");
    lacks(&later, "+1900\n");
    has(&world.note("opened"), "+1900\n");
}

#[test]
fn once_there_is_a_plan_the_research_is_a_file_and_minor_findings_are_notes() {
    let long = "word ".repeat(200);
    let script = format!(
        r#"a/research/review/*) review resolved '{{"severity": "minor", "title": "A nit", "detail": "{long}END"}}';;
        alpha/execute/*) {}; touch new; sum_up Built;; {LEAN}"#,
        open("alpha-FINAL.md")
    );
    let world = World::new(&["a"], &script);
    world.drive("--flow research,plan,execute").exits(0);
    let (plan, build) = (
        world.prompt("alpha/plan/draft"),
        world.prompt("alpha/execute/draft"),
    );
    has(&plan, "TEXT-of-research");
    has(&plan, "word END");
    has(&build, "TEXT-of-plan");
    lacks(&build, "TEXT-of-research");
    assert_eq!(
        (world.note("opened").as_str(), world.calls("").len()),
        ("TEXT-of-research", 9)
    );
}

#[test]
fn two_reports_of_one_fault_are_answered_once() {
    let script = r#"a/*/review/1) raise major 'A POST is retried' '"where": "pay.rs:10"';;
        b/*/review/1) raise blocker 'Retries the POST twice' '"where": "pay.rs:11"';;"#;
    let world = World::new(&["a", "b"], script);
    world.drive("--flow plan").exits(0);
    let prompt = world.prompt("alpha/plan/revise");
    for part in [
        "F1 [blocker]",
        "A POST is retried",
        "Retries the POST twice",
        "Now answer F1.",
    ] {
        has(&prompt, part);
    }
    let findings = world.run(&["report", "--json"]).json()["findings"].clone();
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert_eq!(findings[0]["authors"].as_array().unwrap().len(), 2);
    for peer in ["a", "b"] {
        has(
            &world.file(&format!("plan/reviews/round-01-{peer}-critiques-alpha.md")),
            "**F1 ",
        );
    }
}

#[test]
fn a_guess_is_marked_and_a_fault_of_an_earlier_stage_travels_on() {
    let script = r#"a/plan/review/1) raise major 'The API is not as researched' '"guess": true';;
        alpha/plan/revise/*) answer earlier;;"#;
    let world = World::new(&["a"], script);
    world.drive("--flow research,plan,execute").exits(0);
    has(&world.prompt("alpha/plan/revise"), "This is a guess");
    let build = world.prompt("alpha/execute/draft");
    has(
        build.split("Faults in those results").nth(1).unwrap(),
        "The API is not as researched",
    );
}

/// Alpha's second build cannot end before the first task's review has, nor that before it began.
#[test]
fn a_task_is_reviewed_while_the_next_is_built() {
    let script = r#"alpha/plan/*) sum_up Plan '"tasks": ["one", "two", "three"]';;
        alpha/execute/*) echo "TASK-$PAIRCODE_TASK" > "task$PAIRCODE_TASK"; touch "$NOTES/began$PAIRCODE_TASK"
            [ "$PAIRCODE_TASK" != 2 ] || hold reviewed; sum_up Built;;
        a/execute/review/1) hold began2; ls > "$NOTES/seen"; raise blocker 'Early fault';;"#;
    let world = World::new(&["a"], script);
    world.detach("--flow plan,execute");
    world.wait_told("F1 Early fault");
    world.release("reviewed");
    world.wait_state("done");
    assert_eq!(world.note("seen"), "README.md\ntask1\n");
    has(
        &world.prompt("alpha/execute/draft"),
        "F1 [blocker] Early fault",
    );
    let second = world.prompt("a/execute/review/2");
    has(&second, "+TASK-2");
    lacks(&second, "+TASK-1");
    has(&world.prompt("a/execute/review/3"), "+TASK-1");
    assert_eq!(
        (world.calls("alpha/execute").len(), world.outcomes()),
        (3, vec!["agreed".to_owned(); 2])
    );
}
