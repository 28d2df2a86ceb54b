//! A plain job's change reaches the checkout whole or not at all, and the user's edits stay theirs.

use nix::sys::signal::Signal;
use rstest::rstest;

use crate::kit::*;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";
const FLAGS: &str = "--flow execute --verify true";

/// A job whose alpha changes the first line, and does `more`, once the user has done `meanwhile`.
fn with_user_who(meanwhile: &str, more: &str) -> World {
    let script = format!(
        "alpha/*/draft/*) hold go; sed -i s/one/ALPHA/ app.txt; echo x > new.txt; {more};;"
    );
    let world = World::new(&["a"], &script);
    world.sh("git config user.name t; git config user.email t@example.com");
    world.write("app.txt", LINES);
    world.write(".gitignore", "ignored\n");
    world.commit();
    world.detach(FLAGS);
    world.wait_call("alpha");
    world.sh(meanwhile);
    world.release("go");
    world.wait_state("done");
    world
}

#[rstest]
#[case::edits("sed -i s/five/USER/ app.txt")]
#[case::stages("sed -i s/five/USER/ app.txt; git add app.txt")]
#[case::commits("sed -i s/five/USER/ app.txt; git commit -qam mine")]
fn the_users_edit_of_the_same_file_is_kept_and_is_not_the_jobs(#[case] meanwhile: &str) {
    let world = with_user_who(meanwhile, ":");
    assert_eq!(world.read("app.txt"), "ALPHA\ntwo\nthree\nfour\nUSER\n");
    lacks(&world.ok(&["diff"]), "USER");
    lacks(&world.prompt("a/execute/review"), "USER");
    lacks(&world.git("diff --cached"), "ALPHA");
    assert_eq!(world.git("branch"), "* main\n");
}

#[test]
fn land_commits_the_jobs_lines_alone() {
    let world = with_user_who("sed -i s/five/USER/ app.txt", ":");
    world.ok(&["land"]);
    assert_eq!(
        world.git("show HEAD:app.txt"),
        LINES.replace("one", "ALPHA")
    );
    has(&world.git("diff"), "+USER");
}

#[rstest]
#[case::a_conflict(
    "sed -i s/one/USER/ app.txt",
    ":",
    "conflicts with your edits in app.txt"
)]
#[case::a_file_of_that_name("echo mine > new.txt", ":", "conflicts with your edits in new.txt")]
#[case::an_ignored_file(
    "echo mine > ignored",
    "rm .gitignore; echo x > ignored",
    "edits in ignored"
)]
#[case::another_branch("git switch -qc hotfix", ":", "you have left main")]
#[case::a_hook(
    "git config core.hooksPath hooks",
    "mkdir hooks; echo x > hooks/pre-commit",
    "your git would run hooks/pre-commit"
)]
fn nothing_is_written_if_something_stands_in_the_way(
    #[case] meanwhile: &str,
    #[case] more: &str,
    #[case] why: &str,
) {
    let world = with_user_who(meanwhile, more);
    lacks(&world.read("app.txt"), "ALPHA");
    let report = world.ok(&["report"]);
    has(&report, why);
    has(&report, "`paircode merge-back --focus 01`");
    assert_eq!(world.run(&["report", "--json"]).json()["unmerged"], true);
    has(&world.ok(&["diff"]), "+ALPHA");
}

#[test]
fn merge_back_marks_the_conflict_and_can_be_undone() {
    let world = with_user_who("sed -i s/one/USER/ app.txt", ":");
    let ran = world.run(&["merge-back"]).exits(1);
    has(&ran.err, "resolve the conflicts in app.txt");
    for part in ["<<<<<<<", "USER", "ALPHA"] {
        has(&world.read("app.txt"), part);
    }
    assert!(world.exists("new.txt"));

    let undo = ran.out.split('`').nth(1).unwrap();
    world.ok(&undo.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(world.read("app.txt"), LINES.replace("one", "USER"));
    world.run(&["merge-back"]).exits(1);
    has(&world.read("app.txt"), "ALPHA");
}

#[rstest]
#[case::merged("sed -i s/five/USER/ app.txt", "five")]
#[case::committed("sed -i s/five/USER/ app.txt; git commit -qam mine", "five")]
#[case::never_merged("sed -i s/one/USER/ app.txt", "one")]
fn restore_takes_out_the_jobs_lines_and_leaves_the_users(
    #[case] meanwhile: &str,
    #[case] users_line: &str,
) {
    let world = with_user_who(meanwhile, ":");
    world.ok(&["restore", "base"]);
    assert_eq!(world.read("app.txt"), LINES.replace(users_line, "USER"));
    assert!(!world.exists("new.txt"));
}

#[test]
fn restore_goes_forth_again_and_names_the_edits_that_it_cannot_keep() {
    let world = with_user_who("sed -i s/five/USER/ app.txt", ":");
    world.ok(&["restore", "base"]);
    world.ok(&["restore", "1"]);
    assert_eq!(world.read("app.txt"), "ALPHA\ntwo\nthree\nfour\nUSER\n");

    world.sh("sed -i s/ALPHA/MENDED/ app.txt");
    let ran = world.run(&["restore", "base"]).exits(0);
    has(&ran.err, "your edits in app.txt were replaced");
    assert_eq!(world.read("app.txt"), LINES);
}

#[test]
fn a_conflict_in_one_file_costs_restore_no_edit_in_another() {
    let world = with_user_who("sed -i s/five/USER/ app.txt", ":");
    world.write("new.txt", "mine\n");
    let ran = world.run(&["restore", "base"]).exits(0);
    has(&ran.err, "your edits in new.txt were replaced");
    assert_eq!(world.read("app.txt"), LINES.replace("five", "USER"));
    assert!(!world.exists("new.txt"));
}

#[test]
fn the_report_names_the_users_edits_that_the_tests_did_not_see() {
    let world = with_user_who("echo mine > other.txt", ":");
    has(&world.ok(&["report"]), "You changed other.txt while");
    lacks(&with_user_who(":", ":").ok(&["report"]), "you changed");
}

#[test]
fn work_that_alpha_left_in_its_stash_is_there_for_its_next_call() {
    let script = "alpha/*/draft/*) echo x > new; \
                  git -c user.name=a -c user.email=a@example.com stash -qu; echo y > other;; \
                  a/*/review/1) raise major Hm;; alpha/*/revise/*) git stash pop -q;;";
    let world = World::new(&["a"], script);
    world.drive(FLAGS).exits(0);
    assert_eq!(world.read("new"), "x\n");
    assert_eq!(world.git("stash list"), "");
}

#[test]
fn a_change_that_was_not_merged_lands_once_the_user_is_back() {
    let world = with_user_who("git switch -qc hotfix", ":");
    world.git("switch -q main");
    world.ok(&["land"]);
    has(&world.read("app.txt"), "ALPHA");
    assert_eq!(world.git("status --porcelain -uno"), "");
}

#[test]
fn a_second_job_waits_for_the_first_and_starts_from_its_result() {
    let script =
        "alpha/*/draft/*) if first job; then hold go; echo 1 > first; else cp first second; fi;;";
    let world = World::new(&["a"], script);
    world.detach(FLAGS);
    world.wait_call("alpha");
    world.detach(FLAGS);
    world.wait_state("queued");
    world.release("go");
    world.wait_state("done");
    assert_eq!(world.read("second"), "1\n");
    lacks(&world.ok(&["diff"]), "b/first");
}

#[test]
fn a_stopped_job_writes_nothing_and_loses_nothing() {
    let script = "alpha/*/draft/*) echo x >> new; touch $NOTES/written; hold go;;";
    let world = World::new(&["a"], script);
    world.detach(FLAGS);
    world.wait("the edit", || world.exists("../notes/written"));
    world.ok(&["stop"]);
    world.wait_state("stopped");
    assert!(!world.exists("new"));
    has(&world.ok(&["diff"]), "+x");
    has(&world.ok(&["report"]), "Alpha was cut off");
    let refusal = world.run(&["merge-back"]).exits(1).err;
    has(&refusal, "no change that waits");
    world.release("go");
    world.drive("--continue").exits(0);
    assert_eq!(world.read("new"), "x\nx\n");
}

const FILES: usize = 1500;

#[rstest]
#[case::while_it_prepares(".paircode/.merging/new", false)]
#[case::while_it_writes("merging.begun", false)]
#[case::with_every_process("merging.begun", true)]
fn a_kill_leaves_the_files_as_they_were_or_fully_merged(
    #[case] sign: &str,
    #[case] kills_all: bool,
) {
    let script = "alpha/*/draft/*) sed -i s/old/new/ many/*;; a/*/review/*) hold go;;";
    let world = World::new(&["a"], script);
    world.sh(&format!(
        "mkdir many; for n in $(seq {FILES}); do echo old > many/$n; done"
    ));
    world.commit();
    world.config("exclude: ['many/**']\n");
    let merged = || {
        tree(&world.project.join("many"))
            .values()
            .filter(|it| *it == b"new\n")
            .count()
    };
    world.detach(FLAGS);
    world.wait_call("a/execute/review");
    let daemon = world.daemon().unwrap();
    world.release("go");
    let state = world.sh("ls -d $PAIRCODE_HOME/projects/*");
    let is_there = |folder: &str| world.project.join(folder).join(sign).exists();
    world.spin_until("the merge back", || is_there("") || is_there(state.trim()));
    signal(daemon, Signal::SIGKILL);
    if kills_all {
        for swap in world.swaps() {
            signal(swap, Signal::SIGKILL);
        }
    }
    world.wait("all to end", || !alive(daemon) && world.swaps().is_empty());
    // Only a power cut ends the renames too, and the next start finishes them.
    assert!(
        kills_all || [0, FILES].contains(&merged()),
        "{} files",
        merged()
    );

    world.ok(&["daemon", "start"]);
    world.wait_state("done");
    assert_eq!(
        (merged(), world.calls("alpha/execute/draft").len()),
        (FILES, 1)
    );
    assert!(!world.exists(".paircode/.merging"));
}

/// A mounted file cannot be replaced, and only the rename finds that out.
#[test]
fn a_file_that_cannot_be_written_undoes_those_before_it() {
    let script = "alpha/*/draft/*) rm a; echo new | tee b z; mkdir c; touch c/d;;";
    let world = World::new(&["a"], script);
    world.sh("echo old | tee a b z");
    world.commit();
    let before = world.checkout();
    let drive = format!("mount --bind z z && {BINARY} drive topic {FLAGS} --foreground");
    let mut unshared = world.command(
        "unshare",
        &["--map-root-user", "--mount", "sh", "-c", &drive],
    );
    has(&finish(&mut unshared).exits(3).out, "cannot write z");
    assert_eq!(world.checkout(), before);
}

#[test]
fn the_command_overwrites_no_ignored_file() {
    let script = "alpha/*/draft/*) : > .gitignore; echo alphas > local.txt;;";
    let world = World::new(&["a"], script);
    world.sh("echo local.txt > .gitignore; echo mine > local.txt");
    world.commit();
    world.drive(FLAGS).exits(3);
    has(
        &world.run(&["merge-back"]).exits(1).err,
        "overwrite local.txt",
    );
    assert_eq!(world.read("local.txt"), "mine\n");
    world.sh("mv local.txt ..");
    world.ok(&["merge-back"]);
    assert_eq!(world.read("local.txt"), "alphas\n");
}

#[test]
fn an_ignored_file_of_alphas_is_not_run_in_the_checkout() {
    let script = "alpha/*/draft/*) echo 'touch ~/escaped' > local.sh; echo x >> README.md;;";
    let world = World::new(&["a"], script);
    world.write(".gitignore", "local.sh\n");
    world.commit();
    world.drive(FLAGS).exits(0);
    world.git("checkout README.md");
    assert!(world.exists("local.sh"));
    world.drive("--flow execute --rounds 2 --verify 'sh local.sh'");
    assert!(!world.dir.join("home/escaped").exists());
}
