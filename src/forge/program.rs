//! Runs `gh` so that it never prompts, pages or colours, and says why it failed.

use std::fmt;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, Error, Result, anyhow, bail};
use serde_json::Value;

use crate::store::env::Env;
use crate::text::{self, pattern};

/// The exit code of a `gh` that has no login at all.
const NEEDS_LOGIN: i32 = 4;

/// The error for a request that GitHub's rate limit refused.
#[derive(Debug)]
pub struct RateLimited;

impl fmt::Display for RateLimited {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(
            "GitHub's rate limit is reached; try again later (`gh api rate_limit` says when it \
             resets)",
        )
    }
}

impl std::error::Error for RateLimited {}

/// The `gh` program, with the folder and the environment that it runs in.
pub struct Program {
    dir: PathBuf,
    env: Env,
}

impl Program {
    pub fn find(dir: &Path, env: &Env) -> Result<Self> {
        if env.which("gh", dir).is_none() {
            bail!(
                "gh, GitHub's CLI, is not on PATH; install it from https://cli.github.com and run \
                 `gh auth login`"
            );
        }
        let mut env = env.clone();
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE"] {
            env.0.remove(name);
        }
        for name in ["GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "NO_COLOR"] {
            env.set(name, "1");
        }
        env.set("GH_PAGER", "cat");
        env.set("GH_DEBUG", "0");
        let dir = dir.to_owned();
        Ok(Self { dir, env })
    }

    /// Runs `gh` with `input` on stdin, and returns what it printed.
    pub fn run(&self, args: &[&str], input: Option<&Value>) -> Result<Vec<u8>> {
        let stdin = match input {
            Some(input) => stdin_with(input).context("cannot write a temporary file for gh")?,
            None => Stdio::null(),
        };
        let mut command = self.env.command("gh");
        command.args(args).current_dir(&self.dir).stdin(stdin);
        let output = command.output().context("cannot run gh; reinstall it")?;
        if !output.status.success() {
            return Err(self.failure(&output));
        }
        Ok(output.stdout)
    }

    fn failure(&self, output: &Output) -> Error {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = text::line(&self.env.secrets().redact(&stderr), 500);
        let said = said.trim_start_matches("gh: ");
        if output.status.code() == Some(NEEDS_LOGIN) {
            return anyhow!("gh is not logged in; run `gh auth login`");
        }
        // With GH_HOST set, `gh` sends the request even without a login.
        if pattern!(r"HTTP 401\b").is_match(said) {
            return anyhow!(
                "gh is not logged in, or its login has expired; run `gh auth login`, or renew \
                 GH_TOKEN if you set it"
            );
        }
        if pattern!(r"(?i)rate limit|HTTP 429\b|submitted too quickly").is_match(said) {
            return RateLimited.into();
        }
        if pattern!(r"git remotes|not a git repository|set the GH_HOST").is_match(said) {
            return anyhow!(
                "this project has no remote on a GitHub host that gh is logged in to; add one \
                 with `git remote add origin URL`, or check `gh auth status` and GH_HOST"
            );
        }
        if pattern!(r"HTTP 40[34]\b|Could not resolve to a").is_match(said) {
            return anyhow!(
                "{said}; check that it exists, and that the account in `gh auth status` has access"
            );
        }
        match reasons(&output.stdout) {
            reasons if !reasons.is_empty() && !said.contains(&reasons) => {
                anyhow!("{said}: {reasons}")
            }
            _ if said.is_empty() => anyhow!("gh ended with {}; try again", output.status),
            _ => anyhow!("{said}"),
        }
    }
}

/// Returns a temporary file that holds `input`, for use as stdin. Unlike a pipe, a file cannot fill
/// up while nobody reads it, or be cut short if we are killed.
fn stdin_with(input: &Value) -> std::io::Result<Stdio> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.to_string().as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}

/// Returns the reasons in the body of a refused request. `gh` itself says only "Validation Failed".
fn reasons(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten();
    let reasons = errors.filter_map(|error| {
        if let Some(message) = error["message"].as_str() {
            return Some(message.to_owned());
        }
        let field = error["field"].as_str()?;
        Some(format!("its {field} is {}", error["code"].as_str()?))
    });
    text::line(&text::list(reasons, " "), 500)
}
