//! Runs a quick helper program, which needs no supervisor.

use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::confine::{self, Bounds};
use super::processes;
use crate::store::env::Env;
use crate::text;

/// Runs a quick helper, such as `--version`, to its end or for at most `seconds`. Returns whether
/// it succeeded, and all that it printed.
pub fn ask(command: &mut Command, seconds: u64) -> io::Result<(bool, String)> {
    ask_with(command, Stdio::null(), seconds)
}

pub fn ask_with(command: &mut Command, input: Stdio, seconds: u64) -> io::Result<(bool, String)> {
    run_briefly(command.stdin(input), None, seconds)
}

/// Like [`ask`], but within `bounds`, for a program that may load the project's code. `arguments`
/// begins with the program.
pub fn ask_confined(
    arguments: &[&str],
    cwd: &Path,
    env: &Env,
    bounds: Option<&Bounds>,
    seconds: u64,
) -> io::Result<(bool, String)> {
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = confine::command(program.as_ref(), bounds);
    command.env_clear().envs(&env.0);
    command
        .args(arguments)
        .current_dir(cwd)
        .stdin(Stdio::null());
    run_briefly(&mut command, bounds, seconds)
}

fn run_briefly(
    command: &mut Command,
    bounds: Option<&Bounds>,
    seconds: u64,
) -> io::Result<(bool, String)> {
    // A file, unlike a pipe, cannot be held open by a child that the helper leaves behind.
    let mut output = tempfile::tempfile()?;
    command
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(0);
    let mut child = confine::spawn(command, bounds)?;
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

/// Sends JSON lines to a helper that serves until its stdin ends, and returns the line for which
/// `is_answer` holds, if that comes within `seconds`.
pub fn request(
    command: &mut Command,
    lines: &[Value],
    is_answer: fn(&Value) -> bool,
    seconds: u64,
) -> Option<Value> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .ok()?;
    let (mut input, output) = (child.stdin.take()?, child.stdout.take()?);
    let (answers, answered) = mpsc::channel();
    std::thread::spawn(move || {
        let printed = BufReader::new(output).lines().map_while(Result::ok);
        let events = printed.filter_map(|line| serde_json::from_str(&line).ok());
        events.filter(is_answer).for_each(|it| _ = answers.send(it));
    });
    // A failed write means that the helper has ended, and then no answer comes.
    let _ = lines.iter().try_for_each(|line| writeln!(input, "{line}"));
    let answer = answered.recv_timeout(Duration::from_secs(seconds)).ok();
    drop(input);
    // Wait for the helper's output to close, since it may be saving a token that it just refreshed.
    let _ = answered.recv_timeout(Duration::from_secs(2));
    processes::signal_group(child.id(), nix::sys::signal::SIGKILL);
    let _ = child.wait();
    answer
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
