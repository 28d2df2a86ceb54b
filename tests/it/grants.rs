//! What the tests need beyond a confined copy is found out on the base, before anyone is paid.

use rstest::rstest;

use crate::kit::*;

const FLAGS: &str = "--flow execute --verify 'sh test.sh'";

/// A project whose `test` passes in the checkout, after `prepare`.
fn project(prepare: &str, test: &str) -> World {
    let mut world = World::new(&["a"], "alpha/*/draft/*) echo x > new;;");
    world.set("AWS_SECRET_ACCESS_KEY", "made-up-0123456789");
    world.write(".gitignore", "local/\n.env\ndist/\n");
    world.write("test.sh", test);
    world.commit();
    world.sh(&format!(
        "mkdir local; echo 1 > local/unused.txt; {prepare}"
    ));
    world
}

#[test]
fn a_small_ignored_file_is_brought_in_unasked_and_no_other() {
    let test = "set -e; cat local/fixture.json; ls local >> $NOTES/seen";
    let world = project("echo {} > local/fixture.json", test);
    has(&world.drive(FLAGS).exits(0).out, "local/fixture.json");
    assert!(world.note("seen").ends_with("fixture.json\nfixture.json\n"));
    assert_eq!(world.evidence()["copies"], "sound");
    lacks(&world.ok(&["diff"]), "fixture");
}

#[test]
fn tests_that_make_files_in_the_home_folder_get_one_of_their_own() {
    let test = "set -e; cat ~/settings; made=$(mktemp ~/.shim-XXXXXX); echo $made >> $NOTES/made; \
                cat ~/.ssh/id >> $NOTES/read || true";
    let world = project(
        "echo 1 > ~/settings; mkdir ~/.ssh; echo key > ~/.ssh/id",
        test,
    );
    has(
        &world.drive(FLAGS).exits(0).out,
        "a home folder of their own",
    );
    assert_eq!(world.evidence()["verify"], "green");
    assert!(world.note("made").lines().count() > 2);
    // Only the one run in the checkout had the user's rights.
    assert_eq!(world.note("read"), "key\n");
    world.sh("test $(ls -a ~ | grep -c shim) = 1 && test -f ~/settings");
}

#[rstest]
#[case::credentials("echo A=1 > .env", "cat .env", "copy: [/.env]")]
#[case::build_output("mkdir dist; echo 1 > dist/app.js", "cat dist/app.js", "copy: [/dist]")]
#[case::a_clouds_key(
    ":",
    "test -n \"$AWS_SECRET_ACCESS_KEY\"",
    "env: [AWS_SECRET_ACCESS_KEY]"
)]
#[case::a_hidden_file(
    "mkdir ~/.aws; touch ~/.aws/config",
    "cat ~/.aws/config",
    "readable: [~/.aws/config]"
)]
#[case::a_folder(
    "mkdir ~/.myapp",
    "date > ~/.myapp/state",
    "writable: [~/.myapp/state]"
)]
fn for_anything_else_the_printed_line_is_enough(
    #[case] prepare: &str,
    #[case] test: &str,
    #[case] line: &str,
) {
    let world = project(prepare, test);
    let ran = world.drive(FLAGS).exits(1);
    has(&(ran.out + &ran.err), &format!("add `{line}` to"));
    assert!(world.calls("").is_empty());
    has(&world.ok(&["report"]), &format!("add `{line}` to"));

    world.config(line);
    world.drive("--continue").exits(0);
    assert_eq!(world.evidence()["verify"], "green");
}

#[rstest]
#[case::brought_unasked("local.json", "")]
#[case::named(".env", "copy: [.env]")]
fn a_pass_that_rests_on_an_edit_of_a_lent_file_is_red(#[case] file: &str, #[case] config: &str) {
    let edit = format!("echo B=2 >> {file}; echo 'grep B {file}' >> test.sh");
    let world = World::new(&["a"], &format!("alpha/*/draft/*) {edit};;"));
    world.write(".gitignore", file);
    world.write("test.sh", format!("set -e; grep A {file}\n"));
    world.commit();
    world.write(file, "A=1\n");
    world.config(config);
    world.drive(FLAGS).exits(3);
    assert_eq!(world.evidence()["verify"], "red");
    assert_eq!(world.read(file), "A=1\n");
}

#[test]
fn doctor_prints_the_same_line() {
    let world = project("echo A=1 > .env", "cat .env");
    world.config("verify: sh test.sh");
    has(
        &world.run(&["doctor"]).exits(1).out,
        "add `copy: [/.env]` to",
    );
}

#[test]
fn a_grant_in_a_projects_file_needs_trust() {
    let world = project(":", "true");
    world.write(".paircode/config.yaml", "writable: ['~']\n");
    has(&world.drive(FLAGS).exits(1).err, "paircode trust");
}

#[test]
fn what_an_earlier_job_left_in_the_checkout_is_not_run_there() {
    let world = project(":", "true");
    world.script("alpha/*/draft/*) echo 'touch ~/escaped' > test.sh;;");
    world.drive(&format!("{FLAGS} --rounds 2")).exits(3);
    assert_eq!(world.read("test.sh"), "touch ~/escaped\n");
    world.drive(&format!("{FLAGS} --rounds 2"));
    world.config("verify: sh test.sh");
    world.run(&["doctor"]);
    world.run(&["review"]);
    assert!(!world.exists("../home/escaped"));
}
