//! Finds and ends the processes that a call has started.

use std::iter::successors;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{self, SIGKILL, SIGTERM, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The hidden command that runs a supervisor.
pub const SUPERVISE: &str = "__supervise";

/// The most ancestors to follow. Parents are read one at a time, so they could seem to form a loop.
const MOST_ANCESTORS: usize = 256;

pub fn signal_group(leader: u32, signal: Signal) -> bool {
    signal::killpg(Pid::from_raw(leader as i32), signal).is_ok()
}

/// Ends everything that this process started, however it has detached itself. With `gently`, the
/// group first gets a second to clean up.
pub fn end_tree(leader: u32, gently: bool) {
    // List them first: where orphans are not adopted, ending the leader hides its descendants.
    let mut known = if gently { descendants() } else { vec![] };
    if gently && signal_group(leader, SIGTERM) {
        for _ in (0..100).take_while(|_| has_children()) {
            sleep(Duration::from_millis(10));
        }
        // On Linux this process adopts orphans, so the list would only risk killing a reused id.
        if cfg!(target_os = "linux") {
            known.clear();
        }
    }
    signal_group(leader, SIGKILL);
    known.into_iter().for_each(kill);
    for _ in (0..200).take_while(|_| has_children()) {
        descendants().into_iter().for_each(kill);
        sleep(Duration::from_millis(5));
    }
}

fn kill(pid: u32) {
    let _ = signal::kill(Pid::from_raw(pid as i32), SIGKILL);
}

/// Reaps the children that have exited, and returns whether any is left.
fn has_children() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Ok(_) => {}
            Err(_) => return false,
        }
    }
}

/// Lists every process on this machine, with the requested details.
fn processes(details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
    Some(system)
}

fn descendants() -> Vec<u32> {
    let Some(system) = processes(ProcessRefreshKind::nothing()) else {
        return vec![];
    };
    let parent = |pid: &sysinfo::Pid| system.process(*pid)?.parent();
    let is_below_us = |pid: &&sysinfo::Pid| {
        let mut ancestors = successors(parent(pid), parent).take(MOST_ANCESTORS);
        ancestors.any(|it| it.as_u32() == std::process::id())
    };
    let below_us = system.processes().keys().filter(is_below_us);
    below_us.map(|pid| pid.as_u32()).collect()
}

/// Returns whether a process was started by an agent. It checks ancestors, so a changed environment
/// hides nothing.
pub fn is_supervised(pid: u32, jobs: &Path) -> bool {
    let details = ProcessRefreshKind::nothing()
        .with_cmd(UpdateKind::Always)
        .without_tasks();
    let Ok(mut system) = System::new() else {
        return false;
    };
    let mut pid = sysinfo::Pid::from_u32(pid);
    for _ in 0..MOST_ANCESTORS {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
        let Some(process) = system.process(pid) else {
            return false;
        };
        if let [_, command, folder, ..] = process.cmd()
            && command == SUPERVISE
            && Path::new(folder).starts_with(jobs)
        {
            return true;
        }
        match process.parent() {
            Some(parent) => pid = parent,
            None => return false,
        }
    }
    false
}

/// Kills the processes whose environment has exactly this `NAME=value`.
pub fn kill_marked(mark: &str) {
    let system = processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    for (pid, process) in system.iter().flat_map(System::processes) {
        if process.environ().iter().any(|entry| entry == mark) {
            kill(pid.as_u32());
        }
    }
}

/// Makes orphaned descendants our children, so that a double fork hides nothing. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}
