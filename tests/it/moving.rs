//! `send` and `take`: two worlds stand for two machines, with a bare remote between them.

use std::process::Stdio;

use nix::sys::signal::Signal;

use crate::kit::*;

const SECRET: &str = "sk-planted-0123456789";
const JOB: &str = "pear --flow execute --verify 'test -f README.md'";

/// Its alpha writes `pear.txt`. Its remote has `main`, with two commits.
fn first_machine(script: &str) -> World {
    let world = World::orchard(script);
    world.write(".gitignore", "*.local\n");
    world.commit();
    world.git("init -q --bare -b main ../remote.git");
    world.git("remote add origin ../remote.git");
    world.git("push -q origin main");
    world
}

/// A shallow clone with a detached HEAD and no identity.
fn runner(first: &World, script: &str) -> World {
    let world = World::empty();
    let remote = first.dir.join("remote.git");
    world.git(&format!("clone -q --depth 1 file://{} .", remote.display()));
    world.git("checkout -q --detach");
    let world = world.with_agents(&["a"], "");
    world.tend(script);
    world
}

fn terminate_when(world: &World, line: &str, is_time: impl FnMut() -> bool) {
    let words = shlex::split(line).unwrap();
    let mut command = world.paircode(&words.iter().map(String::as_str).collect::<Vec<_>>());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    world.wait("the time to stop", is_time);
    signal(child.id() as i32, Signal::SIGTERM);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(world.daemon(), None);
}

fn all_pushed_objects(first: &World) -> String {
    first.git("-C ../remote.git cat-file --batch-all-objects --batch")
}

fn worktree_of(world: &World) -> String {
    let taken = world.events("taken").pop().unwrap();
    taken["arrival"]["worktree"]["path"]
        .as_str()
        .unwrap()
        .into()
}

fn land(world: &World) {
    world.git("checkout -q main");
    world.git("config user.name Bo");
    world.git("config user.email bo@example.com");
    world.ok(&["land"]);
}

#[test]
fn a_job_cut_off_among_its_drafts_finishes_on_another_machine() {
    let mut first = first_machine(
        r#"alpha/execute/draft/*) echo half > half.txt; echo "$A_TOKEN" > key.local; touch "$NOTES/wrote"; hold never;;
           a/execute/draft/*) echo idea > idea.txt; echo "COLD-IDEA"; exit;;"#,
    );
    first.set("A_TOKEN", SECRET);
    first.roster("", &["a, mode: full-fork"]);
    first.write(".env", format!("KEY={SECRET}\n"));
    terminate_when(&first, &format!("drive {JOB} --foreground"), || {
        first.journey().contains("a drafted") && first.dir.join("notes/wrote").exists()
    });
    first.write(&first.path("logs/by-hand.log"), SECRET);
    let before = first.checkout();
    has(&first.run(&["send"]).exits(0).err, "not sent: .env");
    assert_eq!(first.checkout(), before);
    lacks(&all_pushed_objects(&first), SECRET);
    let refs = first.git("-C ../remote.git for-each-ref --format='%(refname)'");
    assert_eq!(refs.lines().count(), 2);
    has(&refs, "refs/heads/main\nrefs/paircode-jobs/pear-");

    // So the shallow clone lacks the commit that the job began at.
    first.git("commit -q --allow-empty -m later");
    first.git("push -q origin main");
    let second = runner(&first, "");
    second.roster("", &["a, mode: full-fork"]);
    second.ok(&["focus", "something else"]);
    let (before, name) = (second.checkout(), second.ok(&["take"]));
    let taken = second.ok(&["take", "--job", name.trim()]);
    has(&taken, "is focus-02-pear");
    has(&taken, "verify: \"test -f README.md\"");
    lacks(&second.git("log --all -p"), "idea");
    let refused = second.typed("drive --continue --foreground").exits(1);
    has(&refused.err, "paircode trust");
    assert!(second.calls("").is_empty());

    second.ok(&["trust"]);
    second.typed("drive --continue --foreground").exits(0);
    assert_eq!(second.calls("alpha/execute/draft").len(), 1);
    assert!(second.calls("a/execute/draft").is_empty());
    has(&second.file("execute/a-v1.md"), "COLD-IDEA");
    has(&second.file("execute/patches/draft-a.patch"), "+idea");
    assert_eq!(second.checkout(), before);
    lacks(&second.journey(), "#01");
    has(&second.ok(&["diff"]), "+half");
    land(&second);
    assert_eq!(second.read("pear.txt"), "pear after: half.txt\n");
    assert_eq!(second.worktrees(), 0);
}

#[test]
fn a_job_cut_off_after_a_review_goes_there_and_comes_back() {
    let laptop = first_machine("");
    let script = r#"a/execute/review/1) raise blocker NO-STALK;;
                    alpha/execute/revise/*) hold never;;"#;
    let first = runner(&laptop, script);
    let line = format!("drive {JOB} --worktree --foreground");
    terminate_when(&first, &line, || {
        !first.calls("alpha/execute/revise").is_empty()
    });
    first.ok(&["send"]);

    laptop.tend("alpha/execute/revise/*) echo stalk > stalk.txt; sum_up Mended;;");
    laptop.ok(&["take", "--job", "pear"]);
    has(&laptop.ok(&["take", "--job", "pear"]), "up to date");
    laptop.ok(&["trust"]);
    laptop.typed("drive --continue --foreground").exits(0);
    assert_eq!(
        laptop.calls(""),
        ["alpha/execute/revise/1", "a/execute/review/2"]
    );
    has(&laptop.prompt("alpha/"), "NO-STALK");
    has(
        &laptop.ok(&["take", "--job", "pear"]),
        "is ahead of the remote",
    );
    laptop.ok(&["send"]);

    has(&first.run(&["send"]).exits(1).err, "has gone on elsewhere");
    has(&first.ok(&["take"]), "here as focus-01-pear");
    first.ok(&["take", "--job", "pear"]);
    assert_eq!((first.focuses().len(), first.worktrees()), (1, 1));
    has(&first.ok(&["report"]), "Every stage agreed");
    assert_eq!(first.journey().matches("topic: pear").count(), 1);
    first.ok(&["trust"]);
    land(&first);
    assert!(first.exists("pear.txt") && first.exists("stalk.txt"));
}

#[test]
fn a_job_that_is_resumed_waits_until_the_other_machines_agents_are_trusted() {
    let first = first_machine("alpha/plan/draft/*) hold never;;");
    first.roster("", &["a, mode: pair-code"]);
    first.detach("--flow plan,execute --verify true");
    first.wait_told("a drafted");
    first.ok(&["pause", "MIND-THE-STALK"]);
    first.ok(&["stop"]);
    first.ok(&["send"]);

    let second = runner(&first, "");
    second.sh("rm .paircode/peers.yaml");
    let taken = second.ok(&["take", "--job", "topic"]);
    has(&taken, &format!("{}/agent.sh", first.dir.display()));
    second.ok(&["resume"]);
    second.wait_state("paused");
    has(&second.journey(), "paircode trust");
    assert!(second.calls("").is_empty());
    second.ok(&["stop"]);

    second.roster("", &["a, mode: pair-code"]);
    second.typed("drive --continue").exits(0);
    assert!(second.calls("a/plan/draft").is_empty());
    has(&second.prompt("alpha/plan/draft"), "MIND-THE-STALK");
    assert_eq!(second.evidence()["copies"], "sound");
    assert_eq!(second.evidence()["ran_in"], "worktree");
}

#[test]
fn records_that_have_diverged_are_refused_and_edits_by_hand_are_kept() {
    let script = "alpha/execute/*) echo $$ >> pear.txt; sum_up Built;;";
    let first = first_machine(script);
    first.grow("pear");
    first.ok(&["send"]);
    let second = runner(&first, script);
    second.ok(&["take", "--job", "pear"]);
    let edited = format!("{}/by-hand.txt", worktree_of(&second));
    second.write(&edited, "mine");
    first.typed("drive --continue riper").exits(0);
    first.ok(&["send"]);
    has(&second.ok(&["take", "--job", "pear"]), "stays");
    assert_eq!(second.read(&edited), "mine");

    first.typed("drive --continue sweeter").exits(0);
    first.ok(&["send"]);
    second.typed("drive --continue greener").exits(0);
    let (record, remote) = (second.file("events.jsonl"), first.git("ls-remote"));
    for line in ["take --job pear", "send"] {
        has(&second.typed(line).exits(1).err, "both here");
    }
    assert_eq!(second.file("events.jsonl"), record);
    assert_eq!(first.git("ls-remote"), remote);
}

#[test]
fn nothing_of_the_users_is_sent_unasked() {
    let mut first = first_machine("alpha/execute/draft/*) hold go;;");
    first.write("diary.txt", "dear diary\n");
    first.typed(&format!("drive {JOB} --detach")).exits(0);
    has(&first.run(&["send"]).exits(1).err, "paircode stop");
    first.release("go");
    first.wait_state("done");
    let refused = first.run(&["send"]).exits(1).err;
    has(&refused, "uncommitted work of yours (diary.txt)");
    first.set("DIARY_PASSWORD", "dear diary");
    let refused = first.typed("send --with-untracked").exits(1).err;
    has(&refused, "DIARY_PASSWORD, in diary.txt");
    lacks(&all_pushed_objects(&first), "diary");
    first.env.remove("DIARY_PASSWORD");
    first.write("later.txt", "after the job\n");
    has(
        &first.typed("send --with-untracked").exits(0).err,
        "diary.txt",
    );
    lacks(&all_pushed_objects(&first), "after the job");

    let second = runner(&first, "");
    second.ok(&["take", "--job", "pear"]);
    assert_eq!(second.evidence()["ran_in"], "checkout");
    second.git("checkout -q main");
    second.git("config user.name Bo");
    second.git("config user.email bo@example.com");
    has(&second.run(&["land"]).exits(1).err, "paircode trust");
    second.ok(&["trust"]);
    land(&second);
    assert!(second.exists("pear.txt") && !second.exists("diary.txt"));
}

#[test]
fn a_take_that_was_cut_off_is_run_again() {
    let first = first_machine("");
    first.typed("drive pear --flow plan").exits(0);
    first.ok(&["send"]);
    let second = runner(&first, "");
    let git = real::plain_path().join("git");
    let dies = format!("case \"$*\" in *update-ref*) kill -9 $PPID;; esac; exec {git:?} \"$@\"");
    second.program("git", &dies);
    assert_ne!(second.typed("take --job pear").code, 0);
    second.sh("rm ../bin/git");
    assert_eq!((second.focuses().len(), second.worktrees()), (0, 1));
    has(&second.ok(&["take", "--job", "pear"]), "focus-01-pear");
    assert_eq!(second.worktrees(), 1);
    second.typed("drive --continue --flow execute").exits(0);
    assert!(second.calls("alpha/plan").is_empty() && !second.exists("pear.txt"));
}

#[test]
fn mistakes_name_their_fix() {
    let world = first_machine("");
    has(&world.typed("take --job plum").exits(1).err, "lists those");
    has(
        &world.typed("take --remote up").exits(1).err,
        "git remote add",
    );
    has(
        &world.typed("take pear-0123abcd").exits(1).err,
        "has no job",
    );
    has(&world.typed("send emails").exits(1).err, "no job is called");
}

#[test]
fn a_stale_send_does_not_replace_edits_that_were_made_by_hand_elsewhere() {
    let first = first_machine("");
    first.grow("pear");
    first.ok(&["send"]);
    let second = runner(&first, "");
    second.typed("take --job pear").exits(0);
    second.sh(&format!("touch {}/by-hand", worktree_of(&second)));
    has(
        &second.run(&["send"]).exits(0).err,
        "after its last checkpoint: by-hand",
    );
    has(&first.run(&["send"]).exits(1).err, "has gone on elsewhere");
    has(&first.typed("take --job pear").exits(0).out, "by-hand");
    first.ok(&["send"]);
}

#[test]
fn uncommitted_edits_of_the_users_travel_only_on_request() {
    let first = first_machine("");
    first.typed("drive pear --flow plan").exits(0);
    first.write("README.md", "PRIVATE-LINE\n");
    has(
        &first.run(&["send"]).exits(1).err,
        "uncommitted work of yours (README.md)",
    );
    lacks(&all_pushed_objects(&first), "PRIVATE-LINE");
    first.ok(&["send", "--with-untracked"]);
}

#[test]
fn take_names_the_job_before_it_and_every_command_that_trust_would_allow() {
    let first = first_machine("");
    first.grow("apple");
    first.grow("pear --after apple --verify true");
    first.edit(
        &first.path("FOCUS.md"),
        "verify: \"true\"",
        "verify: echo edited",
    );
    first.ok(&["send"]);
    let taken = runner(&first, "").typed("take --job pear").exits(0).out;
    has(&taken, "it builds on focus-01-apple");
    has(&taken, "echo edited");
}

#[test]
fn a_job_whose_dispute_was_decided_by_a_crux_can_be_taken() {
    let first = first_machine(
        "a/*/review/1) raise blocker Hm;; a/*/review/*) review upheld '';; */revise/*) answer rejected;;",
    );
    first
        .typed(&format!("drive {JOB} --worktree --rounds 5"))
        .exits(3);
    first.ok(&["crux", "accept", "F1", "Do both."]);
    let sent = first.ok(&["send", "1"]);
    let other = runner(&first, "");
    other.ok(&printed_command(&sent));
    other.ok(&["crux", "sync"]);
    has(&other.file("converged/pear/F1__hm.md"), "Do both.");
}
