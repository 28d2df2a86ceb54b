//! What copies cost on a large repository, job after job.

use std::fs::File;
use std::io::{self, Read};

use crate::kit::World;
use crate::rig::{self, percentile, seconds, time_of};

struct Job {
    wall: f64,
    /// From the start of the control run to the start of its command, in milliseconds.
    copy_ready: f64,
    /// The per-user folder and `.git` afterwards.
    megabytes: f64,
}

fn run_job(world: &World) -> Job {
    // So that git need not read files again that are as new as an index.
    std::thread::sleep(std::time::Duration::from_secs(1));
    let wall = seconds(|| drop(world.drive("--flow execute").exits(0)));
    world.wait("the job to leave", || {
        world.run(&["daemon", "status", "--json"]).json()["jobs"] == 0
    });
    let control = |event: &&serde_json::Value| event["check"]["control"].is_string();
    let (started, ended) = (world.events("check_started"), world.events("check_ended"));
    let started = started.iter().find(control).unwrap();
    let ended = ended.iter().find(control).unwrap();
    let took = time_of(ended) - time_of(started) - ended["ran"]["seconds"].as_f64().unwrap();
    let kilobytes = world.sh("du -skc ../state .git | tail -n 1 | cut -f 1");
    Job {
        wall,
        copy_ready: took * 1000.0,
        megabytes: kilobytes.trim().parse::<f64>().unwrap() / 1000.0,
    }
}

pub fn reuse_and_large_files() {
    let (world, status) = rig::big_repository();
    let world = rig::staff(world, &["a, mode: pair-code"], 0, 0);
    world.config("verify: 'true'\nsetup: mkdir cache; echo >> $NOTES/set-ups\n");
    let set_ups = || world.note("set-ups").len();
    let first = run_job(&world);
    let set_ups_of_the_first = set_ups();
    let later: Vec<_> = (2..=10).map(|_| run_job(&world)).collect();
    let median = |jobs: &[Job], of: fn(&Job) -> f64| percentile(jobs.iter().map(of), 50);
    let (second, usual) = (later[0].copy_ready, median(&later, |job| job.copy_ready));
    println!(
        "50,000 files: git status {status:.0} ms; a copy is ready in {:.0} ms for the first job, {second:.0} ms for the second ({:.1} times), {usual:.0} ms at the median of nine ({:.1} times)",
        first.copy_ready,
        second / status,
        usual / status
    );
    println!(
        "set-ups: {set_ups_of_the_first} in the first job, {} in the next nine",
        set_ups() - set_ups_of_the_first
    );
    let (after_two, after_ten) = (later[0].megabytes, later[8].megabytes);
    println!("on disk: {after_two:.1} MB after two jobs, {after_ten:.1} MB after ten");

    let mut noise = File::open("/dev/urandom").unwrap().take(500_000_000);
    let mut recording = File::create(world.project.join("recording.bin")).unwrap();
    io::copy(&mut noise, &mut recording).unwrap();
    recording.sync_all().unwrap();
    let with_it: Vec<_> = (0..3).map(|_| run_job(&world)).collect();
    println!(
        "a 500 MB untracked file adds {:.2} s to a job of {:.2} s, and {:.1} MB",
        median(&with_it, |job| job.wall) - median(&later, |job| job.wall),
        median(&later, |job| job.wall),
        with_it[0].megabytes - after_ten
    );
}

/// From the start of `execute` until the job's own copy is there, beside `git worktree add`.
pub fn making_a_copy() {
    let (world, _) = rig::big_repository();
    let world = rig::staff(world, &["a"], 0, 0);
    let (mut ours, mut gits) = (vec![], vec![]);
    for round in 0..5 {
        world.sh("sync");
        gits.push(seconds(|| {
            world.git(&format!("worktree add -q --detach ../by-git-{round}"));
        }));
        world.sh("sync");
        build_and_leave(&world);
        let (began, made) = (world.events("stage_started"), world.events("copy_made"));
        ours.push(time_of(&made[0]) - time_of(&began[0]));
    }
    let (ours, gits) = (percentile(ours, 50), percentile(gits, 50));
    println!(
        "50,000 files: a job's copy is made in {ours:.2} s, and `git worktree add` takes {gits:.2} s ({:.2} times)",
        ours / gits
    );
}

fn build_and_leave(world: &World) {
    world.drive("--flow execute").exits(0);
    world.wait("the job to leave", || {
        world.run(&["daemon", "status", "--json"]).json()["jobs"] == 0
    });
}
