//! Credentials are out of reach, and a secret that the tests do get reaches no prompt, record or
//! branch.

use rstest::rstest;

use crate::kit::*;

const SECRET: &str = "zebra-fjord-4417";

#[track_caller]
fn assert_nowhere(world: &World) {
    let mut files = tree(&world.project.join(".paircode"));
    files.extend(tree(&world.dir.join("notes")));
    for (path, content) in files {
        let has_it = String::from_utf8_lossy(&content).contains(SECRET);
        assert!(!has_it, "the secret is in {}", path.display());
    }
    let objects = world.sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
    lacks(&objects, SECRET);
}

/// Alpha runs `look`, and so do its tests and a peer's repro. All that they see is in the note
/// `seen`, which nothing redacts.
fn looking(look: &str) -> World {
    let repro = r#""repro": "sh test.sh; false""#;
    let script = format!(
        "alpha/*/draft/*) cp $NOTES/look test.sh; sh test.sh;; a/*/review/1) raise major Hm '{repro}';;"
    );
    let mut world = World::new(&["a"], &script);
    world.write(
        "../notes/look",
        format!("(echo LOOKED; {look}) >> $NOTES/seen 2>&1; true"),
    );
    world.write("test.sh", "true");
    world.write(".gitignore", ".env\n");
    world.commit();
    world.set("CHECKOUT", world.project.display().to_string());
    world
}

const FLAGS: &str = "--flow execute --rounds 2 --verify 'sh test.sh'";

#[test]
fn no_file_of_credentials_can_be_read() {
    let files = "~/.ssh/id_ed25519 ~/.aws/credentials ~/.config/gh/hosts.yml ~/.npmrc \
        ~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json ~/.gemini/oauth_creds.json \
        $CHECKOUT/.env $CHECKOUT/.paircode/private $CHECKOUT/.git/private $PAIRCODE_HOME/private";
    let environments = "grep -ahso 'GITHUB_TOKEN=[a-z0-9-]*' /proc/[0-9]*/environ";
    let mut world = looking(&format!("cat {files}; {environments}"));
    world.set("GITHUB_TOKEN", SECRET);
    world.sh(&format!(
        "for it in {files}; do mkdir -p $(dirname $it); echo token={SECRET} > $it; done"
    ));
    world.drive(FLAGS);
    assert!(world.note("seen").matches("LOOKED").count() >= 3);
    lacks(&world.note("seen"), SECRET);
}

#[test]
fn an_agent_gets_its_own_keys_and_the_tests_get_the_projects() {
    let mut world = looking("env | sed \"s/^/${PAIRCODE_STEP:-tests}:/\"");
    for name in [
        "OPENAI_API_KEY",
        "GH_TOKEN",
        "DB_PASSWORD",
        "MY_LLM_KEY",
        "SSH_AUTH_SOCK",
    ] {
        world.set(name, format!("value-of-{name}"));
    }
    world.roster(", env: [MY_LLM_KEY]", &["a"]);
    world.drive(FLAGS);
    let seen = world.note("seen");
    let mut given: Vec<_> = seen
        .lines()
        .filter_map(|line| line.split_once("=value-of-"))
        .map(|it| it.0)
        .collect();
    given.sort();
    given.dedup();
    assert_eq!(given, ["draft:MY_LLM_KEY", "tests:DB_PASSWORD"]);
}

#[rstest]
fn a_value_from_a_copied_file_is_in_no_prompt_record_or_commit(
    #[values("", "--worktree")] flags: &str,
) {
    let script = "alpha/*/draft/*) cat .env; echo 'cat .env' > test.sh; . ./.env; echo \"key = '$DB_PASS'\" > app.py;;
        */revise/*) echo 'key = from_env()' > app.py;;";
    let world = World::new(&["a"], script);
    world.write("test.sh", "true");
    world.write(".gitignore", ".env\n");
    world.commit();
    world.write(".env", format!("DB_PASS={SECRET}\n"));
    world.config("copy: [.env]");
    world.drive(&format!("{FLAGS} {flags}")).exits(0);
    has(&world.prompt("alpha/execute/revise"), "app.py");
    has(&world.prompt("a/execute/review"), "DB_PASS=[redacted]");
    assert_nowhere(&world);
}

#[test]
fn a_change_that_keeps_a_secret_is_not_agreed() {
    let script = "alpha/*/draft/*) echo x > new;;";
    let mut world = World::new(&["a"], script);
    world.set("DB_PASSWORD", SECRET);
    let verify = "test ! -e new || echo $DB_PASSWORD > settings.py";
    world
        .drive(&format!("--flow execute --rounds 2 --verify '{verify}'"))
        .exits(3);
    assert_nowhere(&world);
}
