//! Process trees. What differs between Linux and macOS is at the end.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{self, SIGKILL, SIGTERM, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// The hidden command that runs a supervisor.
pub const SUPERVISE: &str = "__supervise";

pub fn signal_group(leader: u32, signal: Signal) -> bool {
    signal::killpg(Pid::from_raw(leader as i32), signal).is_ok()
}

/// Ends everything that this process started, however it has detached itself. With `gently`, the
/// group first gets a second to clean up.
pub fn end_tree(leader: u32, gently: bool) {
    // Taken first: where orphans are not adopted, ending the leader hides its descendants.
    let mut known = if gently { descendants() } else { vec![] };
    if gently && signal_group(leader, SIGTERM) {
        for _ in (0..100).take_while(|_| has_children()) {
            sleep(Duration::from_millis(10));
        }
        // On Linux orphans come back to us, so the list would only risk an id that has been reused.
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

/// Reaps the dead, and says whether any child is left.
fn has_children() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Ok(_) => {}
            Err(_) => return false,
        }
    }
}

fn descendants() -> Vec<u32> {
    let parents = parents();
    let me = std::process::id();
    let below_me = |pid: &&u32| {
        std::iter::successors(parents.get(pid), |pid| parents.get(pid))
            .take(256)
            .any(|pid| *pid == me)
    };
    parents.keys().filter(below_me).copied().collect()
}

/// Whether a process was started by an agent, whatever it did to its environment.
pub fn is_supervised(pid: u32, jobs: &std::path::Path) -> bool {
    let supervisor = format!(" {SUPERVISE} {}", jobs.display());
    std::iter::successors(about(pid), |(parent, _)| about(*parent))
        .take(256)
        .any(|(_, command)| command.contains(&supervisor))
}

use platform::{about, parents};
pub use platform::{adopt_orphans, kill_marked};

#[cfg(target_os = "linux")]
mod platform {
    use std::fs;

    use super::*;

    fn pids() -> impl Iterator<Item = u32> {
        crate::store::files::names("/proc".as_ref())
            .into_iter()
            .filter_map(|name| name.parse().ok())
    }

    fn parent(pid: u32) -> Option<u32> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        String::from_utf8_lossy(&stat)
            .rsplit_once(") ")?
            .1
            .split(' ')
            .nth(1)?
            .parse()
            .ok()
    }

    pub fn parents() -> BTreeMap<u32, u32> {
        pids().filter_map(|pid| Some((pid, parent(pid)?))).collect()
    }

    /// A process's parent and command line.
    pub fn about(pid: u32) -> Option<(u32, String)> {
        let command = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        Some((
            parent(pid)?,
            String::from_utf8_lossy(&command).replace('\0', " "),
        ))
    }

    /// Makes orphaned descendants our children, so that a double fork hides nothing.
    pub fn adopt_orphans() {
        let _ = nix::sys::prctl::set_child_subreaper(true);
    }

    /// Kills the processes whose environment has exactly this `NAME=value`.
    pub fn kill_marked(mark: &str) {
        let marked = |pid: &u32| {
            fs::read(format!("/proc/{pid}/environ")).is_ok_and(|env| {
                env.split(|byte| *byte == 0)
                    .any(|entry| entry == mark.as_bytes())
            })
        };
        pids().filter(marked).for_each(kill);
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    fn ps(args: &[&str]) -> Vec<(u32, String)> {
        let output = std::process::Command::new("/bin/ps")
            .args(args)
            .output()
            .map(|output| output.stdout)
            .unwrap_or_default();
        let row = |line: &str| {
            line.trim()
                .split_once(' ')
                .and_then(|(first, rest)| Some((first.parse().ok()?, rest.trim().to_owned())))
        };
        String::from_utf8_lossy(&output)
            .lines()
            .filter_map(row)
            .collect()
    }

    pub fn parents() -> BTreeMap<u32, u32> {
        ps(&["-axo", "pid=,ppid="])
            .into_iter()
            .filter_map(|(pid, parent)| Some((pid, parent.parse().ok()?)))
            .collect()
    }

    pub fn about(pid: u32) -> Option<(u32, String)> {
        if pid <= 1 {
            return None;
        }
        ps(&["-wwo", "ppid=,command=", "-p", &pid.to_string()]).pop()
    }

    pub fn adopt_orphans() {}

    pub fn kill_marked(mark: &str) {
        let marked = |line: &str| format!("{line} ").contains(&format!(" {mark} "));
        for (pid, _) in ps(&["-axwwEo", "pid=,command="])
            .into_iter()
            .filter(|(_, line)| marked(line))
        {
            kill(pid);
        }
    }
}
