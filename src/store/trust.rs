//! Which commands from a project's files the user has allowed. The record is outside the project, where no
//! clone and no confined agent can write it.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::{Home, Project, files};
use crate::engine::Agent;

/// What these settings would run or open up, a line each, exactly as the user is asked about it.
pub fn commands<'a>(agents: impl Iterator<Item = &'a Agent>, verify: Option<&str>) -> BTreeSet<String> {
    // Debug quoting shows every character, so no command can hide behind an escape code.
    let mut lines = BTreeSet::new();
    for agent in agents {
        let (cli, options) = (&agent.cli, &agent.options);
        lines.extend((!options.command.is_empty()).then(|| format!("command: {:?}", options.command)));
        lines.extend((!options.args.is_empty()).then(|| format!("args for {cli}: {:?}", options.args)));
        lines.extend(options.writable.iter().map(|path| format!("writable by {}: {path:?}", agent.id)));
        lines.extend(options.host.iter().map(|host| format!("host for {cli}: {host:?}")));
        lines.extend(options.unconfined.then(|| format!("no confinement for {} ({cli})", agent.id)));
    }
    lines.extend(verify.filter(|verify| !verify.is_empty()).map(|verify| format!("verify: {verify:?}")));
    lines
}

fn path(home: &Home, project: &Project) -> PathBuf {
    home.project(project.root()).join("trust.json")
}

fn allowed(home: &Home, project: &Project) -> BTreeSet<String> {
    files::read_json(&path(home, project)).unwrap_or_default()
}

pub fn unknown(home: &Home, project: &Project, commands: &BTreeSet<String>) -> BTreeSet<String> {
    commands - &allowed(home, project)
}

pub fn allow(home: &Home, project: &Project, commands: &BTreeSet<String>) -> io::Result<()> {
    let before = allowed(home, project);
    if before.is_superset(commands) {
        Ok(())
    } else {
        files::write_json(&path(home, project), &(&before | commands))
    }
}
