//! `handshake`, `doctor`, `service`, completions and the manual.

use rstest::rstest;

use crate::kit::*;

/// Stand-ins that only answer what a probe asks.
fn with_probeable_clis() -> World {
    let world = World::repo();
    world.program(
        "claude",
        "case $1 in --version) echo 2.1.0;; *) echo '{\"loggedIn\": true}';; esac",
    );
    world.program(
        "codex",
        "case $1 in --version) echo codex-cli 0.9.1;; *) exit 1;; esac",
    );
    world.program("gemini", "echo 0.72.0");
    world
}

#[rstest]
#[case("# mine\npeers: []  # none yet\n")]
#[case(
    "peers:\r\n- id: mine # keep\r\n  cli: codex\r\n\r\n  mode: pair-code\r\n# about alpha\r\nalpha: claude\r\n"
)]
#[case("alpha: {cli: claude}  # keep")]
fn handshake_adds_peers_and_keeps_every_edit(#[case] before: &str) {
    let world = with_probeable_clis();
    world.write(".paircode/peers.yaml", before);
    has(&world.ok(&["handshake"]), "codex 0.9.1; not logged in");
    assert_eq!(world.read(".paircode/peers.yaml"), before);
    world.ok(&["handshake", "--write"]);
    let after = world.read(".paircode/peers.yaml");
    before
        .replace(" []", "")
        .lines()
        .for_each(|line| has(&after, line));
    let in_force = world.run(&["doctor"]).out;
    let is_peer = |id: &&str| *id == "mine" || id.starts_with("peer-");
    let names = in_force
        .lines()
        .filter_map(|line| line.split_whitespace().nth(1)?.strip_suffix(':'));
    let mut ids: Vec<_> = names.filter(is_peer).map(|id| format!("{id}\n")).collect();
    ids.dedup();
    let ids = ids.concat();
    assert_eq!(
        ids,
        if before.contains("id: mine") {
            "mine\npeer-a-gemini\n"
        } else {
            "peer-a-codex\npeer-b-gemini\n"
        }
    );
    has(
        &world.read(&format!(
            ".paircode/sandbox/{}/profile.md",
            ids.lines().last().unwrap()
        )),
        "gemini 0.72.0",
    );
    world.ok(&["handshake", "--write"]);
    assert_eq!(world.read(".paircode/peers.yaml"), after);
}

#[test]
fn doctor_names_each_problem_with_its_fix() {
    let said = with_probeable_clis().run(&["doctor"]).exits(1).out;
    for part in [
        "ok       alpha: claude 2.1.0; logged in; your login pays; prompts up to 400 KB",
        "PROBLEM  codex: codex 0.9.1; not logged in",
        "run `codex login`",
        "confinement: Landlock",
        "paircode service install",
    ] {
        has(&said, part);
    }
}

#[test]
fn the_service_is_valid_and_the_client_leaves_starting_to_it() {
    let mut world = World::repo();
    world.set(
        "PAIRCODE_HOME",
        world.dir.join("state 100% \"mine\" & more").display(),
    );
    let world = world.with_agents(&["a"], "");
    has(
        &world.run(&["service", "install"]).exits(1).err,
        "run: systemctl --user daemon-reload && systemctl --user enable paircode.service",
    );
    let unit = world.dir.join("home/.config/systemd/user/paircode.service");
    let verified = finish(
        world
            .command("systemd-analyze", &["--user", "verify"])
            .arg(&unit)
            .env("XDG_RUNTIME_DIR", &world.dir),
    )
    .exits(0);
    assert_eq!(verified.err, "");
    write(
        &world.dir.join("agent.plist"),
        world.ok(&["service", "install", "--print", "launchd"]),
    );
    let read = "import plistlib; p = plistlib.load(open('../agent.plist', 'rb')); print(p['EnvironmentVariables']['PAIRCODE_HOME'], p['AbandonProcessGroup'])";
    assert_eq!(
        finish(
            world
                .command(
                    real::tool("python/bin/python").to_str().unwrap(),
                    &["-c", read]
                )
                .env("LANG", "C.UTF-8")
        )
        .out
        .trim(),
        format!("{} True", world.env["PAIRCODE_HOME"])
    );

    // A manager that starts the daemon as a service's is started: with nothing in its environment.
    let manager = format!(
        "echo \"$@\" >> \"$NOTES/manager\"; [ \"$2\" != start ] || env -i PAIRCODE_HOME=\"$PAIRCODE_HOME\" {BINARY} daemon run --detached >/dev/null 2>&1 &"
    );
    world.program("systemctl", &manager);
    world.drive("--flow ask").exits(0);
    assert_eq!(world.note("manager"), "--user start paircode.service\n");
    has(&world.ok(&["service", "install"]), "loginctl enable-linger");
    world.ok(&["service", "uninstall"]);
    assert!(!unit.exists());
}

#[test]
fn completions_and_the_manual_know_the_commands() {
    let world = World::empty();
    write(
        &world.dir.join("complete"),
        world.ok(&["completions", "bash"]),
    );
    let offered = finish(&mut world.command("bash", &["-c", ". ../complete; COMP_WORDS=(paircode drive --auto); COMP_CWORD=2; _paircode paircode --auto drive; echo $COMPREPLY"]));
    assert_eq!(offered.out, "--autopilot\n");
    [
        ".TH paircode",
        ".SH \"PAIRCODE CRUX ACCEPT\"",
        "\\-\\-autopilot",
    ]
    .iter()
    .for_each(|part| has(&world.ok(&["man"]), part));
}

#[test]
fn a_refusal_to_keep_the_machine_awake_is_told() {
    let world = World::new(&["a"], "");
    world.program("systemd-inhibit", "echo 'Access denied' >&2; exit 1");
    let told = "systemd-inhibit cannot keep this machine awake (Access denied)";
    has(&world.ok(&["doctor"]), told);
    has(&world.drive("--flow ask --autopilot").exits(0).out, told);
}
