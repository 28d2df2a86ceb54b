//! systemd and launchd: the unit that runs the daemon, and the commands that act on it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::app::session::Session;
use crate::store::Home;
use crate::store::env::Env;
use crate::{call, text};

#[derive(Clone, Copy, PartialEq)]
pub enum ServiceManager {
    Systemd,
    Launchd,
}

pub const OURS: ServiceManager = if cfg!(target_os = "macos") {
    ServiceManager::Launchd
} else {
    ServiceManager::Systemd
};

impl ServiceManager {
    pub(in crate::app) fn path(self, env: &Env) -> PathBuf {
        match self {
            ServiceManager::Systemd => env
                .dir("XDG_CONFIG_HOME", ".config")
                .join("systemd/user/paircode.service"),
            ServiceManager::Launchd => env.home("Library/LaunchAgents/paircode.plist"),
        }
    }

    /// The part of the unit that says which daemon it runs.
    fn home_setting(self, home: &Home) -> String {
        let root = home.root().to_string_lossy();
        match self {
            ServiceManager::Systemd => format!(
                "Environment={}\n",
                unit_quoted(&format!("PAIRCODE_HOME={root}"))
            ),
            ServiceManager::Launchd => format!(
                "  <key>EnvironmentVariables</key>\n  <dict>\n    <key>PAIRCODE_HOME</key>\n    \
                 <string>{}</string>\n  </dict>\n",
                xml(&root)
            ),
        }
    }

    pub fn unit(self, home: &Home, program: &Path) -> String {
        let (program, setting) = (program.to_string_lossy(), self.home_setting(home));
        match self {
            ServiceManager::Systemd => include_str!("../../../systemd/paircode.service").replace(
                "ExecStart=%h/.cargo/bin/paircode",
                &format!("{setting}ExecStart={}", unit_quoted(&program)),
            ),
            ServiceManager::Launchd => include_str!("../../../launchd/paircode.plist")
                .replace("/usr/local/bin/paircode", &xml(&program))
                .replace("  <key>RunAtLoad", &format!("{setting}  <key>RunAtLoad")),
        }
    }

    fn commands(self, env: &Env, step: ServiceStep) -> Vec<Vec<String>> {
        let (domain, path) = (
            format!("gui/{}", nix::unistd::getuid()),
            self.path(env).display().to_string(),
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
            (ServiceManager::Systemd, ServiceStep::Enable) => {
                vec![
                    systemctl(&["daemon-reload"]),
                    systemctl(&["enable", "paircode.service"]),
                ]
            }
            (ServiceManager::Systemd, ServiceStep::Start) => {
                vec![systemctl(&["start", "paircode.service"])]
            }
            (ServiceManager::Systemd, ServiceStep::Disable) => {
                vec![systemctl(&["disable", "--now", "paircode.service"])]
            }
            (ServiceManager::Systemd, ServiceStep::Ask) => {
                vec![systemctl(&["is-active", "paircode.service"])]
            }
            (ServiceManager::Launchd, ServiceStep::Enable)
                if self.run(env, ServiceStep::Ask).is_ok() =>
            {
                vec![]
            }
            (ServiceManager::Launchd, ServiceStep::Enable) => {
                vec![launchctl(&["bootstrap", &domain, &path])]
            }
            (ServiceManager::Launchd, ServiceStep::Start) => {
                vec![launchctl(&["kickstart", &target])]
            }
            (ServiceManager::Launchd, ServiceStep::Disable) => {
                vec![launchctl(&["bootout", &target])]
            }
            (ServiceManager::Launchd, ServiceStep::Ask) => vec![launchctl(&["print", &target])],
        }
    }

    /// Runs the commands for a step. An error includes the exact commands, for the user to run.
    pub(in crate::app) fn run(self, env: &Env, step: ServiceStep) -> Result<()> {
        let commands = self.commands(env, step);
        for command in &commands {
            let said = match call::ask(env.command(&command[0]).args(&command[1..]), 30) {
                Ok((true, _)) => continue,
                Ok((false, said)) => said,
                Err(error) => error.to_string(),
            };
            bail!(
                "{} failed ({}); to finish, run: {}",
                command[0],
                text::line(&said, 200),
                text::list(
                    commands.iter().map(|command| text::command_line(command)),
                    " && "
                )
            );
        }
        Ok(())
    }
}

/// An action that the service manager is asked to take.
#[derive(Clone, Copy)]
pub enum ServiceStep {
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

/// Whether there is a service, and it runs the daemon of this session's per-user folder.
pub fn is_installed(session: &Session) -> bool {
    let unit = std::fs::read_to_string(OURS.path(&session.env));
    unit.is_ok_and(|unit| unit.contains(&OURS.home_setting(&session.home)))
}

/// Has the service manager start this home's daemon. False if there is no such service, or no
/// manager answers.
pub fn start(session: &Session) -> bool {
    is_installed(session) && OURS.run(&session.env, ServiceStep::Start).is_ok()
}
