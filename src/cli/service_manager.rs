//! systemd and launchd: the unit that runs the daemon, and the commands that act on it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::call;
use crate::store::Home;
use crate::store::env::Env;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Systemd,
    Launchd,
}

pub const OURS: Manager = if cfg!(target_os = "macos") {
    Manager::Launchd
} else {
    Manager::Systemd
};

impl Manager {
    pub fn path(self) -> PathBuf {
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
                "  <key>EnvironmentVariables</key>\n  <dict>\n    <key>PAIRCODE_HOME</key>\n    \
                 <string>{}</string>\n  </dict>\n",
                xml(&root)
            ),
        }
    }

    pub fn unit(self, home: &Home, program: &Path) -> String {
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
    pub fn run(self, step: Step) -> Result<()> {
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
pub enum Step {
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

/// Has the service manager start this home's daemon. False if there is no such service, or no
/// manager answers.
pub fn start(home: &Home) -> bool {
    installed(home) && OURS.run(Step::Start).is_ok()
}
