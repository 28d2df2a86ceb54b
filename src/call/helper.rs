//! Runs a quick helper program, which needs no supervisor.

use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::processes;
use crate::text;

/// Runs a quick helper, such as `--version`, to its end or for at most `seconds`. Returns whether
/// it succeeded, and all that it printed.
pub fn ask(command: &mut Command, seconds: u64) -> io::Result<(bool, String)> {
    ask_with(command, Stdio::null(), seconds)
}

pub fn ask_with(command: &mut Command, input: Stdio, seconds: u64) -> io::Result<(bool, String)> {
    // A file, unlike a pipe, cannot be held open by a child that the helper leaves behind.
    let mut output = tempfile::tempfile()?;
    let mut child = command
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0)
        .spawn()?;
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            None => {
                processes::signal_group(child.id(), nix::sys::signal::SIGKILL);
                child.wait()?;
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    format!("no answer in {seconds}s"),
                ));
            }
        }
    };
    output.rewind()?;
    let mut bytes = vec![];
    io::copy(&mut io::Read::take(output, 1_000_000), &mut bytes)?;
    Ok((
        status.success(),
        text::clean(&String::from_utf8_lossy(&bytes)),
    ))
}

/// Does `work`, and on another thread calls `tick` ten times a second until that is done.
pub fn meanwhile<T>(tick: impl Fn() + Send, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let _working = working;
        work()
    })
}
