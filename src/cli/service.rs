//! `service`: the daemon as a systemd user unit or a launchd agent.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::args::ServiceAction;
use super::client::Client;
use super::install::owned::{self, Written};
use crate::call;
use crate::store::Home;
use crate::store::env::Env;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Systemd,
    Launchd,
}

const OURS: Manager = if cfg!(target_os = "macos") {
    Manager::Launchd
} else {
    Manager::Systemd
};

impl Manager {
    fn path(self) -> PathBuf {
        match self {
            Manager::Systemd => Env::current()
                .dir("XDG_CONFIG_HOME", ".config")
                .join("systemd/user/paircode.service"),
            Manager::Launchd => Env::current().home("Library/LaunchAgents/paircode.plist"),
        }
    }

    /// The part of the unit that says which daemon it runs.
    fn home_setting(self, home: &Home) -> String {
        let root = home.root().to_string_lossy();
        match self {
            Manager::Systemd => format!(
                "Environment={}\n",
                unit_quoted(&format!("PAIRCODE_HOME={root}"))
            ),
            Manager::Launchd => format!(
                "  <key>EnvironmentVariables</key>\n  <dict>\n    <key>PAIRCODE_HOME</key>\n    <string>{}</string>\n  </dict>\n",
                xml(&root)
            ),
        }
    }

    fn unit(self, home: &Home, program: &Path) -> String {
        let (program, setting) = (program.to_string_lossy(), self.home_setting(home));
        match self {
            Manager::Systemd => include_str!("../../systemd/paircode.service").replace(
                "ExecStart=%h/.cargo/bin/paircode",
                &format!("{setting}ExecStart={}", unit_quoted(&program)),
            ),
            Manager::Launchd => include_str!("../../launchd/paircode.plist")
                .replace("/usr/local/bin/paircode", &xml(&program))
                .replace("  <key>RunAtLoad", &format!("{setting}  <key>RunAtLoad")),
        }
    }

    fn commands(self, step: Step) -> Vec<Vec<String>> {
        let (domain, path) = (
            format!("gui/{}", nix::unistd::getuid()),
            self.path().display().to_string(),
        );
        let target = format!("{domain}/paircode");
        let systemctl = |args: &[&str]| {
            ["systemctl", "--user"]
                .iter()
                .chain(args)
                .map(ToString::to_string)
                .collect()
        };
        let launchctl = |args: &[&str]| {
            ["launchctl"]
                .iter()
                .chain(args)
                .map(ToString::to_string)
                .collect()
        };
        match (self, step) {
            (Manager::Systemd, Step::Enable) => {
                vec![
                    systemctl(&["daemon-reload"]),
                    systemctl(&["enable", "paircode.service"]),
                ]
            }
            (Manager::Systemd, Step::Start) => vec![systemctl(&["start", "paircode.service"])],
            (Manager::Systemd, Step::Disable) => {
                vec![systemctl(&["disable", "--now", "paircode.service"])]
            }
            (Manager::Systemd, Step::Ask) => vec![systemctl(&["is-active", "paircode.service"])],
            (Manager::Launchd, Step::Enable) if self.run(Step::Ask).is_ok() => vec![],
            (Manager::Launchd, Step::Enable) => vec![launchctl(&["bootstrap", &domain, &path])],
            (Manager::Launchd, Step::Start) => vec![launchctl(&["kickstart", &target])],
            (Manager::Launchd, Step::Disable) => vec![launchctl(&["bootout", &target])],
            (Manager::Launchd, Step::Ask) => vec![launchctl(&["print", &target])],
        }
    }

    /// An error holds the exact commands, for the user to run.
    fn run(self, step: Step) -> Result<()> {
        let commands = self.commands(step);
        for command in &commands {
            let said = match call::ask(Command::new(&command[0]).args(&command[1..]), 30) {
                Ok((true, _)) => continue,
                Ok((false, said)) => said,
                Err(error) => error.to_string(),
            };
            bail!(
                "{} failed ({}); to finish, run: {}",
                command[0],
                text::line(&said, 200),
                text::list(
                    commands
                        .iter()
                        .map(|command| super::install::shown(command)),
                    " && "
                )
            );
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Step {
    Enable,
    Start,
    Disable,
    Ask,
}

fn unit_quoted(value: &str) -> String {
    format!(
        "\"{}\"",
        value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
            .replace('\n', "\\n")
    )
}

fn xml(value: &str) -> String {
    value
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

pub fn installed(home: &Home) -> bool {
    std::fs::read_to_string(OURS.path()).is_ok_and(|unit| unit.contains(&OURS.home_setting(home)))
}

/// Has the service manager start this home's daemon. False if there is no such service, or no manager answers.
pub fn start(home: &Home) -> bool {
    installed(home) && OURS.run(Step::Start).is_ok()
}

pub fn run(action: ServiceAction) -> Result<()> {
    let (home, path) = (Home::find()?, OURS.path());
    let program = super::install::own_path()?;
    match action {
        ServiceAction::Install {
            print: Some(manager),
        } => say!(
            "{}",
            if manager == "launchd" {
                Manager::Launchd
            } else {
                Manager::Systemd
            }
            .unit(&home, &program)
            .trim_end()
        ),
        ServiceAction::Install { print: None } => {
            let written = owned::write(&home, &path, &OURS.unit(&home, &program), false)?;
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
