//! Calls, steps and prompt bytes, beside the first release. A step is a call that had to wait for
//! another.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::kit::{BINARY, World, finish};
use crate::rig::{self, Call};

const RELEASE: &str = "e273eb8";
/// Long enough for calls that run side by side to overlap.
const DELAY_MS: u32 = 400;

struct Count {
    calls: usize,
    steps: usize,
    bytes: usize,
}

impl Count {
    fn of(mut calls: Vec<Call>) -> Self {
        calls.sort_by(|a, b| a.ended.total_cmp(&b.ended));
        let mut chain: Vec<f64> = vec![];
        for call in &calls {
            if chain.last().is_none_or(|ended| call.began >= *ended) {
                chain.push(call.ended);
            }
        }
        Self {
            calls: calls.len(),
            steps: chain.len(),
            bytes: calls.iter().map(|call| call.bytes).sum(),
        }
    }
}

pub fn beside_the_release() {
    let programs = [build_the_release(), BINARY.into()];
    let compare = |name: &str, run: &dyn Fn(&Path) -> Count| {
        let [then, now] = programs.each_ref().map(|program| run(program));
        println!(
            "{name}: {} calls in {} steps with {} KB of prompts, against {} in {} with {} KB; {:.2} of the calls and {:.2} of the bytes",
            now.calls,
            now.steps,
            now.bytes / 1000,
            then.calls,
            then.steps,
            then.bytes / 1000,
            now.calls as f64 / then.calls as f64,
            now.bytes as f64 / then.bytes as f64,
        );
    };
    for (size, bytes) in [("8 KB documents", 8000), ("one-line documents", 80)] {
        for (name, raise_until) in [("four clean stages", 0), ("a blocker in each", 1)] {
            compare(&format!("{name}, {size}"), &|program| {
                let mut world = rig::world(&["a", "b"], DELAY_MS, raise_until);
                world.set("ONLY_RAISER", "a");
                world.set("DOCUMENT_BYTES", bytes);
                Count::of(drive(&world, program, &[]))
            });
        }
    }
    for tasks in [3, 10] {
        compare(&format!("execute with {tasks} tasks"), &|program| {
            let mut world = rig::world(&["a", "b"], DELAY_MS, 0);
            world.set("TASKS", tasks);
            let mut calls = drive(&world, program, &["--flow", "plan,execute"]);
            calls.retain(|call| call.place.starts_with("execute"));
            Count::of(calls)
        });
    }
}

fn drive(world: &World, program: &Path, flags: &[&str]) -> Vec<Call> {
    let run = |args: &[&str]| finish(&mut world.command(program.to_str().unwrap(), args)).exits(0);
    run(&["trust"]);
    run(&[&["drive", "topic", "--autopilot"], flags].concat());
    run(&["daemon", "stop"]);
    rig::calls(world)
}

/// From this repository's history, once. Its speed does not count, so it is a debug build.
fn build_the_release() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE);
    let program = folder.join("target/debug/paircode");
    if !program.exists() {
        let script = r#"mkdir -p "$1"; git archive "$2" | tar x -C "$1"; cd "$1"; cargo build --locked --target-dir target"#;
        let mut shell = Command::new("sh");
        finish(shell.args(["-ec", script, "sh"]).arg(&folder).arg(RELEASE)).exits(0);
    }
    program
}
