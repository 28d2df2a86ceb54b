//! What a night costs in calls, and how a queue's time, disk, memory and test runs grow with its
//! tickets.

use std::path::Path;
use std::time::Duration;

use crate::kit::World;
use crate::rig::big_repository;
use crate::rig::{memory, percentile, seconds};

struct Night {
    seconds: f64,
    disk_mb: f64,
    daemon_mb: f64,
}

/// From `queue` until its notification, in a project of 200 files.
fn night(tickets: usize) -> Night {
    let world = World::orchard("");
    for number in 0..200 {
        world.write(
            &format!("src/{number}.c"),
            format!("int f{number};\n").repeat(100),
        );
    }
    world.commit();
    let config = "max_calls_per_vendor: 4\nnotify: cat > $NOTES/told\n";
    world.users_config(config);
    let disk = || {
        let printed = world.sh("du -skc . ../state 2>/dev/null | tail -1 | cut -f1");
        printed.trim().parse::<f64>().unwrap() / 1000.0
    };
    let before = disk();
    let list: String = (0..tickets)
        .map(|it| format!("- [ ] fruit{it}\n"))
        .collect();
    let seconds = seconds(|| {
        world.queue(&list, "--verify true").exits(0);
        while !world.note("told").ends_with('\n') {
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    assert!(
        world
            .note("told")
            .contains(&format!("ready to land: {tickets}."))
    );
    world.wait("the jobs to leave", || {
        world.sh("ls ../state/jobs").is_empty()
    });
    Night {
        seconds,
        disk_mb: disk() - before,
        daemon_mb: memory(world.daemon().unwrap(), "VmHWM"),
    }
}

pub fn ten_and_a_hundred() {
    let [ten, hundred] = [10, 100].map(|tickets| {
        let nights = [(); 3].map(|()| night(tickets));
        let median = |value: fn(&Night) -> f64| percentile(nights.iter().map(value), 50);
        let (seconds, disk_mb) = (median(|it| it.seconds), median(|it| it.disk_mb));
        let daemon_mb = percentile(nights.iter().map(|it| it.daemon_mb), 100);
        println!("{tickets} tickets: {seconds:.1} s, {disk_mb:.1} MB on disk, daemon at most {daemon_mb:.1} MB");
        (seconds, disk_mb)
    });
    println!(
        "{:.1} times the time, and {:.1} times the disk",
        hundred.0 / ten.0,
        hundred.1 / ten.1
    );
}

/// One trivial and four small tickets, of which two conflict, and then a follow-up.
pub fn calls_of_a_night() {
    let world = World::orchard(
        "*/route/*) [ $word = typo ] && size trivial; size small;;
        alpha/execute/*) grep -q '^<<<' README.md && sed -i '/^[<=>]/d' README.md && sum_up Merged
            case $word in apple|fig) echo $word >> README.md;; pear) echo $$ >> notes;; esac;;",
    );
    world.roster("", &["a", "b"]);
    world.config("verify: echo >> $NOTES/runs");
    world
        .queue_by_size(
            "## typo\n## apple\n## fig\n## pear\n## plum\n",
            "--autopilot",
        )
        .exits(0);
    world.wait_for_morning();
    let at_night = world.calls("").len();
    world.typed("drive --continue --focus pear more").exits(0);
    let runs = world.note("runs").len();
    world.ok(&["land", "--all"]);
    println!(
        "{at_night} calls at night, and {} with the follow-up; `land --all` made {} commits and {} test runs",
        world.calls("").len(),
        world.subjects().len() - 1,
        world.note("runs").len() - runs
    );
}

/// The space that is in use on the disk of this folder, in megabytes.
fn used_mb(folder: &Path) -> f64 {
    let disk = nix::sys::statvfs::statvfs(folder).unwrap();
    (disk.blocks() - disk.blocks_free()) as f64 * disk.fragment_size() as f64 / 1e6
}

/// Small tickets on 50,000 files, four at a time. Nothing else may write to the disk meanwhile.
pub fn four_and_forty() {
    let [four, forty] = [4, 40].map(|tickets| {
        let world = big_repository().0.with_orchard("*/route/*) size small;;");
        world.roster("", &["a", "b"]);
        world.users_config("max_calls_per_vendor: 4\nnotify: cat > $NOTES/told\n");
        world.config("verify: echo >> $NOTES/runs");
        let list: String = (0..tickets)
            .map(|it| format!("- [ ] fruit{it}\n"))
            .collect();
        let (before, mut peak) = (used_mb(&world.dir), 0.0_f64);
        let seconds = seconds(|| {
            world.queue_by_size(&list, "").exits(0);
            while !world.note("told").ends_with('\n') {
                peak = peak.max(used_mb(&world.dir) - before);
                std::thread::sleep(Duration::from_millis(50));
            }
        });
        assert!(
            world
                .note("told")
                .contains(&format!("ready to land: {tickets}."))
        );
        let runs = world.note("runs").len();
        println!("{tickets} tickets: at most {peak:.0} MB, {runs} test runs, {seconds:.0} s");
        (peak, runs as f64)
    });
    println!(
        "{:.2} times the disk, and {:.1} times the test runs",
        forty.0 / four.0,
        forty.1 / four.1
    );
}
