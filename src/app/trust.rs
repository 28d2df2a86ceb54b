//! `trust`: allows the commands that the project's files name.

use std::collections::BTreeSet;

use anyhow::Result;

use super::session::Session;
use super::shared::client::Client;
use super::shared::trusted_commands;
use crate::daemon::protocol::JobCommand;
use crate::daemon::settings::Sources;
use crate::store::{Project, log, trust};

/// Allows the commands that the project's files and jobs name, and returns them.
pub fn run(session: &Session) -> Result<BTreeSet<String>> {
    session.refuse_agents("trust commands")?;
    let Session { home, env, .. } = session;
    let project = session.project()?;
    home.create()?;
    let mut commands = Sources::read(home, &project)?.to_trust(env)?;
    for dir in project.focuses() {
        match trusted_commands::in_focus_file(&dir, env) {
            Ok(named) => commands.extend(named),
            Err(error) => session.progress(format!("left out: {error:#}")),
        }
    }
    // The settings of a job from another machine are in no file here.
    for (_, focus) in log::load_all(&project).filter(|(_, focus)| focus.was_taken()) {
        commands.extend(focus.settings().untrusted(&BTreeSet::new()));
    }
    trust::allow(home, &project, &commands)?;
    if let Err(error) = wake_jobs(session, &project) {
        session.progress(format!(
            "the jobs that wait for this were not told: {error:#}"
        ));
    }
    Ok(commands)
}

/// Wakes the project's jobs. A job that was waiting for trust has resumed when this returns.
fn wake_jobs(session: &Session, project: &Project) -> Result<()> {
    let Some((mut client, status)) = Client::find(&session.home)? else {
        return Ok(());
    };
    for job in status
        .jobs
        .iter()
        .filter(|job| job.project == project.root())
    {
        let dir = project.folder_of(&job.focus)?;
        let _ = client.tell(session.env.clone(), &dir, JobCommand::Wake);
    }
    Ok(())
}
