//! One run of the `git` program.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use super::interrupt::Interrupt;
use crate::engine::CommitId;
use crate::store::env::Env;
use crate::text;

/// Settings for every run. They turn off the user's hooks, and the settings that would make git
/// start a program or overlook a file.
const CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.quotePath=false",
    "core.safecrlf=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "advice.addEmbeddedRepo=false",
];

/// A builder for one git command.
pub struct Git {
    command: Command,
    interrupt: Option<Interrupt>,
}

impl Git {
    pub(super) fn new(env: &Env, dir: &Path) -> Self {
        let mut command = env.command("git");
        command
            .current_dir(dir)
            .stdin(Stdio::null())
            .args(["--no-pager", "--no-replace-objects"]);
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        Self {
            command,
            interrupt: None,
        }
    }

    pub(super) fn ended_by(self, interrupt: Option<Interrupt>) -> Self {
        Self { interrupt, ..self }
    }

    pub(super) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Passes these records on stdin, each ended by a NUL.
    pub(super) fn records(
        self,
        records: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Self> {
        let mut bytes = vec![];
        for record in records {
            bytes.extend(record.as_ref());
            bytes.push(0);
        }
        self.input(&bytes)
    }

    pub(super) fn input(mut self, bytes: &[u8]) -> Result<Self> {
        let mut input = tempfile::tempfile()?;
        input.write_all(bytes)?;
        input.rewind()?;
        self.command.stdin(input);
        Ok(self)
    }

    /// Returns the bare command, for a caller that connects it to the terminal.
    pub fn into_command(self) -> Command {
        self.command
    }

    fn with_child<T>(
        mut self,
        stderr: Stdio,
        attend: impl FnOnce(Child) -> Result<T>,
    ) -> Result<T> {
        self.command.stdout(Stdio::piped()).stderr(stderr);
        let spawned = match &self.interrupt {
            Some(interrupt) => interrupt.spawn(&mut self.command),
            None => self.command.spawn(),
        };
        let child = spawned.context("cannot run git; install it, or put it on PATH")?;
        let pid = child.id();
        let result = attend(child);
        if let Some(interrupt) = &self.interrupt {
            interrupt.release(pid);
        }
        result
    }

    /// Runs git and returns its status and output, even if it failed.
    pub(super) fn output(self) -> Result<Output> {
        self.with_child(Stdio::piped(), |child| Ok(child.wait_with_output()?))
    }

    pub(super) fn run(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        ensure!(
            output.status.success(),
            "git failed: {}",
            text::line(&String::from_utf8_lossy(&output.stderr), 300)
        );
        Ok(output.stdout)
    }

    pub(super) fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end().to_owned())
    }

    /// Runs a command that was given `-z`, and returns its records.
    pub(super) fn list(self) -> Result<Vec<Vec<u8>>> {
        let output = self.run()?;
        Ok(output
            .split(|byte| *byte == 0)
            .filter(|record| !record.is_empty())
            .map(Vec::from)
            .collect())
    }

    /// Like [`Git::list`], for records that are paths.
    pub(super) fn paths(self) -> Result<Vec<PathBuf>> {
        let records = self.list()?.into_iter();
        Ok(records
            .map(|path| OsString::from_vec(path).into())
            .collect())
    }

    /// Streams git's output to `read`, for output that may be too large to hold in memory.
    pub(super) fn read_all<T>(self, read: impl FnOnce(ChildStdout) -> Result<T>) -> Result<T> {
        self.with_child(Stdio::null(), |mut child| {
            let value = child
                .stdout
                .take()
                .context("git has no output")
                .and_then(read);
            // Git also fails when the reader gives up, so the reader's error is reported first.
            let status = child.wait()?;
            let value = value?;
            ensure!(status.success(), "git failed");
            Ok(value)
        })
    }

    /// Returns at most `limit` bytes of the output. Git is cut off after those.
    pub(super) fn read_start(self, limit: usize) -> Result<Vec<u8>> {
        self.with_child(Stdio::null(), |mut child| {
            let mut bytes = vec![];
            let read = child
                .stdout
                .take()
                .context("git has no output")?
                .take(limit as u64)
                .read_to_end(&mut bytes);
            let status = child.wait()?;
            ensure!(read? == limit || status.success(), "git failed");
            Ok(bytes)
        })
    }
}

/// Returns the id if it is hexadecimal, so that an id from the log cannot pass for a git flag.
pub(super) fn checked(commit: &CommitId) -> Result<&str> {
    let id = &commit.0;
    ensure!(
        !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "\"{}\" is not a commit id",
        text::line(id, 60)
    );
    Ok(id)
}

/// Returns whether the user's own index has `file`, which is relative to `dir`.
pub fn tracks(env: &Env, dir: &Path, file: &str) -> bool {
    let git = Git::new(env, dir).args(["ls-files", "--error-unmatch", "--", file]);
    git.run().is_ok()
}
