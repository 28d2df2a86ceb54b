//! REPORT.md, the HTML page, `watch`, `stats` and notifications.

use nix::sys::signal::Signal;
use rstest::rstest;

use crate::kit::terminal::Terminal;
use crate::kit::*;

/// The page as a real browser has it once it has loaded.
fn in_browser(world: &World) -> String {
    let page = world.ok(&["report", "--html"]);
    let mut browser = world.command(
        "chromium",
        &[
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--dump-dom",
        ],
    );
    browser
        .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"))
        .arg("--host-resolver-rules=MAP * ~NOTFOUND");
    finish(
        browser
            .arg(format!("--user-data-dir={}/browser", world.dir.display()))
            .arg(format!("file://{}", page.trim())),
    )
    .exits(0)
    .out
}

/// The expected numbers come from the raw log, by a different way than the product's.
#[test]
fn every_number_of_a_long_night_equals_the_log() {
    let script = r#"*) echo 'cost-usd: 0.25' >&2;; esac; case $at in
        b/*/review/3) first x && quota 1;;
        b/*/review/1) raise blocker Stubborn;; b/*) review upheld '';;
        a/*/review/5) hold rejoined; raise major 'Point 5';;
        a/*/review/*) raise major "Point $PAIRCODE_ROUND";;
        */revise/*) reply "v$PAIRCODE_ROUND" "{\"answers\": $(each answer fixed | sed "s/\(\"$(sed -n 's/ .blocker.*//p' "$prompt")\", .answer.: .\)fixed/\1rejected/")}";;"#;
    let world = World::new(&["a", "b"], script);
    world.detach("--flow plan --autopilot --gate manual_every_10_rounds");
    world.wait_told("b rejoins");
    world.release("rejoined");
    world.wait_state("paused");
    has(&world.ok(&["report"]), "Not finished (paused)");
    world.ok(&["resume"]);
    world.wait_state("done");

    let ended = world.events("call_ended");
    let blocks = || {
        ended
            .iter()
            .map(|event| &event["result"]["replied"]["block"])
    };
    let raised: usize = blocks()
        .filter_map(|block| Some(block["findings"].as_array()?.len()))
        .sum();
    let resolved = blocks()
        .filter_map(|block| block["rulings"].as_array())
        .flatten()
        .filter(|ruling| ruling["ruling"] == "resolved")
        .count();
    let (calls, disputed, open) = (
        ended.len(),
        world.events("crux_drawn").len(),
        raised - resolved - 1,
    );
    let cost = format!(
        "${:.2}",
        ended
            .iter()
            .filter_map(|event| event["usage"]["cost_usd"].as_f64())
            .sum::<f64>()
    );
    assert_eq!(
        (world.events("round_started").len(), disputed, raised),
        (19, 1, 20)
    );

    let findings = format!("{open} open, {resolved} resolved, {disputed} disputed");
    let report = world.file("REPORT.md");
    lacks(&report, "As of");
    [
        format!("Findings: {findings}. {calls} calls in"),
        format!("cost {cost}."),
        ", 19 rounds of review: disputed".into(),
        "paused 1 time".into(),
    ]
    .iter()
    .for_each(|part| has(&report, part));
    assert!(
        report
            .split("\n## ")
            .next()
            .unwrap()
            .split_whitespace()
            .count()
            < 200
    );
    for link in report.split("](").skip(1) {
        assert!(
            world.exists(&world.path(link.split(')').next().unwrap())),
            "{link}"
        );
    }
    lacks(&world.ok(&["report", "--pr"]), "](");

    let page = in_browser(&world);
    for (id, value) in [
        ("resolved", resolved.to_string()),
        ("open", open.to_string()),
        ("disputed", "1".into()),
        ("calls", calls.to_string()),
        ("cost", cost.clone()),
    ] {
        has(&page, &format!("<b id=\"{id}\">{value}</b>"));
    }
    let sum = |name: &str| {
        page.split(&format!("data-{name}=\""))
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap().parse::<usize>().unwrap())
            .sum::<usize>()
    };
    let count = |class: &str| page.matches(&format!("class=\"{class}")).count();
    assert_eq!(
        (
            sum("opened"),
            sum("closed"),
            count("bar call"),
            count("bar out"),
            count("bar gap paused"),
            count("card finding")
        ),
        (raised, resolved + 1, calls, 1, 1, raised)
    );

    let terminal = Terminal::open(&world);
    terminal.keys(&["paircode watch", "Enter"]);
    terminal.wait(&format!(
        "findings: {findings} · {calls} calls · cost {cost}"
    ));

    let a = &world.run(&["stats", "--json"]).json()["agents"][1];
    assert_eq!(
        (&a["raised"], &a["accepted"], &a["alone"], &a["calls"]),
        (
            &19.into(),
            &resolved.into(),
            &resolved.into(),
            &world.calls("a/").len().into()
        )
    );
    assert_eq!(
        a["cost_per_accepted_usd"],
        0.25 * world.calls("a/").len() as f64 / resolved as f64
    );
}

#[test]
fn a_hostile_title_breaks_no_page_table_or_terminal() {
    let title = r"<script>alert(1)</script> | a\nb \u001b[2J <img src=x onerror=alert(2)>";
    let world = World::new(
        &["a"],
        &format!(
            "alpha/*/draft/*) echo '</pre><script>x()</script>' > f;; a/*/review/1) raise blocker '{title}';; a/*) review upheld '';; */revise/*) answer rejected;;"
        ),
    );
    let ran = world.drive("--flow execute --rounds 4").exits(3);
    has(&ran.out, "F1 <script>alert(1)</script> | a b <img");
    for file in [
        world.journey(),
        world.file("REPORT.md"),
        world.file("execute/consensus.md"),
        world.file("execute/iter-001.md"),
        world
            .file("cruxes/F1.md")
            .split("\n---\n")
            .nth(1)
            .unwrap()
            .into(),
    ] {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&file));
        has(&html, "&lt;script&gt;alert(1)&lt;/script&gt; | a b &lt;img");
        assert!(!html.contains("<script") && !html.contains('\x1b'));
    }
    let page = in_browser(&world);
    has(&page, "+&lt;/pre&gt;&lt;script&gt;x()");
    ["<script", "<img", "http://", "https://"]
        .iter()
        .for_each(|part| lacks(&page, part));
}

#[test]
fn watch_shows_live_work_and_its_keys_control_the_job() {
    let world = World::new(
        &["a"],
        "a/*/review/1) raise blocker 'Loses data';; */revise/*) hold never;;",
    );
    world.detach("--flow plan");
    let terminal = Terminal::open(&world);
    terminal.keys(&["cd /; paircode watch", "Enter"]);
    [
        "alpha · plan r1 revise",
        "open F1 blocker: Loses data",
        "q quit",
    ]
    .iter()
    .for_each(|part| terminal.wait(part));
    for (width, height) in [("20", "5"), ("120", "40")] {
        terminal.tmux(&["resize-window", "-x", width, "-y", height]);
        world.wait("a redraw", || {
            terminal
                .screen()
                .lines()
                .nth(height.parse::<usize>().unwrap() - 1)
                .is_some_and(|last| last.contains("select"))
        });
    }
    terminal.keys(&["p"]);
    world.wait_state("paused");
    terminal.keys(&["s", "go slow", "Enter", "r"]);
    world.wait_told("steering: go slow");
    world.wait_state("running");
    terminal.keys(&["x", "y"]);
    world.wait_state("stopped");
}

#[rstest]
#[case(Ok("q"))]
#[case(Ok("C-c"))]
#[case(Err(Signal::SIGTERM))]
#[case(Err(Signal::SIGHUP))]
fn watch_restores_the_terminal_on_every_way_out(#[case] way: Result<&str, Signal>) {
    let world = World::empty();
    let terminal = Terminal::open(&world);
    // `sh` does not mend the terminal's modes by itself, as bash would.
    terminal.keys(&[r#"sh -c 'stty -g > $NOTES/before; sh -c "echo \$\$ > $NOTES/pid; exec paircode watch"; stty -g > $NOTES/after'"#, "Enter"]);
    terminal.wait("No jobs");
    match way {
        Ok(key) => terminal.keys(&[key]),
        Err(sent) => signal(world.note("pid").trim().parse().unwrap(), sent),
    }
    world.wait("it to end", || !world.note("after").is_empty());
    assert_eq!(world.note("after"), world.note("before"));
    world.wait("the screen", || {
        terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]) == "0 1\n"
    });
}

#[test]
fn watch_ends_with_its_terminal() {
    let world = World::empty();
    let terminal = Terminal::open(&world);
    terminal.keys(&["echo $$ > $NOTES/pid; exec paircode watch", "Enter"]);
    terminal.wait("No jobs");
    drop(terminal);
    world.wait("it to end", || {
        !alive(world.note("pid").trim().parse().unwrap())
    });
}

#[test]
fn the_user_is_told_when_a_job_waits_needs_them_or_ends() {
    let world = World::new(&["a"], "alpha/*) first x && quota 1;;");
    world.program("notify-send", "echo \"$@\" >> \"$NOTES/desktop\"");
    world.users_config("notify: cat >> $NOTES/json\n");
    world.detach("--flow plan,ask --gate manual_between_stages");
    world.wait("a decision", || world.note("json").contains("decision"));
    world.ok(&["resume"]);
    world.wait("the end", || world.note("json").contains("\"ended\""));
    let events: Vec<serde_json::Value> = world
        .note("json")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        events
            .iter()
            .map(|event| event["event"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["waiting", "decision", "ended"]
    );
    assert_eq!(
        (&events[2]["focus"], &events[2]["state"]),
        (&"focus-01-topic".into(), &"done".into())
    );
    has(
        &world.note("desktop"),
        "paircode: focus-01-topic topic · done: Every stage agreed.",
    );
}

#[test]
fn the_stored_report_of_a_running_job_says_that_it_is_a_snapshot() {
    let world = World::new(&["a"], "alpha/plan/draft/*) hold go;;");
    world.detach("--flow research,plan");
    world.wait_call("alpha/plan/draft");
    has(
        &world.file("REPORT.md"),
        "`paircode report` is up to date.*\n\n**Not finished",
    );
    lacks(&world.ok(&["report"]), "As of");
}
