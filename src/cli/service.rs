//! `service install`, `uninstall` and `status`.

use anyhow::Result;

use super::args::ServiceAction;
use crate::app::service::{self, UnitFile};
use crate::app::{ServiceManager, Session};

pub fn run(session: &Session, action: ServiceAction) -> Result<()> {
    match action {
        ServiceAction::Install { print: Some(name) } => print_unit(session, &name)?,
        ServiceAction::Install { print: None } => install(session)?,
        ServiceAction::Uninstall => match service::uninstall(session)? {
            Some(file) => show(file),
            None => say!("the service is not installed"),
        },
        ServiceAction::Status => status(session),
    }
    Ok(())
}

fn print_unit(session: &Session, manager: &str) -> Result<()> {
    let manager = match manager {
        "launchd" => ServiceManager::Launchd,
        _ => ServiceManager::Systemd,
    };
    say!("{}", service::unit(session, manager)?.trim_end());
    Ok(())
}

fn install(session: &Session) -> Result<()> {
    let manager = service::install(session, show)?;
    say!("the daemon now starts at login, and again if it fails");
    if manager == ServiceManager::Systemd {
        say!("to keep it running after you log out, run: loginctl enable-linger");
    }
    Ok(())
}

fn status(session: &Session) {
    let Some(service) = service::status(session) else {
        return say!("the service is not installed; `paircode service install` does that");
    };
    let state = if service.is_active {
        "active"
    } else {
        "not active"
    };
    say!(
        "the service is installed ({}), and {state}",
        service.path.display()
    );
}

fn show(file: UnitFile) {
    say!("{}: {}", file.path.display(), file.outcome.in_words());
}
