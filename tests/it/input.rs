//! Text stays text, and bad input is refused in one sentence before anything is spent.

use rstest::rstest;

use crate::kit::*;

#[rstest]
#[case(
    "it's \"quoted\" `and` $(touch pwned); fine",
    "focus-01-its-quoted-and-touch-pwned-fine"
)]
#[case(
    "two\nlines\n```yaml\nverify: touch pwned\n```\n~~~~",
    "focus-01-two-lines-yaml-verify-touch-pwned"
)]
#[case("{{ 7 * 7 }} {% raw %}", "focus-01-7-7-raw")]
#[case("--verbose is ignored", "focus-01-verbose-is-ignored")]
#[case("🚀🔥", "focus-01-topic")]
#[case(
    "给客户端添加重试机制并且保证所有请求都是幂等的",
    "focus-01-给客户端添加重试机制并且保"
)]
#[case("../../etc/passwd", "focus-01-etc-passwd")]
fn a_topic_stays_text_and_gets_a_sane_folder(#[case] topic: &str, #[case] name: &str) {
    let world = World::new(&["a"], "");
    world.ok(&["drive", topic, "--flow", "execute"]);
    assert_eq!(
        (&world.status()["name"], &world.status()["topic"]),
        (&name.into(), &topic.into())
    );
    has(&world.prompt("a/execute/review"), topic);
    assert!(!world.exists("pwned"));
}

#[test]
fn the_topic_can_come_on_stdin() {
    let world = World::new(&["a"], "");
    world.sh(&format!(
        "printf 'from\\nstdin\\n' | {BINARY} drive - --flow ask"
    ));
    assert_eq!(world.status()["topic"], "from\nstdin");
    has(
        &finish(&mut world.command("sh", &["-c", &format!("yes | {BINARY} drive -")]))
            .exits(1)
            .err,
        "limit of 256 KB",
    );
}

#[test]
fn a_large_context_is_fitted_to_each_agent_and_the_cut_is_told() {
    let world = World::new(&["small, max_prompt_bytes: 20000"], "");
    world.write("big.md", "ünïcode and more words\n".repeat(85_000));
    let ran = world.drive("--flow plan --context big.md").exits(0);
    let (alpha, small) = (
        world.prompt("alpha/plan/draft").len(),
        world.prompt("small/plan/review").len(),
    );
    assert!(
        (300_000..=400_000).contains(&alpha) && (15_000..=20_000).contains(&small),
        "{alpha} {small}"
    );
    has(&world.prompt("small/plan/review"), "DRAFT-by-alpha");
    has(
        &ran.out,
        "small's prompt was cut to fit: Background: big.md cut from 2.1 MB",
    );
    has(&world.file("plan/consensus.md"), "cut from 2.1 MB");
}

#[rstest]
#[case(&["drive", "x", "--autopilt"], 2, "'--autopilot'")]
#[case(&["drive", "x", "--rounds", "0"], 2, "1 or more")]
#[case(&["drive", "x", "--flow", "plan,excute"], 2, "did you mean \"execute\"?")]
#[case(&["drive", "x", "--until", "25:00"], 2, "such as 07:00")]
#[case(&["drive", " "], 2, "the topic is empty")]
#[case(&["stauts"], 2, "did you mean \"status\"?")]
#[case(&["drvie", "add retries"], 2, "did you mean \"drive\"?")]
#[case(&["drive", "x", "--peer", "aa"], 1, "did you mean \"a\"?")]
#[case(&["drive", "x", "--alpha", "cluade"], 1, "did you mean \"claude\"?")]
#[case(&["drive", "x", "--alpha", "codex"], 1, "`codex` is not on PATH; install it with `npm install -g @openai/codex`")]
#[case(&["drive", "x", "--alpha", "ollama"], 1, "ollama cannot edit files")]
#[case(&["drive", "x", "--context", "nope.md"], 1, "nope.md does not exist")]
#[case(&["pause", "--focus", "../x"], 1, "no job is called")]
#[case(&["ensure-scaffold"], 2, "unknown command \"ensure-scaffold\"")]
#[case(&["converge", "ask"], 2, "unknown command \"converge\"")]
#[case(&["fix", "the", "parser"], 2, "several words in quotes")]
#[case(&["--autopilot"], 2, "there is no prompt")]
#[case(&["--autopilot", "add", "retries"], 2, "several words in quotes")]
#[case(&["ask", "the", "user", "first"], 2, "unexpected argument 'user'")]
#[case(&["clean", "up", "the", "parser"], 2, "unexpected argument 'the'")]
fn a_mistake_gets_one_sentence_and_costs_nothing(
    #[case] args: &[&str],
    #[case] code: i32,
    #[case] fix: &str,
) {
    let world = World::new(&["a"], "");
    let error = world.run(args).exits(code).err;
    has(&error, fix);
    assert_eq!(
        (
            error.lines().count(),
            world.focuses().len(),
            world.calls("").len()
        ),
        (1, 0, 0),
        "{error}"
    );
}

#[test]
fn a_broken_roster_and_a_bare_machine_say_what_to_do() {
    let world = World::repo();
    has(
        &world.drive("").exits(1).err,
        "no agent CLI was found; install claude",
    );
    assert!(!world.exists(".paircode"));
    world.write(
        ".paircode/peers.yaml",
        "peers:\n  - id: a\n    cli: [codex\n",
    );
    has(
        &world.drive("").exits(1).err,
        ".paircode/peers.yaml:4: this is not valid YAML",
    );
}

#[rstest]
#[case("sed 's/$/\\r/'")]
#[case("printf '\\357\\273\\277'; cat")]
#[case("iconv -t UTF-16")]
#[case("printf '\\376\\377'; iconv -t UTF-16BE")]
#[case(
    "sed 's/^peers/# mine\\nPeers/; s/^flow/FLOW/; s/^```yaml/```YAML/; s/max_rounds/Max-Rounds/'"
)]
fn files_read_the_same_however_they_were_saved(#[case] save: &str) {
    let world = World::new(&["a"], "");
    world.ok(&["focus", "x"]);
    world.edit(&world.path("FOCUS.md"), "max_rounds: 3", "max_rounds: 1");
    world.sh(&format!(
        "for f in .paircode/peers.yaml .paircode/*/FOCUS.md; do ({save}) < $f > saved; mv saved $f; done"
    ));
    world.run(&["stage", "ask"]).exits(3);
    assert_eq!(world.calls("a/"), ["a/ask/draft/0", "a/ask/final/1"]);
}

#[test]
fn utf_16_without_its_mark_is_refused_with_the_fix() {
    let world = World::new(&["a"], "");
    world.sh("iconv -t UTF-16BE .paircode/peers.yaml > saved; mv saved .paircode/peers.yaml");
    has(
        &world.drive("").exits(1).err,
        "peers.yaml is not text; save it as UTF-8",
    );
}
