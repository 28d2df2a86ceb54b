//! Who runs a job that is submitted: the daemon, or this process.

use anyhow::{Result, bail};

use super::client::Client;
use crate::app::session::Session;
use crate::daemon::foreground::Foreground;
use crate::daemon::protocol::{Address, JobCommand};
use crate::store::env::Env;
use crate::store::{FocusDir, Home, Project, jobs, log};

/// What runs a submitted job: the daemon, or this process.
pub enum Runner {
    Daemon(Client),
    Here(Foreground),
}

impl Runner {
    pub fn start(session: &Session, in_foreground: bool) -> Result<Self> {
        Ok(if in_foreground {
            Self::Here(Foreground::new(session.process())?)
        } else {
            Self::Daemon(Client::connect(session)?)
        })
    }

    /// Sends a command to a job, and returns lines for the user. The job treats `env` as the
    /// caller's environment.
    pub fn tell(&mut self, env: Env, dir: &FocusDir, command: JobCommand) -> Result<Vec<String>> {
        match self {
            Self::Daemon(client) => client.tell(env, dir, command),
            Self::Here(foreground) => {
                let to = Address {
                    project: dir.project.root().into(),
                    focus: dir.name.clone(),
                    env,
                };
                foreground.tell(to, command)
            }
        }
    }

    /// Fails if a job in another process is using the checkout. Jobs can wait in line for the
    /// checkout only within one process.
    pub fn require_free_checkout(&self, home: &Home, project: &Project) -> Result<()> {
        let daemon = match self {
            Self::Daemon(_) => Client::find(home)?.map(|(_, status)| status),
            Self::Here(_) => None,
        };
        for dir in project.focuses() {
            let is_in_our_line = daemon.as_ref().is_some_and(|it| it.job(&dir).is_some());
            if !is_in_our_line
                && jobs::is_running(home, &dir)
                && log::load(&dir)?.is_some_and(|focus| focus.needs_checkout())
            {
                bail!(
                    "{} is at work in this checkout, in another process; wait for it, or stop \
                     it",
                    dir.name
                );
            }
        }
        Ok(())
    }
}
