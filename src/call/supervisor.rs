//! The process that owns one command. It gives the command its input, saves its output, enforces
//! the limits, ends its whole process tree, and records how it ended.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::folder::{CallDir, Exit, ExitReason, ProcessSpec, SPEC};
use super::pipes::{Pipes, Stream};
use super::{confine, own_home, processes};
use crate::store::concealed;
use crate::store::env::{Env, is_for_paircode};
use crate::store::files::{self, Lock};
use crate::store::secrets::Secrets;

const TICK: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_secs(3);
const STDERR_KEPT: usize = 32_000;
const STDERR_LIMIT: u64 = 500_000_000;
/// The longest line that is buffered. Output is written by the line, so that no secret is split in
/// two. A longer line is written as it comes.
const LONGEST_LINE: usize = 4_000_000;
/// The variable that marks a call's processes, so that they can be found without their supervisor.
const MARK: &str = "PAIRCODE_CALL";

pub fn supervise(dir: &CallDir, env: &Env) -> Result<()> {
    let _turn = Lock::wait(&dir.file(SPEC))?;
    if dir.exit().is_some() {
        return Ok(());
    }
    let exit = match dir.spec() {
        _ if dir.is_cancelled() && !dir.started() => Exit::unrun(ExitReason::Cancelled),
        Some(spec) if !dir.started() => run(dir, &spec, env).unwrap_or_else(|error| {
            Exit::unrun(ExitReason::NotStarted(format!(
                "{}: {error}",
                spec.program.display()
            )))
        }),
        _ => {
            processes::kill_marked(&format!("{MARK}={}", dir.0.display()));
            Exit::unrun(ExitReason::Lost)
        }
    };
    let record = serde_json::to_vec(&exit)?;
    despite_full_disk(|| files::write(&dir.file("exit.json"), &record))?;
    // The file is not synced. A running daemon saves the result in its own log within a moment.
    Ok(())
}

/// Retries a write for as long as the disk is full, so that a reply that was paid for is not lost.
fn despite_full_disk<T>(mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match write() {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                ) =>
            {
                thread::sleep(10 * TICK)
            }
            result => return result,
        }
    }
}

fn run(dir: &CallDir, spec: &ProcessSpec, env: &Env) -> io::Result<Exit> {
    processes::adopt_orphans();
    // From here on the call counts as started, and is never run again.
    let stdout = despite_full_disk(|| files::open_to_append(&dir.stdout()))?;
    let mut command = confine::command(&spec.program, spec.bounds.as_ref());
    let given = env.0.iter().filter(|(name, _)| !is_for_paircode(name));
    command.env_clear().envs(given);
    if spec.bounds.as_ref().is_some_and(|it| it.has_own_home) {
        command.env("HOME", own_home::make(env)?);
    }
    for argument in &spec.args {
        command.arg(concealed::reveal(argument, env).map_err(io::Error::other)?);
    }
    // A file as stdin ends by itself, and never blocks on a command that does not read it.
    command
        .current_dir(&spec.cwd)
        .env(MARK, &dir.0)
        .stdin(File::open(dir.input())?);
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    let began = Instant::now();
    let mut child = confine::spawn(&mut command, spec.bounds.as_ref())?;
    let pid = child.id();
    let mut pipes = Pipes::of(&mut child);
    let mut output = OutputFiles::new(stdout, spec, env.secrets());
    let (mut heard, mut looked, mut stalled) = (began, began, Duration::ZERO);
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break status.code().map_or(
                ExitReason::Signal(status.signal().unwrap_or(0)),
                ExitReason::Code,
            );
        }
        for (stream, bytes) in pipes.read(TICK) {
            let before = Instant::now();
            output.take(stream, bytes)?;
            heard = Instant::now();
            // Time spent waiting for disk space does not count against the timeout.
            if heard - before > 5 * TICK {
                stalled += heard - before;
            }
        }
        if let Some(ending) = output.flood() {
            break ending;
        }
        if looked.elapsed() < TICK {
            continue;
        }
        looked = Instant::now();
        match spec.idle_timeout {
            _ if output.last_word.is_some_and(|said| said.elapsed() > LINGER) => {
                break ExitReason::Lingered;
            }
            _ if output.last_word.is_some() => {}
            _ if dir.is_cancelled() => break ExitReason::Cancelled,
            _ if began.elapsed().saturating_sub(stalled).as_secs() >= spec.timeout => {
                break ExitReason::Timeout(spec.timeout);
            }
            Some(idle) if heard.elapsed().as_secs() >= idle => break ExitReason::Idle(idle),
            _ => {}
        }
    };
    let seconds = began.elapsed().as_secs_f64();
    let was_cut_short = !matches!(ending, ExitReason::Code(_) | ExitReason::Signal(_));
    processes::end_tree(pid, was_cut_short);
    // The pipes close once every writer is gone. The deadline is for a writer that escaped.
    let deadline = Instant::now() + 20 * TICK;
    while pipes.any_open() && Instant::now() < deadline && output.flood().is_none() {
        for (stream, bytes) in pipes.read(TICK) {
            output.take(stream, bytes)?;
        }
    }
    output.flush(output.line.len())?;
    let ending = output.flood().unwrap_or(ending);
    let stderr = output
        .secrets
        .redact(&String::from_utf8_lossy(&output.stderr));
    Ok(Exit {
        ending,
        seconds,
        stderr: crate::text::tail(&stderr, STDERR_KEPT).into(),
    })
}

struct OutputFiles<'a> {
    file: File,
    spec: &'a ProcessSpec,
    secrets: Secrets,
    /// The stdout that has arrived since the last newline.
    line: Vec<u8>,
    stderr: Vec<u8>,
    stdout_bytes: u64,
    stderr_bytes: u64,
    last_word: Option<Instant>,
}

impl<'a> OutputFiles<'a> {
    fn new(file: File, spec: &'a ProcessSpec, secrets: Secrets) -> Self {
        Self {
            file,
            spec,
            secrets,
            line: vec![],
            stderr: vec![],
            stdout_bytes: 0,
            stderr_bytes: 0,
            last_word: None,
        }
    }

    fn flood(&self) -> Option<ExitReason> {
        let streams = [
            (self.stdout_bytes, self.spec.stdout_limit),
            (self.stderr_bytes, STDERR_LIMIT),
        ];
        streams
            .into_iter()
            .find(|(bytes, limit)| bytes > limit)
            .map(|(_, limit)| ExitReason::Flood(limit))
    }

    fn take(&mut self, stream: Stream, bytes: Vec<u8>) -> io::Result<()> {
        match stream {
            Stream::Out => {
                self.stdout_bytes += bytes.len() as u64;
                let whole = bytes
                    .iter()
                    .rposition(|byte| *byte == b'\n')
                    .map(|end| self.line.len() + end + 1);
                self.line.extend(bytes);
                self.flush(if self.line.len() > LONGEST_LINE {
                    self.line.len()
                } else {
                    whole.unwrap_or(0)
                })?;
            }
            Stream::Err => {
                self.stderr_bytes += bytes.len() as u64;
                self.stderr.extend(bytes);
                self.stderr
                    .drain(..self.stderr.len().saturating_sub(2 * STDERR_KEPT));
            }
        }
        Ok(())
    }

    fn flush(&mut self, length: usize) -> io::Result<()> {
        let text = self
            .secrets
            .redact(&String::from_utf8_lossy(&self.line[..length]));
        self.line.drain(..length);
        let is_last = |line: &str| {
            let named = |kind: &&String| line.contains(&format!("\"{kind}\""));
            let event = || serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
            self.spec
                .last_events
                .iter()
                .filter(named)
                .any(|kind| event()["type"] == **kind)
        };
        if text.lines().any(is_last) {
            self.last_word = Some(Instant::now());
        }
        despite_full_disk(|| files::append(&mut self.file, text.as_bytes()))
    }
}
