//! Memory, and how time grows with the size of things.

use std::fs;
use std::time::Duration;

use crate::kit::{World, finish, tree, write};
use crate::rig::{self, calls, median_ms, memory, percentile, phases, seconds, time_of};

pub fn idle() {
    let world = rig::world(&["a", "b", "c"], 0, 1);
    world.ok(&["daemon", "start"]);
    let pid = world.daemon().unwrap();
    let fresh = memory(pid, "VmRSS");
    world.drive("").exits(0);
    std::thread::sleep(Duration::from_secs(3));
    let nanoseconds = || {
        fs::read_dir(format!("/proc/{pid}/task"))
            .unwrap()
            .map(|task| {
                fs::read_to_string(task.unwrap().path().join("schedstat"))
                    .unwrap()
                    .split(' ')
                    .next()
                    .unwrap()
                    .parse::<i64>()
                    .unwrap()
            })
            .sum::<i64>()
    };
    let before = nanoseconds();
    std::thread::sleep(Duration::from_secs(5));
    println!(
        "{fresh:.1} MB when fresh, {:.1} MB after a job, {:.1} MB of it not backed by files; {} ns of CPU in 5 s",
        memory(pid, "VmRSS"),
        memory(pid, "RssAnon"),
        nanoseconds() - before
    );
}

/// One real focus, and copies of it.
fn with_focuses(count: usize) -> World {
    let world = rig::world(&["a", "b", "c"], 0, 1);
    world.drive("").exits(0);
    world.ok(&["daemon", "stop"]);
    world.sh(&format!(
        "cd .paircode; for n in $(seq 2 {count}); do cp -al focus-01-topic focus-$n-topic; done"
    ));
    world
}

pub fn status() {
    for count in [100, 1000] {
        let world = with_focuses(count);
        let time = |args: &[&str]| {
            median_ms(11, || {
                seconds(|| drop(finish(&mut world.paircode(args)).exits(0)))
            })
        };
        let (text, json) = (time(&["status"]), time(&["status", "--json"]));
        let mut listing = world
            .paircode(&["status", "--json"])
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        // Its output is more than a pipe holds, so it is still there to be measured.
        std::io::Read::read_exact(listing.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let peak = memory(listing.id() as i32, "VmHWM");
        listing.wait_with_output().unwrap();
        println!(
            "{count} finished focuses: status {text:.1} ms, with --json {json:.1} ms and {peak:.1} MB"
        );
    }
    let world = rig::world(&["a", "b", "c"], 0, 0);
    let detach = || {
        let took =
            seconds(|| drop(finish(&mut world.paircode(&["drive", "topic", "--detach"])).exits(0)));
        world.wait_state("done");
        world.ok(&["daemon", "stop"]);
        took
    };
    println!(
        "drive --detach with no daemon: {:.1} ms",
        median_ms(11, detach)
    );
}

pub fn growth() {
    for (rounds, each) in [(20, 1), (200, 1), (20, 10), (20, 100)] {
        let mut world = rig::world(&["a", "b", "c"], 0, rounds);
        world.set("RAISE_EACH", each);
        let wall = seconds(|| {
            drop(
                world
                    .drive(&format!("--flow plan --rounds {}", rounds + 2))
                    .exits(0),
            )
        });
        println!(
            "{rounds} rounds, {} findings: {wall:.2} s, daemon's peak {:.1} MB",
            world.status()["findings"]["resolved"],
            memory(world.daemon().unwrap(), "VmHWM")
        );
    }
}

pub fn big_repository() {
    let (world, status) = rig::big_repository();
    let world = rig::staff(world, &["a, mode: pair-code"], 1100, 8);
    world.detach("--flow execute --rounds 10");
    world.wait_told("r1 · a reviewed");
    let sandbox = world.project.join(".paircode/sandbox/a");
    write(&sandbox.join("cache/object"), "built");
    let stamps = || {
        tree(&sandbox.join("src/7"))
            .into_keys()
            .map(|path| path.metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    let before = stamps();
    world.ok(&["log", "-f"]);
    let (taken, phases) = (world.events("checkpointed"), phases(&calls(&world)));
    let revisions = || {
        phases
            .windows(2)
            .filter(|pair| pair[0].place.contains("revise"))
            .zip(&taken[2..])
    };
    let checkpoint = percentile(
        revisions().map(|(pair, taken)| (time_of(taken) - pair[0].last_end) * 1000.0),
        50,
    );
    let refresh = percentile(
        revisions().map(|(pair, taken)| (pair[1].first_start - time_of(taken)) * 1000.0),
        50,
    );
    println!(
        "50,000 files: git status {status:.0} ms, a checkpoint {checkpoint:.0} ms ({:.1} times), a sandbox's refresh {refresh:.0} ms",
        checkpoint / status
    );
    println!(
        "unchanged files were not written again: {}; the build cache lasted: {}",
        stamps() == before,
        sandbox.join("cache/object").exists()
    );
}

pub fn soak() {
    let world = rig::world(&["a", "b", "c"], 0, 23);
    for batch in 1..=10 {
        (0..10).for_each(|_| drop(world.detach("--flow plan --rounds 25")));
        world.wait("the batch", || {
            world.run(&["daemon", "status", "--json"]).json()["jobs"] == 0
        });
        let pid = world.daemon().unwrap();
        let tasks = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
        let children: usize = tasks
            .map(|task| {
                fs::read_to_string(task.unwrap().path().join("children"))
                    .unwrap_or_default()
                    .split_whitespace()
                    .count()
            })
            .sum();
        if [1, 2, 5, 10].contains(&batch) {
            let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
            println!(
                "after {} jobs and {} calls: {:.1} MB, {files} open files, {children} children or zombies",
                batch * 10,
                calls(&world).len(),
                memory(pid, "VmRSS")
            );
        }
    }
}
