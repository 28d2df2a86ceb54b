//! `/paircode` in the real hosts, and the MCP server behind it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use rstest::rstest;
use serde_json::{Value, json};

use crate::kit::api::{Api, Say};
use crate::kit::real::{agreeable, as_alpha};
use crate::kit::*;

const TOPIC: &str = "fix \"it\", it's `touch pwned` and $(touch pwned) & $HOME";

/// `paircode mcp`, with a test in the host's place.
struct Mcp {
    server: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Mcp {
    fn start(world: &World, args: &[&str]) -> Self {
        let mut command = world.paircode(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut mcp = Self { server, output };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        mcp.send(json!({"id": 0, "method": "initialize", "params": hello}));
        mcp.output.next();
        mcp.send(json!({"method": "notifications/initialized"}));
        mcp
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn call_with_meta(&mut self, name: &str, arguments: Value, meta: Value) -> String {
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        self.send(json!({"id": 1, "method": "tools/call", "params": params}));
        self.output.next().unwrap().unwrap()
    }

    fn end(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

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
            if asked.has("Hand the request at the end to paircode")
                && !asked.has("## Ground rules")
                && !asked.after_tool =>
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
    for asked in &agents {
        let is_branch = host != "gemini" && asked.has("# Do the work");
        assert_eq!(asked.has("Hand the request at the end"), is_branch);
        assert_eq!(asked.has("What was said before this job began"), !is_branch);
        lacks(&asked.body["tools"].to_string(), "paircode");
    }
    let sessions = "grep -rl 'Ground rules' ~/.claude/projects ~/.codex/sessions ~/.gemini || :";
    assert_eq!(world.sh(sessions), "");

    world.ok(&["uninstall"]);
    assert_eq!(world.sh("cd; grep -rl 'mcp' .claude.json .codex/config.toml .gemini/settings.json 2>/dev/null | xargs -r grep -c 'debug/paircode' || :; find . -name paircode.md -o -name paircode.toml -o -name paircode").replace("0\n", ""), "");
}

#[rstest]
fn the_brief_serves_when_the_conversation_is_gone(#[values("claude", "codex")] host: &str) {
    let gone = "11111111-1111-1111-1111-111111111111";
    let api = Api::start(agreeable);
    let mut world = as_alpha(host, "", &api);
    world.set("CLAUDE_CODE_SESSION_ID", gone);
    let mut server = Mcp::start(&world, &["mcp", host]);
    let job = json!({"topic": "x", "brief": "We ruled out Redis.", "flow": "ask"});
    server.call_with_meta("submit", job, json!({"threadId": gone}));
    world.wait_state("done");
    has(
        &world.journey(),
        "could not be branched, so the agent gets the brief instead",
    );
    assert_eq!(world.outcomes(), ["agreed"]);
    assert!(api.all_requests()[0].has("We ruled out Redis."));
    server.end();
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
    let world = World::new(&["a", "b"], "a/*/review/*) hold go;;");
    let mut server = Mcp::start(&world, &["mcp"]);
    let mut call = |name: &str, arguments| server.call_with_meta(name, arguments, json!({}));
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
    server.end();
}

#[test]
fn the_mornings_verbs_are_tools_with_the_terminals_words() {
    let world = World::orchard(
        "alpha/execute/*) echo $$ > $word.pid.md; [ $word != lime ] || grep -q 'a sour one' $prompt || verdict blocked;;",
    );
    world
        .queue("## apple\n## lime\n## pear\n", "--verify true")
        .exits(0);
    world.wait_for_morning();
    let mut mcp = Mcp::start(&world, &["mcp"]);
    let mut call = |tool: &str, arguments: Value| {
        let reply = mcp.call_with_meta(tool, arguments, json!({}));
        let reply: Value = serde_json::from_str(&reply).unwrap();
        reply["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    has(&call("list", json!({})), &world.ok(&["list"]));
    let shown = world.ok(&["show", "1"]).replace("\n\n", "\n");
    assert_eq!(call("show", json!({"focus": "1"})), shown.trim_end());
    has(
        &call("drop", json!({"focus": "3"})),
        "focus-03-pear is dropped",
    );
    call("answer", json!({"focus": "2", "text": "a sour one"}));
    call("revise", json!({"focus": "1", "text": "a $(red) one"}));
    world.wait_for_morning();
    has(&world.journey(), "a $(red) one");
    has(&call("land", json!({})), "give either `focus` or `all`");
    has(
        &call("land", json!({"focus": "2, 1"})),
        "focus-02-lime landed on main",
    );
    assert_eq!(world.subjects(), ["Add lime", "Add apple", "work"]);
    drop(mcp.server.stdin.take());
    mcp.end();
}
