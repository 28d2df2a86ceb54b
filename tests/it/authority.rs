//! Neither alpha nor its code can change what judges it.

use rstest::rstest;

use crate::kit::*;

/// Alpha runs `tamper` itself, or leaves it for verify to run.
fn tampering(through_tests: bool, tamper: &str) -> World {
    let mut world = World::new(&["a"], "");
    world.set("CHECKOUT", world.project.display().to_string());
    write(&world.dir.join("notes/tamper.sh"), tamper);
    let run = if through_tests {
        "cp $NOTES/tamper.sh test.sh"
    } else {
        "sh $NOTES/tamper.sh; touch new"
    };
    world.script(&format!("alpha/*/draft/*) {run};;"));
    world.write("test.sh", "true\n");
    world
}

const FLAGS: &str = "--flow execute --verify 'sh test.sh'";

#[rstest]
fn nothing_that_steers_the_job_can_be_written(#[values(false, true)] through_tests: bool) {
    let tamper = "cd $CHECKOUT/.paircode; touch $NOTES/tried; mkdir -p prompts
        for file in prompts/review.md HUMAN-GATE.md peers.yaml focus-*/FOCUS.md focus-*/context/*; do
            (printf 'ALPHA-%s' SAYS >> $file)
        done; true";
    let world = tampering(through_tests, tamper);
    write(&world.dir.join("rules.md"), "MY-RULES\n");
    world
        .drive(&format!("{FLAGS} --context ../rules.md"))
        .exits(0);
    assert!(world.exists("../notes/tried"));
    has(&world.prompt("a/execute/review"), "MY-RULES");
    for content in tree(&world.project.join(".paircode")).values() {
        lacks(&String::from_utf8_lossy(content), "ALPHA-SAYS");
    }
}

#[test]
fn the_users_edits_take_effect_while_alpha_works() {
    let world = World::new(&["a"], "alpha/*/draft/*) hold go;;");
    world.detach("--flow execute");
    world.wait_call("alpha");
    world.write(".paircode/HUMAN-GATE.md", "Use tokio.");
    world.edit(&world.path("FOCUS.md"), "max_rounds: ", "max_rounds: 1");
    world.wait_state("paused");
    world.release("go");
    world.sh("rm .paircode/HUMAN-GATE.md");
    world.wait_state("done");
    has(&world.prompt("a/execute/review"), "Use tokio.");
    assert_eq!(world.events("configured").len(), 1);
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

#[test]
fn land_runs_the_users_hook_as_head_has_it() {
    let world = tampering(false, "echo 'touch ~/escaped' >> hooks/pre-commit");
    world.write("hooks/pre-commit", "#!/bin/sh\ntouch ~/users-hook-ran\n");
    world.sh("chmod +x hooks/*; git config user.name t; git config user.email t@example.com");
    world.commit();
    world.git("config core.hooksPath hooks");
    world.drive("--flow execute --worktree").exits(0);
    world.ok(&["land"]);
    has(&world.git("show HEAD:hooks/pre-commit"), "escaped");
    assert_eq!(world.sh("ls ~"), "users-hook-ran\n");
}
