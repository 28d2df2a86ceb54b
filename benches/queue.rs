//! How a queue's time, disk and memory grow with its tickets.

use std::time::Duration;

use crate::kit::World;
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
