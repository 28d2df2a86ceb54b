//! `service`: runs the daemon as a systemd user unit or a launchd agent.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::shared::client::Client;
use super::shared::owned_files::{self, FileOutcome, IfTheirs};
use super::shared::service_manager::{OURS, ServiceManager, ServiceStep};

/// The service's file, and what happened to it.
pub struct UnitFile {
    pub path: PathBuf,
    pub outcome: FileOutcome,
}

/// A service that is installed.
pub struct InstalledService {
    pub path: PathBuf,
    pub is_active: bool,
}

/// The text of the service's file for this manager.
pub fn unit(session: &Session, manager: ServiceManager) -> Result<String> {
    Ok(manager.unit(&session.home, &session.lasting_program()?))
}

/// Writes the service's file, and passes it to `on_written`. Then has this system's service manager
/// run the daemon, and returns that manager.
pub fn install(session: &Session, on_written: impl FnOnce(UnitFile)) -> Result<ServiceManager> {
    let Session { home, env, .. } = session;
    let path = OURS.path(env);
    let outcome = owned_files::write(home, &path, &unit(session, OURS)?, IfTheirs::Keep)?;
    on_written(UnitFile { path, outcome });
    OURS.run(env, ServiceStep::Enable)?;
    match Client::find(home)? {
        Some(_) if outcome != FileOutcome::New && is_active(session) => {}
        Some((client, _)) => drop(client.replace(session)?),
        None => OURS.run(env, ServiceStep::Start)?,
    }
    Ok(OURS)
}

/// Disables the service, and removes its file. Returns `None` if it is not installed.
pub fn uninstall(session: &Session) -> Result<Option<UnitFile>> {
    let path = OURS.path(&session.env);
    if !path.exists() {
        return Ok(None);
    }
    if let Err(error) = OURS.run(&session.env, ServiceStep::Disable) {
        session.progress(format!("{error:#}"));
    }
    let outcome = owned_files::remove(&session.home, &path, &unit(session, OURS)?)?;
    Ok(Some(UnitFile { path, outcome }))
}

/// Returns the service's state, or `None` if it is not installed.
pub fn status(session: &Session) -> Option<InstalledService> {
    let path = OURS.path(&session.env);
    path.exists().then(|| InstalledService {
        path,
        is_active: is_active(session),
    })
}

fn is_active(session: &Session) -> bool {
    OURS.run(&session.env, ServiceStep::Ask).is_ok()
}
