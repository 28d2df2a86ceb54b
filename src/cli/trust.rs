//! `trust`, and the question that `drive` asks at a terminal.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use anyhow::{Result, ensure};

use super::caller::refuse_agents;
use super::client::Client;
use crate::daemon::protocol::Command;
use crate::daemon::settings::Sources;
use crate::engine::{Settings, ask_for_trust, commands_to_trust};
use crate::store::env::Env;
use crate::store::{FocusDir, Home, Project, concealed, focus_file, log, trust};

pub fn commands_of_focus_file(dir: &FocusDir) -> Result<BTreeSet<String>> {
    let verify = focus_file::read(dir)?.and_then(|choices| choices.verify);
    let verify = verify.map(|command| concealed::conceal(&command, &Env::current()));
    Ok(commands_to_trust([].into_iter(), verify.as_deref()))
}

pub fn run() -> Result<()> {
    refuse_agents("trust commands")?;
    let (home, project) = (Home::find()?, Project::here()?);
    home.create()?;
    let mut commands = Sources::read(&home, &project)?.to_trust(&Env::current())?;
    for dir in project.focuses() {
        match commands_of_focus_file(&dir) {
            Ok(named) => commands.extend(named),
            Err(error) => note!("left out: {error:#}"),
        }
    }
    // What such a job was given on the other machine is in no file here.
    for (_, focus) in log::load_all(&project).filter(|(_, focus)| focus.was_taken) {
        commands.extend(focus.settings.untrusted(&BTreeSet::new()));
    }
    trust::allow(&home, &project, &commands)?;
    say!(
        "{}",
        if commands.is_empty() {
            "This project's files name no commands."
        } else {
            "Allowed in this project:"
        }
    );
    for command in commands.iter() {
        say!("  {command}");
    }
    // So that a job which was waiting for this has gone on by the time we return.
    if let Some((mut client, status)) = Client::find(&home)? {
        for job in status
            .jobs
            .iter()
            .filter(|job| job.project == project.root())
        {
            let _ = client.tell(&project.focus(&job.focus)?, Command::Wake);
        }
    }
    Ok(())
}

/// Goes on only if the user has allowed every command in these settings, or does so now.
pub fn require(home: &Home, project: &Project, settings: &Settings) -> Result<()> {
    let unknown = settings.untrusted(&trust::allowed(home, project));
    if unknown.is_empty() {
        return Ok(());
    }
    ensure!(
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
        ask_for_trust(&unknown)
    );
    note!("This project's files name these commands and grants:");
    for command in unknown.iter() {
        note!("  {command}");
    }
    eprint!("Allow them? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "nothing was run; `paircode trust` allows them"
    );
    Ok(trust::allow(home, project, &unknown)?)
}
