//! `land` on the current branch: what it commits, and what it refuses.

use rstest::rstest;

use crate::kit::*;

const EDITS_README: &str = "alpha/execute/*) echo $word >> README.md; sum_up Edited;;";

#[track_caller]
fn refuses(world: &World, line: &str, why: &str) {
    let (before, worktrees) = (world.checkout(), world.worktrees());
    has(&world.typed(line).exits(1).err, why);
    assert_eq!((world.checkout(), world.worktrees()), (before, worktrees));
}

#[test]
fn the_commit_goes_through_the_users_hooks_and_signing_and_leaves_their_work_alone() {
    let world = World::orchard("");
    world.write(".gitignore", "hooks\n");
    world.commit();
    world.grow("pear");
    world.program(
        "sign",
        r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo SIGNED-BY-ADA",
    );
    world.hook("commit-msg", "printf '\nChange-Id: 7\n' >> \"$1\"");
    world.sh("mv .git/hooks hooks; git config core.hooksPath hooks");
    world.sh("git config commit.gpgSign true; git config gpg.program sign");
    world.sh("echo staged > mine; git add mine; echo edited >> README.md");
    world.ok(&["land"]);
    let commit = world.git("cat-file commit HEAD");
    for part in [
        "author Ada",
        "SIGNED-BY-ADA",
        "Add pear\n\nIt was missing.\n\nChange-Id: 7",
    ] {
        has(&commit, part);
    }
    assert_eq!(world.git("show --format= --name-only"), "pear.txt\n");
    assert_eq!(world.git("status --short -uno"), " M README.md\nA  mine\n");
    has(&world.ok(&["land"]), "has already landed on main");
    has(&world.ok(&["diff"]), "+pear after:");
    has(
        &world.typed("drive --continue more").exits(1).err,
        "has landed",
    );
}

#[test]
fn a_job_that_ran_in_place_commits_only_its_own_change() {
    let world = World::orchard(
        "alpha/execute/*) echo $word >> list; touch new-$(wc -l < list); sum_up Edited;;",
    );
    world.sh("seq 10 > list");
    world.commit();
    world.sh("sed -i 1s/1/mine/ list; echo draft > notes");
    world
        .typed("drive pear --flow execute --verify true")
        .exits(0);
    world.write("between", "");
    world.typed("drive --continue more").exits(0);
    let files = world.read("list");
    world.ok(&["land", "-m", "Grow pears"]);
    assert_eq!(world.subjects()[0], "Grow pears");
    assert_eq!(
        world.git("show --format= --name-only"),
        "list\nnew-11\nnew-12\n"
    );
    lacks(&world.git("show HEAD:list"), "mine");
    assert_eq!(world.read("list"), files);
    assert_eq!(
        world.git("status --short -- . ':!.paircode'"),
        " M list\n?? between\n?? notes\n"
    );
}

#[test]
fn a_change_in_place_that_was_edited_since_is_refused() {
    let world = World::orchard("");
    world.typed("drive pear --flow execute").exits(0);
    world.write("pear.txt", "unreviewed\n");
    refuses(&world, "land", "has been edited since the job ended");
}

#[rstest]
#[case::edited("echo mine >> README.md", "uncommitted work in README.md")]
#[case::staged(
    "echo mine >> README.md; git add README.md; git restore -s HEAD README.md",
    "README.md"
)]
#[case::untracked("echo mine > new", "uncommitted work in new")]
#[case::ignored(
    "echo new > .git/info/exclude; echo mine > new",
    "uncommitted work in new"
)]
#[case::detached("git checkout -q --detach", "HEAD is detached")]
#[case::merging("git rev-parse HEAD > .git/MERGE_HEAD", "a merge is under way")]
#[case::nameless(
    "git config user.useConfigOnly true; git config --unset user.email",
    "user.email"
)]
#[case::locked("touch .git/refs/heads/main.lock", "main.lock")]
#[case::worktree_edited(
    "for w in ../state/worktrees/*/*/; do echo x >> $w/new; done",
    "has been edited since"
)]
fn a_refusal_changes_nothing(#[case] users_deed: &str, #[case] why: &str) {
    let world =
        World::orchard("alpha/execute/*) echo more >> README.md; touch new; sum_up Edited;;");
    world.grow("pear");
    world.sh(users_deed);
    refuses(&world, "land", why);
}

#[test]
fn what_was_not_agreed_lands_only_by_force() {
    let world = World::orchard("a/*/review/*) raise blocker \"Wrong $PAIRCODE_ROUND\";;");
    world
        .typed("drive pear --worktree --flow execute --rounds 2")
        .exits(3);
    refuses(&world, "land", "was not agreed");
    refuses(&world, "land --all", "no job is ready");
    world.ok(&["land", "--force"]);
    assert!(world.exists("pear.txt"));
}

#[test]
fn a_failing_hook_changes_nothing_and_one_that_edits_is_tested_again() {
    let world = World::orchard("");
    world.grow("pear --verify '! grep -s BROKEN pear.txt'");
    world.hook(
        "pre-commit",
        "echo junk > README.md; echo 'lint says no'; exit 1",
    );
    refuses(&world, "land", "lint says no");
    assert_eq!(world.file("logs/commit.log"), "lint says no");
    world.hook("pre-commit", "echo BROKEN >> pear.txt; git add pear.txt");
    refuses(&world, "land", "verify is red");
    world.hook(
        "pre-commit",
        "grep -q formatted pear.txt || { echo formatted >> pear.txt; exit 1; }",
    );
    world.ok(&["land"]);
    assert_eq!(world.read("pear.txt"), "pear after:\nformatted\n");
}

#[test]
fn a_conflict_is_resolved_by_alpha_and_reviewed_again() {
    let world = World::orchard(EDITS_README);
    world.grow("apple");
    world.grow("pear --verify '! grep \"<<<\" README.md'");
    world.ok(&["land", "--focus", "apple"]);
    let offer = "revise 2 --base main";
    refuses(&world, "land", offer);
    world.tend("alpha/execute/*) sed -i '/^[<=>]/d' README.md; sum_up Merged;;");
    world.typed(offer).exits(0);
    has(
        &world.prompt("alpha/execute/draft"),
        "Resolve the conflicts in \"README.md\"",
    );
    has(&world.prompt("a/execute/review"), " apple\n+pear\n");
    has(&world.ok(&["diff"]), " apple\n+pear\n");
    world.ok(&["land"]);
    assert_eq!(world.read("README.md"), "hello\napple\npear\n");
    assert_eq!((world.subjects().len(), world.worktrees()), (3, 0));
}

#[test]
fn what_is_red_on_todays_head_is_refused_until_alpha_has_mended_it() {
    let world = World::orchard("");
    world.grow("pear --verify 'test ! -e rule -o ! -e pear.txt || grep -q ripe pear.txt'");
    world.write("rule", "");
    world.commit();
    refuses(
        &world,
        "land --force",
        "verify is red on main with the change; `paircode revise 1",
    );
    world.tend("alpha/execute/draft/*) sum_up Looked;;\nalpha/execute/*) echo ripe >> pear.txt; sum_up Mended;;");
    world.typed("drive --continue --base main").exits(0);
    world.ok(&["land"]);
    assert_eq!(
        (world.read("pear.txt"), &*world.subjects()[0]),
        ("pear after:\nripe\n".into(), "Add pear")
    );
}

#[test]
fn each_task_can_be_a_commit() {
    let world = World::orchard(
        r#"alpha/plan/*) sum_up Plan '"tasks": ["Dig", "Plant"]';;
           alpha/execute/*) if first x; then touch hole; else touch tree; fi; sum_up Built;;"#,
    );
    world
        .typed("drive pear --worktree --flow plan,execute")
        .exits(0);
    world.ok(&["land", "--by-task"]);
    assert_eq!(
        world.git("log -2 --format=%s --name-only"),
        "Plant\n\ntree\nDig\n\nhole\n"
    );
}

#[test]
fn what_alpha_wrote_and_no_commit_holds_outlasts_the_worktree() {
    let world = World::orchard("alpha/execute/*) echo KEY=made-by-alpha > .env;;");
    world.grow("pear");
    has(&world.ok(&["land"]), "in no commit, and so moved to");
    assert_eq!(
        world.sh("cat ../state/projects/*/left/*/.env"),
        "KEY=made-by-alpha\n"
    );
    assert!(!world.exists(".env") && world.worktrees() == 0);
}

#[test]
fn a_project_in_a_folder_of_its_repository_lands_too() {
    let mut world = World::orchard("");
    world.sh("mkdir app; touch app/keep; mv .paircode app/; git add app/keep; git commit -qm app");
    world.project.push("app");
    world.ok(&["trust"]);
    world
        .typed("drive pear --flow execute --base main --verify 'test -e keep'")
        .exits(0);
    world.ok(&["land"]);
    assert!(world.exists("pear.txt") && world.worktrees() == 0);
}

#[test]
fn a_ticket_may_edit_what_the_one_before_it_made() {
    let world = World::orchard("alpha/execute/*) echo $word >> basket; sum_up Put;;");
    world
        .queue("## apple\n## pear\nafter: 1\n", "--verify true")
        .exits(0);
    world.wait_for_morning();
    world.ok(&["land", "--all"]);
    assert_eq!(world.read("basket"), "apple\npear\n");
}

#[test]
fn a_landing_that_was_undone_is_kept_and_lands_again_but_a_rebased_one_does_not() {
    let world = World::orchard("");
    world.config("verify: 'true'");
    world.grow("pear");
    world.ok(&["land"]);
    world.git("reset -q --hard HEAD~");
    has(&world.ok(&["clean"]), "keeping focus-01-pear");
    refuses(&world, "land --all", "no job is ready");
    world.ok(&["land", "--focus", "pear"]);
    assert_eq!(world.subjects(), ["Add pear", "work"]);
    world.sh("echo other > pear.txt; git commit -qa --amend --no-edit");
    has(&world.ok(&["land"]), "has already landed");
}

#[test]
fn edits_in_the_worktree_are_reviewed_by_any_later_pass() {
    let world = World::orchard("");
    world.grow("pear");
    world.sh("for w in ../state/worktrees/*/*/; do echo BY-HAND > $w/notes; done");
    world.typed("drive --continue more").exits(0);
    has(&world.prompt("a/execute/review"), "+BY-HAND");
    world.ok(&["land"]);
    assert!(world.exists("notes"));
}

#[test]
fn the_restore_that_a_refusal_offers_works_on_that_job() {
    let world = World::orchard("");
    world.grow("pear");
    world.sh("for w in ../state/worktrees/*/*/; do touch $w/notes; done");
    world.grow("plum");
    let refusal = world.typed("land --focus pear").exits(1).err;
    let offer = refusal
        .split('`')
        .find(|it| it.contains("restore"))
        .unwrap();
    world.typed(offer.trim_start_matches("paircode")).exits(0);
    world.typed("land --focus pear").exits(0);
}

#[test]
fn commits_of_the_users_on_the_jobs_branch_are_not_dropped() {
    let world = World::orchard("");
    world.grow("pear");
    world.sh("git switch -q paircode/focus-01-pear");
    world.sh("touch fix; git add fix; git commit -qm fix; git switch -q main");
    refuses(&world, "land", "has commits from after the job (fix)");
}

#[test]
fn ignored_files_of_a_worktree_are_saved_unless_they_are_copies_or_output() {
    let world = World::orchard("");
    world.write(".gitignore", "*.db\ntarget\n");
    world.commit();
    world.write("copied.db", "rows");
    world.config("copy: [copied.db]");
    world.grow("pear --verify 'test -e copied.db'");
    world.sh("cd ../state/worktrees/*/*/; echo rows > mine.db; mkdir target; touch target/out");
    world.ok(&["land"]);
    assert_eq!(world.sh("ls ../state/projects/*/left/*"), "mine.db\n");
}

#[test]
fn a_worktree_with_work_in_a_submodule_stays() {
    let world = World::orchard("alpha/execute/*) echo edited > lib/README.md;;");
    world.git("clone -q . ../lib");
    world.git("submodule add -q ../lib lib");
    world.commit();
    world.typed("drive pear --worktree --flow execute").exits(3);
    has(&world.ok(&["land", "--force"]), "such as in a submodule");
    world.ok(&["clean"]);
    assert_eq!(
        world.sh("cat ../state/worktrees/*/*/lib/README.md"),
        "edited\n"
    );
}

#[test]
fn a_hook_cannot_stage_what_the_tests_left() {
    let world = World::orchard("");
    world.grow("pear");
    world.hook("pre-commit", "git add -A");
    world.ok(&["land", "--verify", "touch test-output"]);
    assert_eq!(world.git("show --format= --name-only"), "pear.txt\n");
}

#[test]
fn a_job_lands_on_the_branch_that_it_is_for() {
    let world = World::orchard("");
    world.git("branch release");
    world.grow("pear --verify true --base release");
    world.grow("fig --verify true");
    refuses(&world, "land --focus pear", "is for the branch release");
    world.git("switch -q release");
    has(
        &world.typed("land --all").exits(0).err,
        "focus-02-fig is for the branch main",
    );
    assert_eq!(world.subjects(), ["Add pear", "work"]);
    world.ok(&["land", "--all", "--here"]);
    assert_eq!(world.report("fig")["landed"]["branch"], "release");
}

#[rstest]
#[case::a_new_check("verify: test ! -e pear.txt", "verify is red")]
#[case::a_stale_file("verify: ls > README.md", "verify rewrites README.md")]
fn what_lands_has_passed_todays_tests_as_it_is(#[case] config: &str, #[case] why: &str) {
    let world = World::orchard("");
    world.config("verify: 'true'");
    world.grow("pear");
    world.config(config);
    refuses(&world, "land", why);
}

#[test]
fn if_git_cannot_write_one_file_the_others_are_put_back() {
    let world = World::orchard("alpha/execute/*) echo more | tee -a README.md z.bin >/dev/null;;");
    world.program("smudge", r#"[ -e "$NOTES/down" ] && [ "$(cat "$NOTES/down")" = "$PWD" ] && [ -e pear.txt ] && exit 1; exec cat"#);
    world.sh("git config filter.f.clean cat; git config filter.f.smudge smudge; git config filter.f.required true");
    world.sh("echo '*.bin filter=f' > .gitattributes; echo old > z.bin");
    world.commit();
    world.grow("pear");
    world.sh("pwd > $NOTES/down");
    refuses(&world, "land", "nothing was landed");
    world.sh("rm $NOTES/down");
    world.ok(&["land"]);
}

#[test]
fn a_hook_may_leave_a_process_behind_or_commit_while_the_index_moves() {
    let world = World::orchard("");
    world.grow("pear");
    world.hook(
        "post-commit",
        r#"(while [ -d "$NOTES" ]; do sleep 0.1; done) &"#,
    );
    let project = world.project.display();
    world.hook(
        "post-index-change",
        &format!(
            "[ $PWD = {project} -a -e pear.txt ] && mkdir ../once && git commit -qm mine; true"
        ),
    );
    world.run(&["land"]).exits(1);
    world.ok(&["land"]);
    assert_eq!(world.subjects(), ["mine", "work"]);
    assert_eq!(world.git("status --short -- . ':!.paircode'"), "");
}

#[test]
fn a_shallow_clone_lands_one_job_after_another() {
    let mut world = World::orchard("");
    world.sh("git commit -q --allow-empty -m second; git clone -q --depth 1 file://$PWD ../shallow; cp -r .paircode ../shallow");
    world.project = world.dir.join("shallow");
    world.sh("git config user.name Ada; git config user.email ada@example.com");
    world.config("verify: 'true'");
    world.grow("fig");
    world.grow("pear");
    world.ok(&["land", "--all"]);
    assert_eq!(world.subjects(), ["Add pear", "Add fig", "second"]);
}
