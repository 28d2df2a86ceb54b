//! Ends the git commands of one piece of work from another thread, along with any filter that they
//! have started.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::locked;

/// A shared handle that ends a group of git commands.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Mutex<InterruptState>>);

#[derive(Default)]
struct InterruptState {
    raised: bool,
    /// The process groups of the running commands. Each command leads its own.
    groups: BTreeSet<u32>,
}

impl Interrupt {
    /// Ends the running commands, and stops new ones from starting. The first call sends SIGTERM,
    /// so that git can remove its lock files. Later calls send SIGKILL.
    pub fn raise(&self) {
        let mut state = locked(&self.0);
        let signal = if state.raised {
            Signal::SIGKILL
        } else {
            Signal::SIGTERM
        };
        state.raised = true;
        for group in &state.groups {
            signal_group(*group, signal);
        }
    }

    pub fn is_raised(&self) -> bool {
        locked(&self.0).raised
    }

    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut state = locked(&self.0);
        if state.raised {
            return Err(io::Error::new(io::ErrorKind::Interrupted, "it was ended"));
        }
        let child = command.process_group(0).spawn()?;
        state.groups.insert(child.id());
        Ok(child)
    }

    /// Records that the command with this process id has exited. After an interrupt, it also kills
    /// the rest of the command's group.
    pub(super) fn release(&self, group: u32) {
        let mut state = locked(&self.0);
        state.groups.remove(&group);
        if state.raised {
            signal_group(group, Signal::SIGKILL);
        }
    }
}

fn signal_group(leader: u32, signal: Signal) {
    // It fails only if the group is gone already.
    let _ = killpg(Pid::from_raw(leader as i32), signal);
}
