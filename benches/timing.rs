//! The waits that paircode causes.

use std::time::Duration;

use crate::kit::World;
use crate::rig::{self, calls, critical_path, percentile, phases, seconds};

const THREE: &[&str] = &["a", "b", "c"];

pub fn overhead() {
    let world = rig::world(THREE, 1000, 1);
    let wall = seconds(|| drop(world.drive("").exits(0)));
    println!(
        "four stages, {} calls: {wall:.2} s, {:.3} times the critical path",
        calls(&world).len(),
        wall / critical_path(&world)
    );
}

pub fn fifty_jobs() {
    let mut worlds = vec![rig::world(THREE, 1000, 1)];
    for _ in 1..50 {
        let mut world = World::repo();
        world.set("PAIRCODE_HOME", &worlds[0].env["PAIRCODE_HOME"]);
        worlds.push(rig::staff(world, THREE, 1000, 1));
    }
    worlds[0].ok(&["daemon", "start"]);
    // Each job is timed from its submission to the last line of its log.
    let submitted: Vec<_> = worlds
        .iter()
        .map(|world| (rig::now(), world.detach("")))
        .collect();
    // Asking the daemon would take processor time from it.
    while worlds[0]
        .dir
        .join("state/jobs")
        .read_dir()
        .unwrap()
        .next()
        .is_some()
    {
        std::thread::sleep(Duration::from_millis(500));
    }
    let ratio = |(world, (began, _)): (&World, &(f64, String))| {
        let ended: chrono::DateTime<chrono::Utc> = world.events("ended")[0]["at"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        (ended.timestamp_micros() as f64 / 1e6 - began) / critical_path(world)
    };
    let ratios: Vec<_> = worlds.iter().zip(&submitted).map(ratio).collect();
    println!(
        "50 jobs, submitted within {:.1} s: median {:.3}, worst {:.3} times the critical path",
        submitted[49].0 - submitted[0].0,
        percentile(ratios.clone(), 50),
        percentile(ratios, 100)
    );
}

pub fn gaps() {
    for stage in ["plan", "execute"] {
        let world = rig::world(THREE, 30, 100);
        world
            .drive(&format!("--flow {stage} --rounds 102"))
            .exits(0);
        let phases = phases(&calls(&world));
        let gaps = |start: fn(&rig::Phase) -> f64| {
            phases
                .windows(2)
                .map(move |pair| (start(&pair[1]) - pair[0].last_end) * 1000.0)
        };
        let (first, last) = (
            gaps(|phase| phase.first_start),
            gaps(|phase| phase.last_start),
        );
        println!(
            "{stage}, {} hand-overs: median {:.1} ms and 99th percentile {:.1} ms to the next call's start, {:.1} ms to the last of three",
            phases.len() - 1,
            percentile(first.clone(), 50),
            percentile(first, 99),
            percentile(last, 99),
        );
    }
}

pub fn slow_peer() {
    let run = |grace: &str| {
        let world = rig::world(&["a", "b", "slow"], 1000, 9);
        world.write("HUMAN-GATE", "");
        world.detach("--flow plan --rounds 11");
        world.edit(
            &world.path("FOCUS.md"),
            "human_gate:",
            &format!("{grace}human_gate:"),
        );
        let wall = seconds(|| drop((world.ok(&["resume"]), world.ok(&["log", "-f"]))));
        let raised: usize = calls(&world).iter().map(|call| call.raised).sum();
        let kept = world.status()["findings"]
            .as_object()
            .unwrap()
            .values()
            .map(|count| count.as_u64().unwrap())
            .sum::<u64>();
        println!(
            "{wall:.1} s, {} review rounds, {kept} of {raised} findings in the ledger, {:?}",
            world.events("round_started").len(),
            world.outcomes()
        );
        wall
    };
    let (going_on, waiting) = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| run("grace: 1h\n"));
        (run(""), waiting.join().unwrap())
    });
    println!(
        "going on takes {:.2} of the time of waiting",
        going_on / waiting
    );
}

pub fn gate() {
    let world = rig::world(THREE, 600_000, 0);
    world.detach("--flow plan");
    let ways = ["touch", "save and rename", "move in"];
    let latency = |number: usize| {
        let (name, aside) = (
            format!("HUMAN-GATE-{number}.md"),
            if number % 3 == 1 {
                world.project.join(".note")
            } else {
                world.dir.join("note")
            },
        );
        std::fs::write(&aside, "words").unwrap();
        let took = seconds(|| {
            if ways[number % 3] == "touch" {
                world.write(&name, "")
            } else {
                std::fs::rename(&aside, world.project.join(&name)).unwrap()
            }
            while !world.journey().contains(&name) {
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        std::fs::remove_file(world.project.join(&name)).unwrap();
        std::thread::sleep(Duration::from_millis(20));
        took * 1000.0
    };
    let latencies: Vec<_> = (0..300).map(latency).collect();
    println!(
        "300 gates ({}): median {:.1} ms, 99th percentile {:.1} ms, worst {:.1} ms",
        ways.join(", "),
        percentile(latencies.clone(), 50),
        percentile(latencies.clone(), 99),
        percentile(latencies, 100)
    );
}
