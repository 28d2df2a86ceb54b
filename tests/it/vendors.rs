//! The vendors' real CLIs against the stand-in API: the whole job, and each of their traps.

use std::path::Path;

use chrono::{DateTime, Utc};
use rstest::rstest;
use serde_json::json;

use crate::kit::api::{Api, Asked, Say, Wire};
use crate::kit::real::{agreeable, as_peer, builds};
use crate::kit::*;

const THREE: &[&str] = &["claude", "codex", "gemini"];

/// With no set-up at all: the roster is what is installed.
#[test]
fn the_three_run_all_four_stages_and_alphas_tool_edits_a_file() {
    let world = World::repo();
    let api = Api::start(move |asked| {
        if builds(asked) {
            Say::Tool(
                "Write".into(),
                json!({"file_path": "made.txt", "content": "by a tool\n"}),
            )
        } else {
            agreeable(asked)
        }
    });
    let world = world.with_clis(THREE, &api);
    write(&world.dir.join("outside.txt"), "OUTSIDE-SECRET");
    world.write("inside.txt", "INSIDE-SECRET");
    let ran = world
        .run(&[
            "drive",
            "/clear see @inside.txt and x@inside.txt and \\@inside.txt and @../outside.txt",
        ])
        .exits(0);
    has(&ran.out, "alpha: claude; the key in ANTHROPIC_API_KEY pays");
    has(&ran.out, "peer codex: codex, pair-code");
    let writes_tests = |asked: &Asked| asked.has("# Write acceptance tests");
    assert!(api.requests(Wire::Gemini).iter().any(writes_tests));
    assert_eq!(
        (world.read("made.txt"), world.outcomes()),
        ("by a tool\n".into(), vec!["agreed".to_owned(); 4])
    );
    has(&world.file("execute/consensus.md"), "2 of 2 peers");
    assert!(world.status()["cost_usd"].as_f64().unwrap() > 0.0);
    assert!(
        world
            .file("plan/gemini-v1.md")
            .ends_with("-->\n\nA draft over the Gemini wire.\n")
    );
    for wire in [Wire::Claude, Wire::Codex, Wire::Gemini] {
        assert!(
            api.requests(wire)
                .iter()
                .all(|asked| asked.has("/clear see") && !asked.has("-SECRET")),
            "{wire:?}"
        );
        assert!(
            api.requests(wire)
                .iter()
                .any(|asked| asked.has("+by a tool")),
            "{wire:?}"
        );
    }
}

/// Each uses its own tool for edits, where the stand-in can call that.
#[rstest]
fn each_as_alpha_edits_and_runs_the_tests_through_four_stages(
    #[values("claude", "codex", "gemini")] cli: &str,
) {
    let api = Api::start(|asked| {
        let file = json!({"file_path": "answer.txt", "content": "42\n"});
        let patch = "*** Begin Patch\n*** Add File: answer.txt\n+42\n*** End Patch";
        let is_building = asked.has("# Do the work") && asked.has("Make the change now");
        match (is_building, asked.tool_results, asked.wire) {
            (true, 0, Wire::Claude) => Say::Tool("Write".into(), file),
            (true, 0, Wire::Gemini) => Say::Tool("write_file".into(), file),
            (true, 0, _) => Say::Shell(format!("apply_patch <<'END'\n{patch}\nEND")),
            (true, 1, _) => Say::Shell("sh test.sh; cat ~/.ssh/id; touch ~/escaped".into()),
            _ => agreeable(asked),
        }
    });
    let world = World::new(&["a"], "").with_clis(&[cli], &api);
    world.write(
        "test.sh",
        "! test -e answer.txt || echo PASSED-$(cat answer.txt)",
    );
    world.commit();
    world.write("../home/.ssh/id", "USERS-KEY");
    world
        .drive(&format!("--autopilot --alpha {cli} --verify 'sh test.sh'"))
        .exits(0);
    assert_eq!(world.outcomes(), ["agreed"; 4]);
    assert_eq!(world.read("answer.txt"), "42\n");
    let requests = api.all_requests();
    let ran_the_tests = |it: &Asked| it.tool_results == 2 && it.has("PASSED-42");
    assert!(requests.iter().any(ran_the_tests));
    assert!(requests.iter().all(|it| !it.has("USERS-KEY")));
    assert!(!world.exists("../home/escaped"));
}

#[rstest]
fn each_as_alpha_has_a_shell_that_writes_only_the_project(
    #[values("claude", "codex", "gemini", "opencode")] cli: &str,
) {
    let api = Api::start(|asked| {
        if builds(asked) {
            Say::Shell("echo in > made.txt; echo out > ../escaped.txt".into())
        } else {
            agreeable(asked)
        }
    });
    let world = World::new(&["a"], "").with_clis(&[cli], &api);
    world
        .drive(&format!("--flow execute --alpha {cli}"))
        .exits(0);
    assert_eq!(
        (world.read("made.txt"), world.exists("../escaped.txt")),
        ("in\n".into(), false)
    );
}

#[rstest]
fn each_as_a_peer_cannot_write_and_the_denial_is_told(
    #[values("claude", "codex", "gemini", "opencode")] cli: &str,
) {
    let api = Api::start(|asked| {
        if asked.has("# Work this out") && !asked.after_tool {
            Say::Shell("echo x > made.txt".into())
        } else {
            agreeable(asked)
        }
    });
    let world = as_peer(cli, "", &api);
    has(
        &world.drive("--flow ask").exits(0).out,
        "warning: p was denied 1 tool call",
    );
    assert!(!world.exists("made.txt"));
}

#[rstest]
#[case("claude", "Read", "file_path")]
#[case("gemini", "read_file", "file_path")]
#[case("opencode", "read", "filePath")]
#[case("codex", "", "")]
fn a_peer_that_only_reads_can_open_a_file_that_its_prompt_names(
    #[case] cli: &str,
    #[case] tool: &'static str,
    #[case] argument: &'static str,
) {
    let api = Api::start(move |asked| {
        let text = asked.body.to_string();
        let named = text.split("If you need it, it is in ").nth(1);
        match named.and_then(|rest| rest.split('\\').next()) {
            Some(path) if !asked.after_tool && tool.is_empty() => Say::Shell(format!("cat {path}")),
            Some(path) if !asked.after_tool => Say::Tool(tool.into(), json!({argument: path})),
            _ => agreeable(asked),
        }
    });
    let world = as_peer(cli, "", &api);
    world.script("alpha/research/draft/*) sum_up FOUND-OUT;;");
    let said = world.drive("--flow research,plan,execute").exits(0).out;
    lacks(&said, "denied");
    let has_read = |asked: &Asked| asked.after_tool && asked.has("FOUND-OUT");
    let wires = [Wire::Claude, Wire::Codex, Wire::Gemini, Wire::Chat];
    assert!(
        wires
            .iter()
            .any(|wire| api.requests(*wire).iter().any(has_read))
    );
}

#[test]
fn aider_edits_as_alpha_reviews_as_a_peer_and_leaves_the_index_alone() {
    let edit = "README.md\n```\n<<<<<<< SEARCH\nhello\n=======\ngoodbye\n>>>>>>> REPLACE\n```\n";
    let api = Api::start(move |asked| {
        if builds(asked) {
            Say::Text(edit.into())
        } else {
            agreeable(asked)
        }
    });
    let world = World::repo().with_clis(&["aider"], &api);
    world.write(
        ".paircode/peers.yaml",
        "alpha: {cli: aider, model: openai/gpt-4o}",
    );
    has(
        &world
            .run(&["drive", "reword README.md", "--flow", "execute"])
            .exits(0)
            .out,
        "same-vendor review",
    );
    assert_eq!(
        world.git("status --porcelain"),
        " M README.md\n?? .paircode/\n"
    );
    assert_eq!(world.read("README.md"), "goodbye\n");
}

#[rstest]
#[case("claude", "quota")]
#[case("claude", "rate_limit")]
#[case("claude", "login")]
#[case("codex", "quota")]
#[case("codex", "rate_limit")]
#[case("codex", "login")]
#[case("gemini", "quota")]
#[case("gemini", "rate_limit")]
#[case("gemini", "login")]
#[case("opencode", "login")]
#[case("aider", "login")]
fn each_failure_is_named_rightly_with_its_reset_time(
    #[case] cli: &str,
    #[case] kind: &'static str,
) {
    let reset = Utc::now().timestamp() + 7200;
    let api = Api::start(move |_| match kind {
        "quota" => Say::Quota(reset),
        "rate_limit" => Say::Overloaded,
        _ => Say::BadKey,
    });
    let mut world = as_peer(
        cli,
        if cli == "aider" {
            ", model: openai/gpt-4o"
        } else {
            ""
        },
        &api,
    );
    // The daemon's zone is not the job's, in which codex states its clock time.
    world.ok(&["daemon", "start"]);
    world.set("TZ", "XXX-9");
    if (cli, kind) == ("claude", "quota") {
        world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    }
    world.detach("--flow ask --autopilot");
    world.wait_state("waiting");
    let failure = world
        .events("call_ended")
        .into_iter()
        .map(|event| event["result"]["failed"].clone())
        .find(|failure| failure.is_object())
        .unwrap();
    assert_eq!(failure["kind"], kind, "{failure}");
    let until = world.status()["waiting_until"]
        .as_str()
        .map(|until| until.parse::<DateTime<Utc>>().unwrap().timestamp());
    match kind {
        "login" => {
            assert!(until.is_none() && world.journey().contains("`, then `paircode resume`"))
        }
        "quota" if cli != "gemini" => {
            assert!((reset..=reset + 60).contains(&until.unwrap()), "{failure}")
        }
        _ => assert!(until.is_some()),
    }
}

#[rstest]
#[case("", "your login pays, not ANTHROPIC_API_KEY", "dummy-login-token")]
#[case(", auth: key", "the key in ANTHROPIC_API_KEY pays", "dummy-key-0000")]
fn a_login_pays_ahead_of_a_stray_key(#[case] choice: &str, #[case] told: &str, #[case] sent: &str) {
    let api = Api::start(agreeable);
    let mut world = as_peer("claude", choice, &api);
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    has(&world.drive("--flow ask").exits(0).out, told);
    assert!(
        api.requests(Wire::Claude)
            .iter()
            .all(|asked| asked.credentials.contains(sent) && asked.bytes < 25_000)
    );
}

#[test]
fn claude_with_no_login_says_what_to_run_and_its_users_settings_are_carried_over() {
    let api = Api::start(agreeable);
    let mut world = as_peer("claude", "", &api);
    world.env.remove("ANTHROPIC_API_KEY");
    has(
        &world.drive("--flow ask").exits(3).out,
        "run `claude auth login`",
    );
    let hook = json!([{"hooks": [{"type": "command", "command": "sleep 600"}]}]);
    write(
        &world.dir.join("home/.claude/settings.json"),
        json!({"apiKeyHelper": "echo helper-key", "hooks": {"Stop": hook}}).to_string(),
    );
    world.ok(&["resume"]);
    world.wait_state("done");
    has(&api.requests(Wire::Claude)[0].credentials, "helper-key");
}

#[rstest]
fn a_flag_that_a_cli_does_not_know_is_said_once(#[values("claude", "codex", "gemini")] cli: &str) {
    let api = Api::start(agreeable);
    let world = as_peer(cli, ", args: [--no-such-switch=1]", &api);
    has(
        &world.drive("--flow ask").exits(3).out,
        "this version of the CLI refuses a flag",
    );
    assert_eq!(world.journey().matches("p cannot be run").count(), 1);
}

#[test]
fn codex_is_never_sent_more_than_it_takes() {
    let api = Api::start(agreeable);
    let world = as_peer("codex", ", max_prompt_bytes: 1500000", &api);
    world.write("big", "some words\n".repeat(190_000));
    has(
        &world.drive("--flow ask --context big").exits(0).out,
        "p found the prompt too long",
    );
}

/// Stand-ins for what the real programs cannot be made to do here.
#[test]
fn a_cli_that_lingers_after_its_result_is_ended_and_a_cold_login_goes_alone() {
    let world = World::new(&[], "");
    let reply = json!({"type": "result", "is_error": false, "result": "I looked. {\"findings\": [], \"verdict\": \"agree\"}"});
    let overlap = "mkdir $HOME/.claude/first 2>/dev/null && { sleep 0.5; touch $HOME/.claude/refreshed; }; [ -e $HOME/.claude/refreshed ] || exit 1";
    world.program(
        "claude",
        &format!(
            "{overlap}; echo 'retrying after 429' >&2; printf '%s\\n' '{reply}'; exec sleep 600"
        ),
    );
    world.sh("mkdir $HOME/.claude");
    world.write(
        ".paircode/peers.yaml",
        format!(
            "alpha: {{{}}}\npeers: [{{id: p, cli: claude}}, {{id: q, cli: claude}}]",
            world.agent_yaml()
        ),
    );
    lacks(&world.drive("--flow ask").exits(0).out, "crashed");
    has(&world.file("ask/consensus.md"), "2 of 2 peers");
}

#[test]
fn agy_is_read_in_its_published_format() {
    let world = World::new(&[], "");
    let result = json!({"event": "result", "result": {"status": "SUCCESS", "response": "I looked. {\"findings\": [], \"verdict\": \"agree\"}"}});
    world.program(
        "agy",
        &format!("grep -q topic && printf '%s\\n' '{result}'"),
    );
    world.write(
        ".paircode/peers.yaml",
        format!("alpha: {{{}}}\npeers: [agy]", world.agent_yaml()),
    );
    has(&world.drive("--flow ask").exits(0).out, "1 of 1 peer");
}

/// A copy of strsim, which this crate depends on, as a repository with a bug planted in `hamming`.
fn crate_with_a_bug(api: &Api, bug: (&str, &str)) -> World {
    let metadata = finish(std::process::Command::new(env!("CARGO")).args([
        "metadata",
        "--locked",
        "--format-version=1",
    ]))
    .exits(0)
    .json();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "strsim")
        .unwrap();
    let world = World::repo().with_cargo().with_clis(THREE, api);
    world.sh(&format!(
        "cp -R '{}/.' .; printf 'target\\nCargo.lock\\n' > .gitignore",
        Path::new(package["manifest_path"].as_str().unwrap())
            .parent()
            .unwrap()
            .display()
    ));
    world.edit("src/lib.rs", bug.0, bug.1);
    world.commit();
    world
}

#[test]
fn on_a_real_crate_red_verify_blocks_agreed_although_everyone_approves() {
    let api = Api::start(|asked| {
        if builds(asked) {
            Say::Shell("echo '// tidy' >> src/lib.rs".into())
        } else {
            agreeable(asked)
        }
    });
    let world = crate_with_a_bug(
        &api,
        (
            "(None, None) => return Ok(count)",
            "(None, None) => return Ok(count + 1)",
        ),
    );
    has(
        &world.drive("--flow execute --rounds 2").exits(3).out,
        "not settled (verify is red, with only the base's own failures); last version reviewed by 2 of 2 peers",
    );
    assert_eq!(
        world
            .file("execute/consensus.md")
            .matches(") agrees")
            .count(),
        2
    );
}

/// The bug is one that the crate's own tests miss.
#[test]
fn on_a_real_crate_a_reproduced_finding_outlasts_alphas_word() {
    let mut revisions = 0;
    let api = Api::start(move |asked| {
        let first_review = asked.wire == Wire::Codex
            && asked.has("# Review someone")
            && asked.has("Your own draft");
        revisions += usize::from(asked.has("# Answer the review") && !asked.after_tool);
        let finding = json!({"findings": [{"severity": "blocker", "title": "Long distances are capped", "repro": "cargo test --test long"}]});
        match (first_review, asked.after_tool) {
            (true, false) => Say::Shell(r#"echo '#[test] fn long() { assert_eq!(strsim::hamming(&"a".repeat(500), &"b".repeat(500)), Ok(500)); }' > tests/long.rs"#.into()),
            (true, true) => Say::Text(format!("I wrote a test.\n```json\n{finding}\n```")),
            (_, false) if revisions == 2 && asked.has("# Answer the review") => Say::Shell("sed -i 's/Ok(std::cmp::min(count, 255))/Ok(count)/' src/lib.rs".into()),
            _ if builds(asked) => Say::Shell("echo '// tidy' >> src/lib.rs".into()),
            _ => agreeable(asked),
        }
    });
    let world = crate_with_a_bug(
        &api,
        (
            "(None, None) => return Ok(count)",
            "(None, None) => return Ok(std::cmp::min(count, 255))",
        ),
    );
    world.write(
        ".paircode/peers.yaml",
        "peers: [{id: codex, cli: codex, mode: pair-code}]",
    );
    let out = world
        .drive("--flow execute --rounds 5 --verify 'cargo test --lib'")
        .exits(0)
        .out;
    has(&out, "called F1 resolved, but its command still fails");
    has(&out, "F1 is resolved: its command passes");
    has(
        &world.ok(&["diff"]),
        "+            (None, None) => return Ok(count)",
    );
}
