//! A daemon that has run jobs holds on to the memory that they took. Once idle, it runs its program afresh in the
//! same process. The listening socket goes along as stdin, so no client is turned away meanwhile.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::Daemon;
use super::protocol::Build;

/// A program that has been replaced is for the next client to start, and a folder that was deleted stays so.
pub fn is_due(daemon: &Daemon) -> bool {
    daemon.registry.has_been_used() && Build::own() == daemon.build && daemon.home.lock().exists()
}

/// Returns only if it failed.
pub fn afresh(daemon: &Daemon, listener: &impl AsFd) -> io::Error {
    daemon.accounts.save_all();
    match listener.as_fd().try_clone_to_owned() {
        Ok(listener) => Command::new(&daemon.program).args(["daemon", "run"]).stdin(listener).exec(),
        Err(error) => error,
    }
}

/// Takes the listener off stdin, if [`afresh`] left one there.
pub fn inherited(socket: &Path) -> Option<UnixListener> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    (listener.local_addr().ok()?.as_pathname() == Some(socket)).then_some(())?;
    // A child that held it would keep clients waiting for a daemon that is dead.
    nix::unistd::dup2_stdin(File::open("/dev/null").ok()?).ok()?;
    Some(listener)
}
