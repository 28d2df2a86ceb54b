//! Which commands from a project's files the user has allowed. The record is outside the project,
//! where no clone and no confined agent can write it.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::env::Env;
use super::home::Home;
use super::project::Project;
use super::{concealed, files};

fn path(home: &Home, project: &Project) -> PathBuf {
    home.project(project.root()).join("trust.json")
}

pub fn allowed(home: &Home, project: &Project) -> BTreeSet<String> {
    let lines: BTreeSet<String> = files::read_json(&path(home, project)).unwrap_or_default();
    // Format 1 stored a verify command with its secrets, but settings have marks in their place.
    let verifies = lines.iter().filter(|line| line.starts_with("verify: "));
    let marked = verifies
        .map(|line| concealed::conceal(line, &Env::default()))
        .collect();
    let for_agents = lines.iter().filter_map(|line| with_marked_arguments(line));
    (&lines | &marked).into_iter().chain(for_agents).collect()
}

/// Returns an agent's `command` or `args` line with marks for its secrets. Formats 1 and 2 stored
/// these lines with the secrets in them.
fn with_marked_arguments(line: &str) -> Option<String> {
    let (what, arguments) = line.split_once(": ")?;
    let arguments: Vec<String> = serde_json::from_str(arguments).ok()?;
    Some(format!(
        "{what}: {:?}",
        concealed::conceal_arguments(&arguments)
    ))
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
