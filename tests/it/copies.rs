//! Worktrees, peers' sandboxes and the copy for commands all behave like the project.

use rstest::rstest;

use crate::kit::*;

const EDIT: &str = "alpha/execute/draft/*) echo by-alpha >> new.txt;;";

/// The command must pass in the job's own tree, in the control run, and for a peer.
fn passes_everywhere(world: World, flags: &str, command: &str) -> World {
    write(&world.dir.join("check.sh"), command);
    let check = format!("sh -e {}/check.sh", world.dir.display());
    let script =
        format!("{EDIT} a/*/review/*) {check} > $NOTES/peer 2>&1 && echo passed >> $NOTES/peer;;");
    let world = world.with_agents(&["a, mode: pair-code"], &script);
    world
        .drive(&format!("--flow execute {flags} --verify '{check}'"))
        .exits(0);
    assert_eq!(world.evidence()["copies"], "sound", "{}", world.journey());
    has(&world.note("peer"), "passed");
    assert_eq!(world.ok(&["diff", "--stat"]).lines().count(), 2);
    world
}

#[rstest]
fn named_files_and_the_set_up_are_in_every_copy_and_in_no_change(
    #[values("", "--worktree")] flags: &str,
) {
    let world = World::repo();
    world.sh("printf '*.cfg\\ndata/\\n' > .gitignore; printf 'a.cfg\\r\\n' > .worktreeinclude");
    world.commit();
    world.sh("mkdir -p sub data/deep; touch a.cfg sub/a.cfg other.cfg data/deep/b made");
    world.write(
        ".paircode/config.yaml",
        "copy: data/deep\nsetup: test -e a.cfg && test ! -e other.cfg && touch made\n",
    );
    passes_everywhere(world, flags, "ls a.cfg sub/a.cfg data/deep/b made");
}

#[test]
fn reviewers_copies_are_reused_and_set_up_again_only_when_the_lock_file_changes() {
    let world = World::new(&["a, mode: pair-code"], EDIT);
    world.write("Cargo.lock", "1");
    world.config("verify: 'true'\nsetup: basename $PWD >> $NOTES/set-up\n");
    for _ in 0..3 {
        world.detach("--flow execute");
    }
    world.wait("all", || {
        world.focuses().iter().all(|focus| focus["state"] == "done")
    });
    assert_eq!(world.note("set-up"), "copy\n_proof\na\ncopy\ncopy\n");
    assert_eq!(
        world.sh("ls -d ../state/projects/*/sandbox-* | wc -l"),
        "1\n"
    );
    world.write("Cargo.lock", "2");
    world.drive("--flow execute").exits(0);
    let all = "copy\n_proof\na\ncopy\ncopy\ncopy\n_proof\na\n";
    assert_eq!(world.note("set-up"), all);
}

#[test]
fn a_set_up_meets_nothing_that_a_peer_left_and_alphas_code_is_confined() {
    let script = "alpha/*/draft/*) echo 2 > Cargo.lock;; a/*/draft/*) touch left.cfg;; a/*/review/*) cat result > $NOTES/result;;";
    let world = World::new(&["a, mode: pair-code"], script);
    world.sh("echo '*.cfg' > .gitignore; echo 1 > Cargo.lock");
    world.config("setup: '{ ls *.cfg; touch ~/escaped-$(cat Cargo.lock); echo done; } 2>/dev/null > result'\n");
    world.drive("--flow execute").exits(0);
    assert_eq!(
        (world.note("result"), world.sh("find ~ -name 'escaped*'")),
        ("done\n".into(), String::new())
    );
}

#[test]
fn a_set_up_that_fails_is_told_before_anyone_is_paid_and_can_be_mended() {
    let world = World::new(&["a"], EDIT);
    world.sh("echo local.cfg > .git/info/exclude; touch local.cfg");
    world.config("setup: echo no-network; exit 3");
    let driven = world.drive("--worktree --verify 'cat local.cfg'").exits(1);
    has(
        &driven.out,
        "the set-up `echo no-network; exit 3` failed with exit 3",
    );
    assert!(world.calls("").is_empty());
    world.config("copy: local.cfg\n");
    world.ok(&["resume"]);
    world.wait_state("done");
    assert_eq!(world.outcomes(), ["agreed"; 4]);
}

#[test]
fn alpha_can_mend_a_set_up_that_it_broke() {
    let script = "alpha/*/draft/*) echo 2 > Cargo.lock; touch broken;; */revise/*) rm broken;;";
    let world = World::new(&["a"], script);
    world.config("verify: 'true'\nsetup: test ! -e broken\n");
    world.drive("--flow execute --worktree").exits(0);
    assert_eq!(world.calls("alpha/execute/revise").len(), 1);
}

#[test]
fn a_copy_that_an_earlier_job_spoiled_is_made_afresh() {
    let script = format!(r#"{EDIT} a/*/review/1) raise minor Hm '"repro": "touch stale.cfg"';;"#);
    let world = World::new(&["a"], &script);
    world.write(".gitignore", "*.cfg\n");
    for _ in 0..2 {
        world
            .drive("--flow execute --verify 'test ! -e stale.cfg'")
            .exits(0);
        assert_eq!(world.evidence()["copies"], "sound");
    }
    has(&world.journey(), "running them once more");
}

#[test]
fn stop_ends_a_set_up() {
    let world = World::new(&["a"], "");
    world.config("verify: 'true'\nsetup: echo $$ > $NOTES/pid; exec sleep 600\n");
    world.detach("--flow execute");
    world.wait("the set-up", || world.note("pid").ends_with('\n'));
    world.ok(&["stop"]);
    world.wait_state("stopped");
    assert!(!alive(world.note("pid").trim().parse().unwrap()));
}

#[rstest]
#[case::in_the_command("cd PROJECT && test ! -e new.txt")]
#[case::in_the_environment("test ! -e $SOURCES/new.txt")]
#[case::in_a_workspaces_link("test ! -e node_modules/own/new.txt")]
#[case::in_an_absolute_link("test ! -e node_modules/linked/new.txt")]
fn a_path_into_the_checkout_leads_into_the_worktree(#[case] verify: &str) {
    let mut world = World::new(&["a"], EDIT);
    world.sh("mkdir node_modules; ln -s .. node_modules/own; ln -s $PWD node_modules/linked");
    let project = world.project.display().to_string();
    world.set("SOURCES", &project);
    let verify = verify.replace("PROJECT", &project);
    world
        .drive(&format!(
            "--flow execute --worktree --rounds 2 --verify '{verify}'"
        ))
        .exits(3);
    assert_eq!(world.evidence()["verify"], "red");
}

#[rstest]
#[case::shallow("--depth 1", "", "git log --oneline; git describe --tags")]
#[case::partial("--filter=blob:none", "", "git log -p | grep first-draft")]
#[case::sparse(
    "--sparse",
    "sparse-checkout set lib",
    "ls lib/a; test ! -e docs; test -z \"$(git status -s docs)\""
)]
#[case::partial_and_sparse(
    "--filter=blob:none --sparse",
    "remote set-url origin /gone",
    "ls README.md"
)]
#[case::submodules("--recurse-submodules", "", "ls sub/inner; git -C sub log")]
fn every_kind_of_clone_can_be_copied(
    #[case] clone: &str,
    #[case] then: &str,
    #[case] command: &str,
    #[values("", "--worktree")] flags: &str,
) {
    let world = World::repo();
    world.sh("mkdir lib docs ../sub; echo first-draft | tee lib/a > docs/b; touch ../sub/inner");
    for git in ["init -q", "add .", "commit -qm inner"] {
        world.git(&format!("-C ../sub {git}"));
    }
    world.commit();
    world.git(&format!("submodule -q add {}/sub sub", world.dir.display()));
    world
        .sh("echo second | tee lib/a > docs/b; git config uploadpack.allowFilter true; git tag v0");
    world.commit();
    world.sh("git tag v1; mv $PWD ../origin; mkdir ../project");
    world.git(&format!(
        "clone -q {clone} file://{}/origin .",
        world.dir.display()
    ));
    world.git(if then.is_empty() { "status" } else { then });
    // Only the user's own git may fetch into the project.
    world.git("log -p -- lib >/dev/null 2>&1 || :");
    passes_everywhere(world, flags, command);
}

#[rstest]
fn files_in_lfs_are_there_and_unchanged(#[values("", "--worktree")] flags: &str) {
    let world = World::repo();
    world.sh("git lfs install --skip-repo; git lfs track '*.bin'; echo real-content > asset.bin");
    world.commit();
    passes_everywhere(
        world,
        flags,
        "grep real-content asset.bin; test -z \"$(git status -s asset.bin)\"",
    );
}

/// Root may write anywhere, so the job runs without that power.
#[test]
fn a_read_only_folder_in_a_copy_stops_nothing() {
    let script = "alpha/*/draft/*) echo 1 > lib/a;; */revise/*) echo 2 > lib/a;;
        a/*/review/1) mkdir -p out/ro; touch out/ro/f; chmod a-w out/ro lib .; raise major Hm;;
        a/*/review/2) { cat lib/a; ls; } > $NOTES/seen;;";
    let world = World::new(&["a, mode: pair-code"], script);
    world.write("lib/a", "0\n");
    let drive = [
        "--user",
        "--map-user=1000",
        "--map-group=1000",
        BINARY,
        "drive",
        "topic",
        "--flow",
        "execute",
    ];
    finish(&mut world.command("unshare", &drive)).exits(0);
    assert_eq!(world.note("seen"), "2\nREADME.md\nlib\n");
}
