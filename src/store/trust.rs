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
    // Format 1 kept a verify command whole, and settings now have marks for its secrets.
    let verifies = lines.iter().filter(|line| line.starts_with("verify: "));
    let marked = verifies
        .map(|line| concealed::conceal(line, &Env::default()))
        .collect();
    &lines | &marked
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
