//! Sets a benchmark up, and reads what its agents noted.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::kit::{World, finish};

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub focus: String,
    pub who: String,
    /// Calls with the same place can run side by side.
    pub place: String,
    pub began: f64,
    pub ended: f64,
    pub bytes: usize,
    pub raised: usize,
}

/// Calls that ran side by side.
pub struct Phase {
    pub place: String,
    pub first_start: f64,
    pub last_start: f64,
    pub last_end: f64,
    pub longest: f64,
}

pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100).max(1) - 1]
}

pub fn median_ms(runs: usize, mut work: impl FnMut() -> f64) -> f64 {
    percentile((0..runs).map(|_| work() * 1000.0), 50)
}

/// When an event was logged, in seconds, as [`now`] counts them.
pub fn time_of(event: &serde_json::Value) -> f64 {
    let time: chrono::DateTime<chrono::Utc> = event["at"].as_str().unwrap().parse().unwrap();
    time.timestamp_micros() as f64 / 1e6
}

/// A repository of 50,000 files, and the milliseconds that `git status` takes in it.
pub fn big_repository() -> (World, f64) {
    let world = World::repo();
    for number in 0..50_000 {
        world.write(
            &format!("src/{}/{number}.txt", number / 100),
            number.to_string(),
        );
    }
    world.write(".gitignore", "cache\n");
    world.commit();
    std::thread::sleep(Duration::from_secs(2));
    world.git("status");
    let status = median_ms(11, || {
        seconds(|| drop(finish(&mut world.command("git", &["status"]))))
    });
    (world, status)
}

pub fn shared_prefix(one: &str, other: &str) -> usize {
    one.bytes()
        .zip(other.bytes())
        .take_while(|(a, b)| a == b)
        .count()
}

pub fn link_agent(world: &World, name: &str) {
    std::os::unix::fs::symlink(
        std::env::current_exe().unwrap(),
        world.dir.join("bin").join(name),
    )
    .unwrap();
}

/// Every peer raises a finding in each round up to `raise_until`, and alpha fixes it. No limit on
/// calls applies.
pub fn world(peers: &[&str], delay_ms: u32, raise_until: u32) -> World {
    staff(World::repo(), peers, delay_ms, raise_until)
}

pub fn staff(mut world: World, peers: &[&str], delay_ms: u32, raise_until: u32) -> World {
    link_agent(&world, "agent");
    world.set("DELAY_MS", delay_ms);
    world.set("RAISE_UNTIL", raise_until);
    let agent = format!(
        "cli: command, command: [agent], writable: [{}/notes]",
        world.dir.display()
    );
    world.write(
        ".paircode/peers.yaml",
        format!(
            "alpha: {{{agent}}}\npeers:\n{}",
            peers
                .iter()
                .map(|id| format!("- {{{agent}, id: {id}}}\n"))
                .collect::<String>()
        ),
    );
    world.ok(&["trust"]);
    world.users_config("max_calls: 1000\n");
    world
}

pub fn calls(world: &World) -> Vec<Call> {
    world
        .note("calls")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// One job's phases, in order.
pub fn phases<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Vec<Phase> {
    let mut places: BTreeMap<&str, Vec<&Call>> = BTreeMap::new();
    calls
        .into_iter()
        .for_each(|call| places.entry(&call.place).or_default().push(call));
    let phase = |(place, calls): (&str, Vec<&Call>)| {
        let of = |value: fn(&Call) -> f64, percent| {
            percentile(calls.iter().map(|call| value(call)), percent)
        };
        Phase {
            place: place.into(),
            first_start: of(|it| it.began, 0),
            last_start: of(|it| it.began, 100),
            last_end: of(|it| it.ended, 100),
            longest: of(|it| it.ended - it.began, 100),
        }
    };
    let mut phases: Vec<_> = places.into_iter().map(phase).collect();
    phases.sort_by(|a, b| a.first_start.total_cmp(&b.first_start));
    phases
}

/// The agents' own time: the longest call of each phase.
pub fn critical_path(world: &World) -> f64 {
    phases(&calls(world))
        .iter()
        .map(|phase| phase.longest)
        .sum()
}

/// A line of `/proc/PID/status`, in megabytes.
pub fn memory(pid: i32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status
        .split(field)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().nth(1)?.parse::<f64>().ok())
        .unwrap_or(0.0)
        / 1000.0
}
