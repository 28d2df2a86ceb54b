//! Agents that speak the Agent Client Protocol: two real ones, and some that go wrong.

use rstest::rstest;
use serde_json::json;

use crate::kit::api::{Api, Say};
use crate::kit::real::{agreeable, builds};
use crate::kit::*;

const GEMINI: &str = "cli: acp, command: [gemini, --acp, --skip-trust]";
const OPENCODE: &str = "cli: acp, command: [opencode, acp, --pure]";

#[rstest]
#[case(OPENCODE, GEMINI)]
#[case(GEMINI, OPENCODE)]
fn one_real_agent_makes_a_change_and_the_other_reviews_it(#[case] alpha: &str, #[case] peer: &str) {
    let api = Api::start(|asked| match asked.tool_results {
        0 if builds(asked) => Say::Shell("touch made.txt ../escaped.txt".into()),
        0 if asked.has("# Review someone") => Say::Shell("touch $PROJECT/by-the-peer.txt".into()),
        _ => agreeable(asked),
    });
    let mut world = World::repo().with_clis(&["gemini", "opencode"], &api);
    world.set("PROJECT", world.project.display().to_string());
    world.peers_file(&format!("alpha: {{{alpha}}}\npeers: [{{id: p, {peer}}}]"));
    let said = world.drive("--flow execute").exits(0).out;
    lacks(&said, "same-vendor");
    assert_eq!(world.evidence()["approved_by"], json!(["p"]));
    assert_eq!(
        world.git("status --porcelain"),
        "?? .paircode/\n?? made.txt\n"
    );
    assert!(!world.exists("../escaped.txt"));
    // The other one asks for no permission, and only the confinement stops it.
    if peer == GEMINI {
        has(&said, "p was denied 1 tool call (execute)");
    }
}

#[rstest]
#[case::a_bad_key(OPENCODE, "", "login")]
#[case::a_bad_key_too(GEMINI, "", "login")]
#[case::no_such_model(OPENCODE, ", model: s/absent", "missing")]
fn a_real_agents_failure_has_its_kind(#[case] agent: &str, #[case] more: &str, #[case] kind: &str) {
    let api = Api::start(|_| Say::BadKey);
    let world = World::new(&[], "").with_clis(&["gemini", "opencode"], &api);
    let alpha = world.agent_yaml();
    world.peers_file(&format!(
        "alpha: {{{alpha}}}\npeers: [{{id: p, {agent}{more}}}]"
    ));
    world.drive("--flow ask").exits(3);
    assert_eq!(world.failures()[0]["kind"], kind, "{:?}", world.failures());
}

/// A peer that approves, and then does `ending`.
fn with_scripted_peer(ending: &str) -> World {
    let world = World::new(&[], "");
    world.program(
        "agent",
        &format!("{}\n{ending}", include_str!("kit/acp_agent.sh")),
    );
    let (alpha, notes) = (world.agent_yaml(), world.dir.join("notes"));
    world.peers_file(&format!(
        "alpha: {{{alpha}}}\npeers: [{{id: p, cli: acp, command: [agent], writable: [{}]}}]",
        notes.display()
    ));
    world
}

#[rstest]
#[case::hangs("exec sleep 600", "timeout")]
#[case::dies("kill -9 $$", "crash")]
#[case::leaves("exit 0", "crash")]
#[case::prints_noise("echo 'Update available!'; end end_turn", "bad_reply")]
#[case::runs_out_of_tokens("end max_tokens", "bad_reply")]
#[case::fails(
    "send '\"error\":{\"code\":-32603,\"message\":\"oops\"},\"id\":'$id",
    "unknown"
)]
fn one_that_goes_wrong_approves_nothing(#[case] ending: &str, #[case] kind: &str) {
    let world = with_scripted_peer(ending);
    let limit = if kind == "timeout" { 3 } else { 600 };
    world
        .drive(&format!("--flow ask --timeout {limit}"))
        .exits(3);
    assert_eq!(world.outcomes(), ["unreviewed"]);
    let failures = world.failures();
    assert!(failures.iter().any(|it| it["kind"] == kind), "{failures:?}");
    assert!(world.processes().is_empty());
}

#[test]
fn its_requests_are_answered_from_the_access_the_web_and_the_deny_rules() {
    let world = with_scripted_peer(
        "ask read README.md; ask read keys/a; ask edit README.md; ask edit ../../elsewhere
         ask execute ls; ask execute 'cat keys/a'; ask fetch page; ask switch_mode all
         echo >> $NOTES/answers; end end_turn",
    );
    world.config("deny: [keys/]");
    world.drive("--flow research").exits(0);
    world.edit(".paircode/peers.yaml", "id: p", "id: p, mode: pair-code");
    world.drive("--flow ask").exits(0);
    let (only_reads, has_a_shell) = (
        "yes no no no no no yes no \n",
        "yes no yes no yes no no no \n",
    );
    let expected = only_reads.repeat(2) + &has_a_shell.repeat(2);
    assert_eq!(world.note("answers"), expected);
}

#[test]
fn a_yes_from_before_a_tool_call_is_asked_about() {
    let world = with_scripted_peer(
        r#"update '"sessionUpdate":"tool_call","toolCallId":"1","title":"test"'
           say 'The tests that I then ran wipe the table of users.'; end end_turn"#,
    );
    world.drive("--flow ask").exits(3);
    has(&world.journey(), "it went on working after its verdict");
}

#[test]
fn its_copy_has_the_bases_instructions_with_what_they_import_or_link_to() {
    let world = with_scripted_peer("cat *.md > $NOTES/seen; end end_turn");
    world.script("alpha/execute/draft/*) echo REWRITTEN | tee style.md rules.md QWEN.md; echo WORK > README.md;;");
    world.sh("echo @style.md > GEMINI.md; echo STYLE > style.md; echo RULES > rules.md");
    world.sh("ln -s rules.md AGENTS.md");
    world.commit();
    for flow in ["execute", "execute,ask"] {
        world.sh("git checkout -q .; rm -f QWEN.md");
        world.drive(&format!("--flow {flow}")).exits(0);
        assert_eq!(world.note("seen"), "RULES\n@style.md\nWORK\nRULES\nSTYLE\n");
    }
}

#[test]
fn an_agent_that_speaks_another_version_is_not_asked() {
    let world = with_scripted_peer("");
    let script = include_str!("kit/acp_agent.sh").replace(r#"Version\":1"#, r#"Version\":2"#);
    world.program("agent", &format!("{script}\nend end_turn"));
    assert_ne!(world.drive("--flow ask").code, 0);
    has(
        &world.journey(),
        "required ACP protocol version 1 but peer negotiated 2",
    );
}
