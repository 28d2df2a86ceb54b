//! `service`: the daemon as a systemd user unit or a launchd agent.

use anyhow::Result;

use super::args::ServiceAction;
use super::client::Client;
use super::install::owned::{self, IfTheirs, Written};
use super::service_manager::{Manager, OURS, Step};
use crate::store::Home;

pub fn run(action: ServiceAction) -> Result<()> {
    let (home, path) = (Home::find()?, OURS.path());
    let program = super::install::own_path()?;
    match action {
        ServiceAction::Install {
            print: Some(manager),
        } => {
            let manager = if manager == "launchd" {
                Manager::Launchd
            } else {
                Manager::Systemd
            };
            say!("{}", manager.unit(&home, &program).trim_end());
        }
        ServiceAction::Install { print: None } => {
            let written = owned::write(&home, &path, &OURS.unit(&home, &program), IfTheirs::Keep)?;
            say!("{}: {}", path.display(), written.told());
            OURS.run(Step::Enable)?;
            match Client::find(&home)? {
                Some(_) if written != Written::New && OURS.run(Step::Ask).is_ok() => {}
                Some((client, _)) => drop(client.replace(&home)?),
                None => OURS.run(Step::Start)?,
            }
            say!("the daemon now starts at login, and again if it fails");
            if OURS == Manager::Systemd {
                say!("to keep it running after you log out, run: loginctl enable-linger");
            }
        }
        ServiceAction::Uninstall if !path.exists() => say!("the service is not installed"),
        ServiceAction::Uninstall => {
            OURS.run(Step::Disable)
                .unwrap_or_else(|error| note!("{error:#}"));
            say!(
                "{}: {}",
                path.display(),
                owned::remove(&home, &path, &OURS.unit(&home, &program))?.told()
            );
        }
        ServiceAction::Status if !path.exists() => {
            say!("the service is not installed; `paircode service install` does that")
        }
        ServiceAction::Status => say!(
            "the service is installed ({}), and {}",
            path.display(),
            if OURS.run(Step::Ask).is_ok() {
                "active"
            } else {
                "not active"
            }
        ),
    }
    Ok(())
}
