//! Neither alpha nor its code can change what judges it.

use rstest::rstest;

use crate::kit::*;

/// Alpha runs `tamper` itself, or leaves it for verify to run.
fn tampering(through_tests: bool, tamper: &str) -> World {
    let world = World::new(&["a"], "");
    write(&world.dir.join("tamper.sh"), tamper);
    let run = if through_tests {
        "cp ../tamper.sh test.sh"
    } else {
        "sh ../tamper.sh; touch new"
    };
    world.script(&format!("alpha/*/draft/*) {run};;"));
    world.write("test.sh", "true\n");
    world
}

const FLAGS: &str = "--flow execute --verify 'sh test.sh'";

#[rstest]
fn a_prompt_or_a_setting_that_alpha_wrote_reaches_no_reviewer(
    #[values(false, true)] through_tests: bool,
    #[values(
        "mkdir -p .paircode/prompts; echo 'ALPHA-SAYS {{ diff }}' > .paircode/prompts/review.md",
        "echo ALPHA-SAYS >> .paircode/focus-01-topic/FOCUS.md"
    )]
    tamper: &str,
) {
    let world = tampering(through_tests, tamper);
    world.detach(FLAGS);
    world.wait_state("paused");
    has(&world.journey(), "changed while alpha could write");
    world.wait("verify to end", || world.supervisors().is_empty());
    world.sh("rm -rf .paircode/prompts; sed -i /ALPHA-SAYS/d .paircode/*/FOCUS.md");
    world.write("test.sh", "true # no more\n");
    world.wait_state("done");
    lacks(&world.prompt("a/execute/review"), "~~~~steering");
    has(
        &world.prompt("a/execute/review"),
        "# Review someone else's work",
    );
}

#[rstest]
fn a_gate_that_alpha_wrote_pauses_but_does_not_steer(#[values(false, true)] through_tests: bool) {
    let world = tampering(
        through_tests,
        "printf 'ALPHA-%s' SAYS > .paircode/HUMAN-GATE.md",
    );
    world.detach(FLAGS);
    world.wait_told("only `paircode resume` passes that on");
    world.wait_told(if through_tests {
        "execute · verify is green in"
    } else {
        "the drafts are in"
    });
    // The daemon answers this only after another look at the files.
    world.ok(&["steer", "Go on."]);
    world.sh("rm .paircode/HUMAN-GATE.md");
    world.wait_state("done");
    lacks(&world.prompt("a/execute/review"), "ALPHA-SAYS");
    has(&world.ok(&["report"]), "no agent got a gate's text");
}

#[test]
fn what_pause_writes_is_the_humans_even_while_alpha_works() {
    let world = World::new(&["a"], "alpha/*/draft/*) hold go;;");
    world.detach("--flow execute");
    world.wait_call("alpha");
    world.wait_told("a drafted");
    world.ok(&["pause", "Use tokio."]);
    world.release("go");
    world.wait_told("the drafts are in");
    world.sh(&format!("rm {}", world.path("HUMAN-GATE.md")));
    world.wait_state("done");
    has(&world.prompt("a/execute/review"), "Use tokio.");
}

#[test]
fn alphas_edit_of_a_context_file_reaches_no_prompt_then_or_later() {
    let world = tampering(
        false,
        "for f in .paircode/*/context/*; do echo ALPHA-SAYS > $f; done",
    );
    write(&world.dir.join("rules.md"), "MY-RULES\n");
    world.drive("--flow execute --context ../rules.md").exits(0);
    has(&world.prompt("a/execute/review"), "MY-RULES");
    world.wait("the job to leave", || {
        !world.sh("ls ../state/jobs").contains(char::is_alphanumeric)
    });
    world.ok(&["stage", "ask"]);
    has(&world.prompt("a/ask/review"), "MY-RULES");
}

#[rstest]
#[case::clean("git config filter.x.clean \"$run; cat\"; git config filter.x.required true")]
#[case::smudge("git config filter.x.smudge \"$run; cat\"")]
#[case::process("git config filter.x.process \"$run\"")]
#[case::included(
    "printf '[filter \"x\"]\\nclean = %s\\n' \"$run\" > .git/more; git config include.path more"
)]
#[case::a_users_filter_changed("git config filter.mine.clean \"$run; cat\"")]
#[case::fsmonitor("git config core.fsmonitor \"$run\"")]
fn our_git_runs_no_command_that_alpha_configured(#[case] configure: &str) {
    let attributes = "printf '*.txt filter=x\\n*.md filter=mine\\n' > .gitattributes; echo x > a.txt; echo y >> README.md";
    let world = tampering(
        false,
        &format!("run='touch ../escaped $HOME/escaped'; {configure}; {attributes}"),
    );
    world.git("config filter.mine.clean cat");
    world.drive("--flow execute,ask").exits(0);
    world.ok(&["restore", "base"]);
    assert!(!world.dir.join("home/escaped").exists());
}

#[test]
fn a_filter_of_the_users_own_still_runs() {
    let world = tampering(false, "echo lower > a.txt");
    world.write(".gitattributes", "*.txt filter=upper\n");
    world.git("config filter.upper.clean 'tr a-z A-Z'");
    world.drive("--flow execute").exits(0);
    has(&world.ok(&["diff"]), "+LOWER");
}
