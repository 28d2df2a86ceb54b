//! `agreed` is about the tree that is on disk, whatever git would hide of it.

use rstest::rstest;

use crate::kit::*;

const GIT: &str = "git -c user.name=a -c user.email=a@example.com -c protocol.file.allow=always";

/// A project that `setup` has been run in and committed, and whose alpha runs `edit` and adds a
/// plain file.
fn world(setup: &str, edit: &str) -> World {
    let world = World::repo();
    world.sh(&format!("echo old > old.js; {setup}"));
    world.commit();
    world.with_agents(
        &["a"],
        &format!("alpha/*/draft/*) echo plain > plain.txt; ({edit}) >&2;;"),
    )
}

#[rstest]
#[case::a_nested_repository(":", "git init -q app; echo HIDDEN > app/main.js".into())]
#[case::with_a_commit(":", format!("git init -q app; cd app; echo HIDDEN > main.js; git add .; {GIT} commit -qm x"))]
#[case::two_deep(":", "git init -q a; git init -q a/b; echo HIDDEN > a/b/main.js".into())]
#[case::marked_no_diff("echo '*.js -diff' > .gitattributes", "echo HIDDEN > new.js".into())]
#[case::marked_binary_by_alpha(":", "echo '* binary' > .git/info/attributes; echo HIDDEN > new.js".into())]
#[case::too_big_to_diff(":", "git config core.bigFileThreshold 1; echo HIDDEN > new.js".into())]
#[case::committed(":", format!("echo HIDDEN > old.js; {GIT} commit -qam x"))]
fn what_git_would_hide_is_reviewed_and_is_in_the_diff(#[case] setup: &str, #[case] edit: String) {
    let world = world(setup, &edit);
    world.drive("--flow execute --verify true").exits(0);
    has(&world.prompt("a/execute/review"), "+HIDDEN");
    has(&world.ok(&["diff"]), "+HIDDEN");
}

#[rstest]
fn an_edit_behind_an_index_flag_is_reviewed(
    #[values("assume-unchanged", "skip-worktree")] flag: &str,
) {
    let world = world(":", "echo HIDDEN > old.js");
    world.git(&format!("update-index --{flag} old.js"));
    let index = world.git("ls-files -v");
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "+HIDDEN");
    assert_eq!(world.git("ls-files -v"), index);
}

#[test]
fn a_sparse_checkout_loses_no_file_and_hides_none() {
    let world = world(
        "mkdir in out; echo a > in/a; echo b > out/b",
        "mkdir far; echo HIDDEN > far/new.js",
    );
    world.git("sparse-checkout set in");
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "+HIDDEN");
    lacks(&world.ok(&["diff"]), "out/b");
}

#[test]
fn what_alpha_tells_its_git_to_ignore_is_in_the_change() {
    let edit = "echo lib/ >> .git/info/exclude; mkdir lib; echo HIDDEN > lib/helper.sh";
    let world = world(":", edit);
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "+HIDDEN");
    has(&world.ok(&["diff"]), "+HIDDEN");
}

#[test]
fn an_ignored_source_file_is_shown_and_named() {
    let world = world(
        "echo lib/ > .gitignore",
        "mkdir lib; echo HIDDEN > lib/helper.sh",
    );
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "HIDDEN");
    has(
        &world.ok(&["report"]),
        "in no commit, since git ignores it, but shown to the reviewers: lib/helper.sh",
    );
}

#[test]
fn ignored_output_is_named_and_the_users_ignored_files_are_left_alone() {
    let world = world(
        "printf 'dist/\\nlib/\\nlocal.py\\n' > .gitignore; echo PRIVATE > local.py; echo x > index.ts",
        "mkdir -p dist lib node_modules/x; for f in dist/a.js lib/index.js node_modules/x/a.js; do echo BUILT > $f; done",
    );
    world.drive("--flow execute").exits(0);
    let prompt = world.prompt("a/execute/review");
    has(&prompt, "git ignores it: dist/, lib/\n");
    ["BUILT", "PRIVATE", "local.py", "node_modules"]
        .iter()
        .for_each(|part| lacks(&prompt, part));
}

#[test]
fn a_cache_that_ignores_itself_is_not_named() {
    let world = world(
        ":",
        "echo x > a.py; mkdir -p .ruff_cache/1; echo '*' > .ruff_cache/.gitignore; echo x > .ruff_cache/1/a",
    );
    world.drive("--flow execute").exits(0);
    lacks(&world.prompt("a/execute/review"), "ruff_cache");
    lacks(&world.ok(&["report"]), "ruff_cache");
}

#[rstest]
#[case::a_nul_byte(":", r"printf 'charge() //\0' > pay.js".into(), "pay.js, which is code but not plain text")]
#[case::too_much_ignored("echo lib/ > .gitignore", "mkdir lib; seq 99999 > lib/a.py".into(), "too much to show")]
#[case::a_submodules_edit("SUBMODULE", "echo x > lib/l".into(), "uncommitted edits in the submodule lib")]
#[case::a_submodules_commit("SUBMODULE", format!("cd lib; echo x > l; {GIT} commit -qam x"), "on no remote")]
fn what_cannot_be_shown_stands_in_the_way(
    #[case] setup: &str,
    #[case] edit: String,
    #[case] told: &str,
) {
    let submodule = format!(
        "git init -q ../lib; touch ../lib/l; git -C ../lib add l; {GIT} -C ../lib commit -qm 1; {GIT} submodule -q add ../lib lib"
    );
    let world = world(&setup.replace("SUBMODULE", &submodule), &edit);
    world.drive("--flow execute").exits(3);
    has(&world.ok(&["report"]), told);
}

#[test]
fn an_edit_of_the_copy_during_a_review_is_reviewed_too() {
    let script = "alpha/*/draft/*) echo x > new; pwd > $NOTES/copy;; a/*/review/1) hold go;;";
    let world = World::new(&["a"], script);
    world.detach("--flow execute --verify true --worktree");
    world.wait_call("a/execute/review");
    world.sh("echo MEANWHILE > $(cat $NOTES/copy)/mine.txt");
    world.release("go");
    world.wait_state("done");
    has(&world.prompt("a/execute/review/2"), "+MEANWHILE");
    has(
        &world.ok(&["report"]),
        "the tree changed after version 1, and not by alpha: mine.txt",
    );
}

#[rstest]
#[case::a_formatter(
    "sed -i s/raw/tidy/ README.md",
    0,
    "verify made this version, by changing README.md"
)]
#[case::a_report_with_a_time(
    "date +%N > junit.xml",
    0,
    "verify made this version, by changing junit.xml"
)]
#[case::never_the_same(
    "date +%N >> README.md",
    3,
    "verify changes README.md each time it runs"
)]
fn what_verify_leaves_is_what_is_reviewed(
    #[case] verify: &str,
    #[case] code: i32,
    #[case] told: &str,
) {
    let world = World::new(&["a"], "alpha/*/draft/*) echo raw >> README.md;;");
    world
        .drive(&format!("--flow execute --verify '{verify}'"))
        .exits(code);
    has(&world.ok(&["report"]), told);
    let last_line = world
        .read("README.md")
        .lines()
        .last()
        .map(|line| format!("+{line}"))
        .unwrap();
    has(&world.prompt("a/execute/review"), &last_line);
    has(&world.ok(&["diff"]), &last_line);
}

#[test]
fn an_alpha_that_only_asks_is_sent_back_once_and_no_peer_reviews_nothing() {
    let world = World::new(
        &["a"],
        "alpha/*/draft/*|alpha/*/revise/*) echo 'Client or queue?'; exit;;",
    );
    has(
        &world.drive("--flow execute,ask").exits(3).out,
        "alpha did not say why none is needed",
    );
    has(
        &world.prompt("alpha/execute/revise"),
        "No file has been changed",
    );
    assert_eq!(
        (world.outcomes(), world.calls("a/").len()),
        (vec!["blocked".into()], 1)
    );
}

#[test]
fn a_reason_for_no_change_is_what_the_peers_approve() {
    let world = World::new(&["a"], "");
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "It is there already.");
    has(
        &world.ok(&["report"]),
        "the peers agree that no change is needed: It is there already.",
    );
}

#[test]
fn alphas_removal_of_the_users_uncommitted_lines_is_shown_and_can_be_undone() {
    let world = world(":", "echo old > old.js");
    world.sh("echo 'const myWork = 42;' >> old.js");
    world.drive("--flow execute").exits(0);
    has(&world.prompt("a/execute/review"), "-const myWork = 42;");
    world.ok(&["restore", "base"]);
    has(&world.read("old.js"), "myWork");
}
