//! Runs `gh` within a time limit, so that it never prompts, pages or colours.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Output};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::failure;
use crate::store::Home;
use crate::store::env::Env;
use crate::store::files::Lock;

/// The variable that sets how many seconds `gh` may be silent.
const TIME_LIMIT: &str = "PAIRCODE_GH_TIMEOUT";
const USUAL_TIME_LIMIT: u64 = 30;
/// GitHub's secondary rate limit asks for this pause between two writes.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

/// The `gh` program, with the folder and the environment that it runs in.
pub struct Program {
    home: Home,
    dir: PathBuf,
    env: Env,
    time_limit: Duration,
}

/// The right to write to GitHub, which one of the user's processes has at a time. The lock's file
/// is the stdin of `gh`, so a write that outlives a killed caller still holds it. The file's time
/// is that of the last write.
pub struct WriteTurn(Lock);

impl Program {
    pub fn find(home: &Home, dir: &Path, env: &Env) -> Result<Self> {
        if env.which("gh", dir).is_none() {
            bail!(
                "gh, GitHub's CLI, is not on PATH; install it from https://cli.github.com and run `gh auth login`"
            );
        }
        let seconds = env.get(TIME_LIMIT).map_or(Ok(USUAL_TIME_LIMIT), str::parse);
        let seconds =
            seconds.with_context(|| format!("{TIME_LIMIT} must be a number of seconds"))?;
        let mut env = env.clone();
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE"] {
            env.0.remove(name);
        }
        for name in ["GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "NO_COLOR"] {
            env.set(name, "1");
        }
        env.set("GH_PAGER", "cat");
        env.set("GH_DEBUG", "0");
        Ok(Self {
            home: home.clone(),
            dir: dir.to_owned(),
            env,
            time_limit: Duration::from_secs(seconds),
        })
    }

    /// Runs a `gh` that changes nothing, and returns what it printed.
    pub fn read(&self, args: &[&str], input: Option<&Value>) -> Result<Vec<u8>> {
        failure::retrying(|| self.run(args, tempfile::tempfile()?, input))
    }

    pub fn write_turn(&self) -> Result<WriteTurn> {
        let began = Instant::now();
        let path = self.home.gh_lock();
        let lock = Lock::wait_unless(&path, || began.elapsed() > 4 * self.time_limit)?;
        let lock =
            lock.context("another gh of paircode's is still writing to GitHub; try again")?;
        Ok(WriteTurn(lock))
    }

    /// Runs a `gh` that changes something, once.
    pub fn write(&self, turn: &WriteTurn, args: &[&str], input: &Value) -> Result<Vec<u8>> {
        let file = turn.0.share()?;
        let since = file.metadata()?.modified()?.elapsed().unwrap_or_default();
        std::thread::sleep(BETWEEN_WRITES.saturating_sub(since));
        file.set_len(0)?;
        let printed = self.run(args, file.try_clone()?, Some(input));
        file.set_len(0)?;
        printed
    }

    /// The streams are files. Unlike a pipe, a file cannot fill up, or be cut short by a kill.
    fn run(&self, args: &[&str], mut stdin: File, input: Option<&Value>) -> Result<Vec<u8>> {
        if let Some(input) = input {
            stdin.write_all(input.to_string().as_bytes())?;
            stdin.rewind()?;
        }
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = self.env.command("gh");
        command.args(args).current_dir(&self.dir).stdin(stdin);
        command
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let child = command.spawn().context("cannot run gh; reinstall it")?;
        let output = Output {
            status: self.wait(child, &stdout)?,
            stdout: read_back(stdout)?,
            stderr: read_back(stderr)?,
        };
        if !output.status.success() {
            return Err(failure::of(&output, &self.env.secrets()));
        }
        Ok(output.stdout)
    }

    /// The limit is on silence, since an answer may have many pages.
    fn wait(&self, mut child: Child, stdout: &File) -> Result<ExitStatus> {
        let (mut printed, mut heard) = (0, Instant::now());
        while heard.elapsed() < self.time_limit {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let length = stdout.metadata()?.len();
            if length > printed {
                (printed, heard) = (length, Instant::now());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill()?;
        child.wait()?;
        bail!(
            "gh got no answer in {}s; try again, or give {TIME_LIMIT} more seconds",
            self.time_limit.as_secs()
        )
    }
}

fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
