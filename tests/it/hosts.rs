//! `/paircode` in the real hosts, and the MCP server behind it.

use rstest::rstest;
use serde_json::json;

use crate::kit::api::{Api, Say};
use crate::kit::real::agreeable;
use crate::kit::*;

const TOPIC: &str = "fix \"it\", it's `touch pwned` and $(touch pwned) & $HOME";

/// Each host has its sandbox on. The stand-in model takes the topic from what the host sent it, so
/// every hop is tried.
#[rstest]
#[case("claude", "mcp__paircode__submit", "/paircode", &["-p", "--allowedTools", "mcp__paircode__submit"])]
#[case("codex", "mcp__paircode.submit", "$paircode", &["exec", "--sandbox", "workspace-write", "-c", "mcp_servers.paircode.default_tools_approval_mode=\"approve\"", "-"])]
#[case("gemini", "mcp_paircode_submit", "/paircode", &["--skip-trust", "--allowed-tools", "mcp_paircode_submit", "-p", ""])]
fn a_host_finds_the_command_and_submits_the_users_words_unchanged(
    #[case] host: &str,
    #[case] tool: &'static str,
    #[case] command: &str,
    #[case] args: &[&str],
) {
    let api = Api::start(move |asked| match asked.text.find("fix \"it\"") {
        Some(start)
            if asked.has("Hand the request at the end to paircode") && !asked.after_tool =>
        {
            Say::Tool(
                tool.into(),
                json!({"topic": asked.text[start..].split(['\n', '<']).next(), "brief": "We ruled out Redis.", "flow": "ask"}),
            )
        }
        _ => agreeable(asked),
    });
    let world = World::repo().with_clis(&[host], &api);
    write(
        &world.dir.join("home/.claude/settings.json"),
        r#"{"sandbox": {"enabled": true, "failIfUnavailable": true}}"#,
    );
    world.edit(
        "../home/.gemini/settings.json",
        r#""security":{"#,
        r#""security":{"toolSandboxing":true,"#,
    );
    world.ok(&["install"]);
    write(&world.dir.join("typed"), format!("{command} {TOPIC}"));
    let ran = finish(
        world
            .command(host, args)
            .stdin(std::fs::File::open(world.dir.join("typed")).unwrap()),
    )
    .exits(0);
    let asked = || api.asked.lock().unwrap().clone();
    assert!(
        asked()
            .iter()
            .any(|asked| asked.has("Submitted focus-01-fix-it")),
        "{}\n{}\n{}",
        ran.out,
        ran.err,
        asked().last().map_or(String::new(), |asked| asked.text
            [asked.text.len().saturating_sub(1500)..]
            .into())
    );
    world.wait_state("done");
    assert_eq!(
        (
            &world.status()["topic"],
            world.outcomes(),
            world.exists("pwned")
        ),
        (&TOPIC.into(), vec!["agreed".to_owned()], false)
    );
    has(&world.file("ask/alpha-v1.md"), &format!("cli: {host}"));
    let agents: Vec<_> = asked()
        .into_iter()
        .filter(|asked| asked.has("## Ground rules"))
        .collect();
    assert_eq!(agents.len(), 4);
    assert!(agents.iter().all(|asked| asked.has("We ruled out Redis.")
        && !asked.body["tools"].to_string().contains("paircode")));

    world.ok(&["uninstall"]);
    assert_eq!(world.sh("cd; grep -rl 'mcp' .claude.json .codex/config.toml .gemini/settings.json 2>/dev/null | xargs -r grep -c 'debug/paircode' || :; find . -name paircode.md -o -name paircode.toml -o -name paircode").replace("0\n", ""), "");
}

#[test]
fn install_is_idempotent_keeps_the_users_changes_and_prints_what_failed() {
    let api = Api::start(agreeable);
    let world = World::repo().with_clis(&["claude"], &api);
    world.program("codex", "echo broken >&2; exit 1");
    has(
        &world.run(&["install"]).exits(1).err,
        &format!("  codex mcp add paircode -- {BINARY} mcp codex"),
    );
    has(
        &world.run(&["install"]).out,
        "claude: the MCP server is registered already",
    );
    let file = world.dir.join("home/.claude/commands/paircode.md");
    write(&file, "mine");
    has(&world.run(&["install"]).out, "left as it is");
    world.ok(&["uninstall"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "mine");
    world.run(&["install", "--force"]);
    assert_eq!(
        std::fs::read_to_string(file.with_added_extension("bak")).unwrap(),
        "mine"
    );
}

#[test]
fn every_tool_of_the_server_works() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let world = World::new(&["a", "b"], "a/*/review/*) hold go;;");
    let mut server = world
        .paircode(&["mcp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}})).unwrap();
    output.next();
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
    )
    .unwrap();
    let mut call = |name: &str, arguments| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})).unwrap();
        output.next().unwrap().unwrap()
    };
    has(
        &call("submit", json!({"topic": "x", "flow": "pan"})),
        "\"isError\":true",
    );
    has(
        &call(
            "submit",
            json!({"topic": "x", "flow": "ask", "peers": ["a"]}),
        ),
        "Submitted focus-01-x",
    );
    call("pause", json!({"text": "Wait."}));
    has(&call("status", json!({})), "paused");
    call("steer", json!({"text": "Left."}));
    call("resume", json!({}));
    world.release("go");
    world.wait_state("done");
    has(&call("report", json!({})), "Every stage agreed.");
    has(&world.prompt("alpha/ask/final"), "Wait.\n\nLeft.");
    has(
        &call("submit", json!({"topic": "more", "continue": true})),
        "Submitted focus-01-x",
    );
    world.wait("the second pass", || {
        world.outcomes() == ["agreed", "agreed"]
    });
    assert!(world.calls("b/").is_empty());
    drop(input);
    assert!(server.wait().unwrap().success());
}
