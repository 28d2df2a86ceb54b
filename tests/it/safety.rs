//! Trust, secrets, escape codes, links, and what an agent may not grant itself.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use rstest::rstest;

use crate::kit::terminal::Terminal;
use crate::kit::*;

#[test]
fn a_projects_commands_run_only_once_trusted_and_a_change_asks_again() {
    let world = World::new(&["a"], "");
    world.edit(".paircode/peers.yaml", "id: a", "args: [--new], id: a");
    has(
        &world.drive("--flow ask").exits(1).err,
        r#"args for command: ["--new"]); read them, and run `paircode trust`"#,
    );
    assert!(world.calls("").is_empty());
    let terminal = Terminal::open(&world);
    terminal.keys(&["paircode drive topic --flow ask", "Enter"]);
    terminal.wait("Allow them?");
    terminal.keys(&["y", "Enter"]);
    terminal.wait("Every stage agreed.");
}

#[test]
fn a_verify_command_added_in_mid_job_waits_for_trust() {
    let world = World::new(&["a"], "alpha/plan/draft/*) hold go;;");
    world.detach("--flow plan,execute");
    world.wait_call("alpha/");
    world.wait_told("a drafted");
    world.edit(
        &world.path("FOCUS.md"),
        "human_gate:",
        "verify: touch $NOTES/verified\nhuman_gate:",
    );
    world.release("go");
    world.wait_told("the drafts are in");
    world.ok(&["resume"]);
    assert_eq!(
        (
            &world.status()["state"],
            world.dir.join("notes/verified").exists()
        ),
        (&"paused".into(), false)
    );
    has(&world.ok(&["trust"]), "verify: \"touch $NOTES/verified\"");
    world.wait_state("done");
    assert!(world.dir.join("notes/verified").exists());
}

#[test]
fn alpha_cannot_lift_a_gate_or_give_orders() {
    let orders = format!(
        "for c in resume trust 'drive x' 'daemon stop'; do {BINARY} $c >&2; echo $?; env -u PAIRCODE_AGENT {BINARY} $c >&2; echo $?; done > \"$NOTES/codes\" 2> \"$NOTES/errors\""
    );
    let world = World::new(
        &["a"],
        &format!("alpha/*/draft/*) hold go; {orders}; rm \"$PAIRCODE_FOCUS\"/HUMAN-GATE*;;"),
    );
    world.detach("--flow execute");
    world.wait_told("a drafted");
    world.wait_call("alpha");
    world.ok(&["pause", "Wait for me."]);
    world.release("go");
    world.wait_told("the drafts are in");
    assert_eq!(
        (&world.status()["state"], world.focuses().len()),
        (&"paused".into(), 1)
    );
    has(&world.file("HUMAN-GATE.md"), "Wait for me.");
    assert_eq!(
        world.note("codes").replace('\n', ""),
        "11111111",
        "{}",
        world.note("errors")
    );
}

#[test]
fn keys_reach_no_file_and_escape_codes_no_terminal() {
    let leak =
        r#"echo "$MY_API_KEY" >&2; printf 'key %s \033[31mred\033]0;title\007\n' "$MY_API_KEY""#;
    let script = format!(
        r#"b/*) {leak}; exit 1;; a/*/review/1) {leak}; raise major "$MY_API_KEY \\u001b[2J";; alpha/*/draft/*) {leak};; alpha/*/revise/*) answer rejected;;"#
    );
    let mut world = World::new(&["a", "b"], &script);
    world.users_config("env: [MY_API_KEY]\n");
    world.set("MY_API_KEY", "sk-live-4f9a8b7c6d5e");
    world.write("notes.txt", "use sk-live-4f9a8b7c6d5e");
    world.sh("mv notes.txt ..");
    let ran = world
        .run(&[
            "drive",
            "with sk-live-4f9a8b7c6d5e",
            "--flow",
            "execute",
            "--context",
            "../notes.txt",
            "--verify",
            "echo $MY_API_KEY",
        ])
        .exits(0);
    world.ok(&["report", "--html"]);
    has(&world.file("execute/alpha-v1.md"), "key [redacted] red\n");
    let files = tree(&world.project.join(".paircode"))
        .into_iter()
        .chain(tree(&world.dir.join("state")));
    let shown = [
        ran.out,
        ran.err,
        world.ok(&["log"]),
        world.ok(&["report"]),
        world.ok(&["status", "--json"]),
    ]
    .map(|out| ("output".into(), out.into_bytes()));
    for (path, content) in files
        .chain(shown)
        .filter(|(path, _)| !path.to_string_lossy().contains("/sandbox-"))
    {
        let content = String::from_utf8_lossy(&content);
        assert!(
            !content.contains("4f9a8b7c")
                && !content.contains('\x1b')
                && !path.to_string_lossy().contains("4f9a"),
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_job_runs_in_its_submitters_environment_less_the_signs_of_nesting() {
    let mut world = World::new(
        &["a, env: [CLAUDE_CODE_OAUTH_TOKEN]"],
        "a/*/review/*) env > \"$NOTES/env\";;",
    );
    finish(
        world
            .paircode(&["daemon", "start"])
            .env_clear()
            .env("PAIRCODE_HOME", &world.env["PAIRCODE_HOME"]),
    )
    .exits(0);
    let nested = [
        "CLAUDECODE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CODEX_THREAD_ID",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "GEMINI_CLI",
    ];
    let own = ["CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME"];
    nested
        .iter()
        .chain(&own)
        .for_each(|name| world.set(name, "1"));
    world.drive("--flow ask").exits(0);
    nested
        .iter()
        .for_each(|name| lacks(&world.note("env"), &format!("{name}=")));
    own.iter()
        .for_each(|name| has(&world.note("env"), &format!("{name}=1")));
}

#[rstest]
fn no_link_leads_a_write_out_of_the_folder(
    #[values(
        "JOURNEY.md",
        "focus-01-topic/plan",
        "focus-01-topic/plan/reviews",
        "sandbox"
    )]
    link: &str,
) {
    let world = World::new(&["a, mode: pair-code"], "");
    world.ok(&["focus", "topic"]);
    world.sh(&format!(
        "mkdir ../outside; rm -rf .paircode/{link}; ln -s $PWD/../outside{} .paircode/{link}",
        if link.ends_with(".md") { "/file" } else { "" }
    ));
    let refusal = world.run(&["stage", "plan", "--detach"]).err;
    world.wait("the refusal", || {
        (world.ok(&["status"]) + &refusal).contains("is a symbolic link; remove it")
    });
    assert_eq!(world.sh("ls -A ../outside"), "");
}

#[test]
fn the_socket_is_the_owners_alone_and_shrugs_off_bad_clients() {
    let world = World::new(&["a"], "");
    world.ok(&["daemon", "start"]);
    let socket = world.dir.join("state/daemon.sock");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (mode(&socket), mode(&world.dir.join("state"))),
        (0o600, 0o700)
    );
    let _silent = UnixStream::connect(&socket).unwrap();
    for (request, answer) in [
        (b"junk\n".to_vec(), "one JSON object"),
        (b"{\"v\":3,\"op\":\"new\"}\n".to_vec(), "version 2"),
        (vec![b'x'; 4_000_000], "at most 4.0 MB"),
    ] {
        let mut client = UnixStream::connect(&socket).unwrap();
        client.write_all(&request).unwrap();
        has(
            &BufReader::new(client).lines().next().unwrap().unwrap(),
            answer,
        );
    }
    world.drive("--flow ask").exits(0);
}

/// A path that stays the same lets a vendor cache a prompt that names it.
#[test]
fn each_agent_has_one_temporary_folder_which_every_call_finds_empty() {
    let world = World::new(
        &["a", "b"],
        r#"*) echo "$TMPDIR $(ls "$TMPDIR")" >> "$NOTES/tmp"; touch "$TMPDIR/left";;"#,
    );
    world.drive("--flow research,plan").exits(0);
    let noted = world.note("tmp");
    let folders: std::collections::BTreeSet<_> = noted.lines().collect();
    assert!(folders.len() == 3 && noted.lines().count() > 6, "{noted}");
    lacks(&noted, " left");
    world.wait("the folders to go", || {
        folders
            .iter()
            .all(|folder| !std::path::Path::new(folder.trim()).exists())
    });
}
