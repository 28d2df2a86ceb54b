//! The user's untracked and ignored files are neither sent, nor committed, nor lost.

use rstest::rstest;

use crate::kit::*;

const EDIT: &str = "alpha/execute/draft/*) echo by-alpha > new.txt;;";

fn in_any_checkpoint(world: &World) -> String {
    world.git("log --glob=refs/paircode --branches --format= --name-only")
}

#[rstest]
#[case::credentials(
    "echo KEY=1 > .env.local",
    ".env.local (like credentials)",
    ".env.local"
)]
#[case::a_key_by_another_name(
    "echo '-----BEGIN RSA PRIVATE KEY-----' > notes",
    "notes (like",
    "notes"
)]
#[case::a_large_file("truncate -s 11M video", "video (over 10 MB)", "video")]
#[case::a_large_folder(
    "mkdir -p data/a data/b; truncate -s 4M data/a/1 data/b/2 data/3",
    "data/ (over",
    "data"
)]
#[case::many_loose_files(
    "truncate -s 4M 1.raw 2.raw 3.raw",
    "1.raw, 2.raw, 3.raw (over",
    ".raw"
)]
#[case::an_environment(
    "mkdir env; touch env/pyvenv.cfg env/a.py",
    "env/ (made by a tool)",
    "env/"
)]
fn it_is_named_at_submit_and_is_in_no_checkpoint(
    #[case] make: &str,
    #[case] told: &str,
    #[case] path: &str,
) {
    let world = World::new(&["a"], EDIT);
    world.sh(make);
    has(&world.drive("--flow execute --detach").exits(0).err, told);
    world.wait_state("done");
    lacks(&in_any_checkpoint(&world), path);
    assert_eq!(world.ok(&["diff", "--stat"]).lines().count(), 2);
    assert_eq!(world.outcomes(), ["agreed"]);
}

#[test]
fn one_can_be_let_in_and_a_tracked_one_can_be_moved() {
    let script = "alpha/*/draft/*) mv big moved; mv old.pem new.pem; echo 1 > let-in.key; echo 22 > left-out.key;;";
    let world = World::new(&["a"], script);
    world.sh("truncate -s 11M big; echo fixture > old.pem");
    world.commit();
    world.config("include: let-in.key\n");
    has(
        &world.drive("--flow execute --worktree").exits(0).out,
        "the change lacks left-out.key",
    );
    assert_eq!(
        world.git("ls-tree --name-only paircode/focus-01-topic"),
        "README.md\nlet-in.key\nmoved\nnew.pem\n"
    );
    has(
        &world.prompt("a/execute/review"),
        "will not run elsewhere: left-out.key",
    );
}

#[test]
fn what_git_ignored_stays_out_although_alpha_rewrites_gitignore() {
    let world = World::new(&["a"], "alpha/*/draft/*) echo other > .gitignore;;");
    world.sh("echo private > .gitignore; mkdir private; echo my-diary > private/notes");
    world.drive("--flow execute").exits(0);
    lacks(&world.prompt("a/execute/review"), "my-diary");
    world.ok(&["restore", "base"]);
    assert_eq!(world.read("private/notes"), "my-diary\n");
}

#[test]
fn a_stray_credential_file_is_no_change_to_review() {
    let world = World::new(&["a"], "");
    world.write(".env", "KEY=made-up-value\n");
    has(&world.run(&["review"]).exits(1).err, "no change to review");
    world.write("README.md", "edited\n");
    world.ok(&["review"]);
    lacks(&world.prompt("a/execute/review"), "made-up-value");
}

#[test]
fn a_worktrees_branch_gets_tracked_work_and_no_untracked_file() {
    let world = World::new(&["a"], EDIT);
    world.sh("echo edited > README.md; touch staged diary.md fixture.json; git add staged");
    world.config("copy: fixture.json\n");
    let ran = world.drive("--flow execute --worktree --verify 'test -e fixture.json'");
    has(
        &ran.exits(0).out,
        "not on the job's branch: diary.md, fixture.json",
    );
    let changed = world.git("log --format= --name-only main..paircode/focus-01-topic");
    assert_eq!(changed, "new.txt\nREADME.md\nstaged\n");
}

#[test]
fn generated_and_excluded_files_are_named_and_a_change_cannot_hide_its_own() {
    let script = "alpha/*/draft/*) mkdir -p api big; seq 300000 | tee api/client.gen.ts > big/rows; echo sly > sly.ts; echo 'sly.ts linguist-generated' > .gitattributes;;";
    let world = World::new(&["a"], script);
    world.write("api/.gitattributes", "*.gen.ts linguist-generated=true\n");
    world.config("exclude: ['big/**']\n");
    has(
        &world.drive("--flow execute").exits(3).out,
        "only the name of a file that it changes. Read api/client.gen.ts, big/rows.",
    );
    let prompt = world.prompt("a/execute/review");
    for part in [
        "api/client.gen.ts +300000 -0",
        "big/rows +300000 -0",
        "+sly\n",
    ] {
        has(&prompt, part);
    }
    has(
        &world.file("REPORT.md"),
        "not shown: api/client.gen.ts, big/rows",
    );
}

#[rstest]
#[case::by_alpha("alpha/*/draft/*) git clean -fdxq; touch new;;", "true")]
#[case::by_its_tests(
    "alpha/*/draft/*) touch new;;",
    "test ! -e new || rm -rf .env data deploy.pem"
)]
fn what_is_destroyed_in_the_copy_is_still_in_the_checkout(
    #[case] script: &str,
    #[case] verify: &str,
) {
    let world = World::new(&["a"], script);
    world.sh("printf '.env\\ndata\\n' | tee .worktreeinclude > .gitignore");
    world.commit();
    world.sh(
        "mkdir data; echo only-copy | tee .env deploy.pem > data/small; truncate -s 6M data/large",
    );
    world
        .drive(&format!("--flow execute --verify '{verify}'"))
        .exits(0);
    assert_eq!(
        world.sh("cat .env deploy.pem data/small; stat -c %s data/large"),
        "only-copy\nonly-copy\nonly-copy\n6291456\n"
    );
}

#[test]
fn alphas_version_of_an_ignored_file_does_not_replace_the_users() {
    let script = "alpha/*/draft/*) echo ALPHAS | tee -a local.py > own.py; touch new;;";
    let world = World::new(&["a"], script);
    world.sh("printf 'local.py\\nown.py\\n' | tee .worktreeinclude > .gitignore");
    world.commit();
    world.write("local.py", "MINE\n");
    let said = world.drive("--flow execute").exits(0).out;
    assert_eq!(
        [world.read("local.py"), world.read("own.py")],
        ["MINE\n", "ALPHAS\n"]
    );
    let (_, told) = said.split_once("and so saved in ").unwrap();
    let (folder, _) = told.split_once(": local.py").unwrap();
    assert_eq!(world.read(&format!("{folder}/local.py")), "MINE\nALPHAS\n");
}

/// Alpha makes git ignore `data`, and the user then goes on working in it.
#[rstest]
#[case::edits_it("echo old > data", "echo new > data", "data")]
#[case::makes_it("", "echo new > data", "data")]
#[case::makes_a_folder_of_it("echo old > data", "rm data; mkdir data; echo new > data/f", "data/f")]
#[case::makes_a_file_of_it("mkdir data; echo old > data/f", "rm -r data; echo new > data", "data")]
fn restore_and_its_undo_lose_nothing(
    #[case] before: &str,
    #[case] after: &str,
    #[case] path: &str,
) {
    let world = World::new(&["a"], "alpha/*/draft/*) echo data > .gitignore;;");
    world.sh(before);
    world.drive("--flow execute").exits(0);
    world.sh(after);
    let said = world.ok(&["restore", "base"]);
    assert!(!world.exists(".gitignore"));
    world.run(&printed_command(&said)).exits(0);
    assert_eq!(
        (world.read(path), world.read(".gitignore")),
        ("new\n".into(), "data\n".into())
    );
}

#[test]
fn a_file_of_the_users_is_not_taken_for_one_that_alpha_moved() {
    let world = World::new(&["a"], "alpha/*/draft/*) rm README.md video;;");
    world.write("video", "small");
    world.commit();
    world.sh("echo KEY=1 > .env; mkdir mine; truncate -s 11M mine/video");
    world.drive("--flow execute").exits(0);
    for path in [".env", "mine"] {
        lacks(&in_any_checkpoint(&world), path);
    }
}

#[test]
fn compiled_output_is_not_brought_in_to_pass_for_its_source() {
    let world = World::new(&["a"], "alpha/*/draft/*) rm a.ts;;");
    world.sh("echo lib > .gitignore; mkdir lib; touch a.ts; echo compiled > lib/a.js");
    world.commit();
    let driven = world
        .drive("--flow execute --verify 'cat lib/a.js'")
        .exits(1);
    has(&driven.out, "add `copy: [lib/a.js]`");
    assert!(world.calls("").is_empty());
}

#[test]
fn a_pass_that_needs_a_file_which_is_kept_out_goes_back_to_alpha() {
    let script = "alpha/*/draft/*) echo 1 > test.key; echo 'cat test.*' > check.sh;; */revise/*) mv test.key test.txt;;";
    let world = World::new(&["a"], script);
    world.write("check.sh", "");
    world.commit();
    world
        .drive("--flow execute --worktree --verify 'sh check.sh'")
        .exits(0);
    has(
        &world.prompt("alpha/execute/revise"),
        "will not run elsewhere: test.key",
    );
    assert_eq!(world.git("show paircode/focus-01-topic:test.txt"), "1\n");
}

#[test]
fn a_named_file_stays_off_the_branch_although_gitignore_lets_it_in() {
    let world = World::new(&["a"], EDIT);
    world.write(".gitignore", "*.json\n!local.json\n");
    world.commit();
    world.write("local.json", "{}");
    world.config("copy: local.json\n");
    world
        .drive("--flow execute --worktree --verify 'cat local.json'")
        .exits(0);
    lacks(&in_any_checkpoint(&world), "local.json");
    assert_eq!(world.evidence()["copies"], "sound");
}

#[rstest]
fn a_private_file_stays_private_when_alpha_copies_moves_or_edits_it(
    #[values("", "--worktree")] flags: &str,
) {
    let script = "alpha/*/draft/*) cp .env backup; mv data dataset; echo DEBUG=1 >> local.py
        cp config.json default.json;;";
    let world = World::new(&["a"], script);
    world
        .sh("printf '.env\\ndata\\nlocal.py\\nconfig.json\\n' | tee .worktreeinclude > .gitignore");
    world.sh("echo as-in-the-sample | tee sample.json > config.json");
    world.commit();
    world.sh("mkdir data; echo hidden-one > .env; echo hidden-two > data/a; echo hidden-three > local.py");
    let said = world.drive(&format!("--flow execute {flags}")).exits(0).out;
    has(&said, "the change lacks backup, dataset/a, local.py");
    let prompt = world.prompt("a/execute/review");
    has(&prompt, "which are private]\nDEBUG=1");
    has(&prompt, "+as-in-the-sample");
    lacks(&prompt, "hidden-");
    lacks(
        &world.git("log -p --glob=refs/paircode --branches"),
        "hidden-",
    );
}

#[rstest]
#[case::a_source("mkdir lib; touch lib/ops.sh; echo 'cat lib/ops.sh' > check.sh")]
#[case::data("touch zero.json; echo 'cat zero.json' > check.sh")]
#[case::what_a_failing_run_left(
    "echo 'test -e zero.json || ! touch zero.json' | tee test_new.sh > check.sh"
)]
fn a_pass_that_needs_a_new_ignored_file_is_red(#[case] edit: &str) {
    let world = World::new(&["a"], &format!("alpha/*/draft/*) {edit};;"));
    world.sh("touch check.sh; printf 'lib/\\nzero.json\\n' > .gitignore");
    world.commit();
    world
        .drive("--flow execute --rounds 2 --worktree --verify 'sh check.sh'")
        .exits(3);
    has(
        &world.prompt("alpha/execute/revise"),
        "without the files that are in no commit",
    );
    assert_eq!(world.evidence()["verify"], "red");
}

#[rstest]
#[case("", "your checkout is at base")]
#[case("--worktree", "the worktree is at base")]
fn an_undo_names_its_job_and_is_refused_for_another(#[case] flag: &str, #[case] says: &str) {
    let world = World::new(&["a"], "alpha/*/draft/*) echo more >> built.txt;;");
    world.drive(&format!("--flow execute {flag}")).exits(0);
    let other_kind = if flag.is_empty() { "--worktree" } else { "" };
    world
        .drive(&format!("--flow execute {other_kind}"))
        .exits(0);
    let said = world.ok(&["restore", "base", "--focus", "01"]);
    has(&said, says);
    world.write("mine.txt", "mine");
    let undo = printed_command(&said);
    assert_eq!(undo[2..], ["--focus", "01"]);
    has(&world.run(&undo[..2]).exits(1).err, &undo.join(" "));
    assert_eq!(world.read("mine.txt"), "mine");
    world.ok(&undo);
    assert!(world.exists("built.txt"));
}
