//! Finds an agent's program, and asks it questions that cost nothing.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use super::environment::environment;
use super::facts::Facts;
use crate::engine::{Agent, Failure, FailureKind};
use crate::store::concealed;
use crate::store::env::Env;

/// Returns the path of the program that an agent runs, or why there is none.
pub fn program(facts: Facts, agent: &Agent, env: &Env, project: &Path) -> Result<PathBuf, Failure> {
    let name = agent.options.command.first().unwrap_or(&agent.cli);
    let expanded = match name.strip_prefix("~/") {
        Some(rest) => env.home(rest).to_string_lossy().into_owned(),
        None => name.clone(),
    };
    if let Some(program) = env.which(&expanded, project) {
        return Ok(program);
    }
    let why = if agent.options.command.is_empty() {
        format!(
            "`{name}` is not on PATH; install it with `{}`",
            facts.install
        )
    } else {
        format!("{name:?} is not a program that can be run; check its path and `chmod +x`")
    };
    Err(Failure::new(FailureKind::Missing, why))
}

/// Asks an agent's CLI something that costs nothing, such as its version.
pub fn ask(facts: Facts, agent: &Agent, env: &Env, args: &[&str]) -> Result<(bool, String)> {
    crate::call::ask(&mut command(facts, agent, env, args)?, 30)
        .with_context(|| format!("`{} {}` failed", agent.cli, args.join(" ")))
}

/// Builds a command for an agent's CLI. It runs in `/`, away from any project's settings.
pub(super) fn command(facts: Facts, agent: &Agent, env: &Env, args: &[&str]) -> Result<Command> {
    let program =
        program(facts, agent, env, ".".as_ref()).map_err(|failure| anyhow!(failure.detail))?;
    let mut command = environment(env).command(&program);
    // A secret that is not known here stays a placeholder, which is harmless for such a question.
    let revealed = |word: &String| concealed::reveal(word, env).unwrap_or(word.clone());
    command
        .args(agent.options.command.iter().skip(1).map(revealed))
        .args(args)
        .current_dir("/");
    Ok(command)
}
