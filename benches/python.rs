//! The same scripted CLIs under this paircode and under the Python paircode 0.10.1.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::kit::{BINARY, World, finish, real};
use crate::rig::{self, calls};

fn world() -> World {
    let mut world = World::repo();
    ["claude", "codex", "gemini"]
        .iter()
        .for_each(|cli| rig::link_agent(&world, cli));
    world.set("DELAY_MS", 1000);
    world.set("RAISE_UNTIL", 1);
    world.set("GEMINI_API_KEY", "dummy");
    world.set("ANTHROPIC_API_KEY", "dummy");
    world
}

/// The memory of the orchestrator's own processes, with pages that they share counted once.
fn own_memory(world: &World, program: &str) -> f64 {
    let mark = format!("NOTES={}\0", world.env["NOTES"]);
    let megabytes = |entry: std::fs::DirEntry| {
        let read =
            |name: &str| String::from_utf8(std::fs::read(entry.path().join(name)).ok()?).ok();
        (read("cmdline")?.starts_with(program) && read("environ")?.contains(&mark)).then_some(())?;
        Some(
            read("smaps_rollup")?
                .split("\nPss:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<f64>()
                .ok()?
                / 1000.0,
        )
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(megabytes)
        .sum()
}

fn measure(name: &str, world: &World, program: &str, args: &[&str]) {
    let began = Instant::now();
    let mut child = world
        .command(program, args)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (mut peak, mut turn) = (0.0f64, 0);
    while child.try_wait().unwrap().is_none() {
        turn += 1;
        peak = if turn % 100 == 0 {
            peak.max(own_memory(world, program))
        } else {
            peak
        };
        std::thread::sleep(Duration::from_millis(3));
    }
    let (wall, mut calls) = (began.elapsed().as_secs_f64(), calls(world));
    // The time in which any agent was at work.
    calls.sort_by(|a, b| a.began.total_cmp(&b.began));
    let (busy, _) = calls.iter().fold((0.0, 0.0f64), |(busy, until), call| {
        (
            busy + (call.ended - call.began.max(until)).max(0.0),
            until.max(call.ended),
        )
    });
    let bytes: usize = calls.iter().map(|call| call.bytes).sum();
    println!(
        "{name}: {wall:.1} s, of which {:.2} s with no agent at work; {} calls; {} KB of prompts; {peak:.1} MB",
        wall - busy,
        calls.len(),
        bytes / 1000
    );
}

pub fn compare() {
    let (theirs, ours) = (world(), world());
    let python = theirs.dir.join("venv/bin/python").display().to_string();
    finish(
        Command::new(real::tool("python/bin/python"))
            .args(["-m", "venv"])
            .arg(theirs.dir.join("venv")),
    )
    .exits(0);
    finish(Command::new(&python).args(["-m", "pip", "install", "--quiet", "paircode==0.10.1"]))
        .exits(0);
    let script = format!("{}/venv/bin/paircode", theirs.dir.display());
    finish(&mut theirs.command(&python, &[&script, "init"])).exits(0);
    theirs.write(
        ".paircode/peers.yaml",
        "peers: [{id: codex, cli: codex}, {id: gemini, cli: gemini}]",
    );
    measure(
        "Python 0.10.1",
        &theirs,
        &python,
        &[
            &script,
            "drive",
            "topic",
            "--research-rounds",
            "3",
            "--plan-rounds",
            "3",
            "--execute-rounds",
            "3",
        ],
    );

    let notes = format!("writable: [{}]", ours.env["NOTES"]);
    ours.write(".paircode/peers.yaml", format!("alpha: {{cli: claude, auth: key, {notes}}}\npeers: [{{id: codex, cli: codex, auth: key}}, {{id: gemini, cli: gemini, {notes}}}]"));
    ours.ok(&["trust"]);
    measure(
        "this paircode",
        &ours,
        BINARY,
        &[
            "drive",
            "topic",
            "--flow",
            "research,plan,execute",
            "--rounds",
            "3",
        ],
    );
}
