//! What a job does when the user tells it something.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::Job;
use super::site::Site;
use crate::daemon::protocol::{Address, Command};
use crate::engine::{End, Event};
use crate::store::env::Env;
use crate::store::files;

impl Job {
    /// Returns lines for the user.
    pub(super) fn obey(&mut self, from: Address, command: Command) -> Result<Vec<String>> {
        let (name, end) = (self.site.dir.name.clone(), self.focus().end.clone());
        let over = || {
            anyhow::anyhow!(
                "{name} is {}; `paircode drive --continue \"more\"` carries it on",
                self.book.focus.state()
            )
        };
        Ok(vec![match command {
            Command::Wake => {
                self.adopt_env(from.env, false)?;
                return Ok(vec![]);
            }
            Command::Resume { .. } if end == Some(End::Done) => return Ok(vec![]),
            Command::Resume { retry } => return self.resume(from.env, retry),
            Command::Steer { .. } if end == Some(End::Done) => return Err(over()),
            Command::Steer { text } => {
                self.book.record(Event::Steered { text });
                format!("{name}: every later prompt will have it")
            }
            Command::Stop if end.is_some() => format!("{name} is already {}", self.focus().state()),
            Command::Stop => {
                self.book.record(Event::StopAsked);
                format!("{name} is stopped; `paircode resume` carries it on")
            }
            Command::Seal => {
                ensure!(self.focus().stage().is_some(), "{name} has no stage under way");
                self.book.record(Event::SealAsked);
                format!("{name}: the stage is sealed as it stands")
            }
            Command::Continue { settings, stages, text, attachments } => {
                if end.is_none() && !self.focus().parked() {
                    bail!(
                        "{name} is still {}; use `paircode steer`, or `paircode stop` first",
                        self.focus().state()
                    );
                }
                self.adopt_env(from.env, true)?;
                let mut lines = self.take_edited_cruxes()?;
                self.retry_all(self.focus().parked());
                self.book.record(
                    stages.map_or(Event::Resumed { retry: false }, |stages| Event::Continued { stages }),
                );
                self.configure(*settings);
                attachments
                    .into_iter()
                    .for_each(|attachment| self.book.record(Event::Attached { attachment }));
                if !text.is_empty() {
                    self.book.record(Event::Steered { text });
                }
                lines.extend(self.lift_gates(false)?);
                return Ok(lines);
            }
            Command::Clarify { id, text } => {
                self.adopt_env(from.env, false)?;
                self.clarify(id, text)?
            }
            Command::Decide { id, choice, text, dir, force } => {
                self.decide(id, choice, &text, dir.as_deref(), force)?
            }
            Command::Sync => return self.sync(),
        }])
    }

    fn resume(&mut self, env: Env, retry: bool) -> Result<Vec<String>> {
        let stood_still = self.focus().end.is_some() || self.focus().parked();
        self.adopt_env(env, stood_still)?;
        self.retry_all(retry || self.focus().parked());
        if stood_still || retry {
            self.book.record(Event::Resumed { retry });
        }
        (self.trouble, self.troubles, self.watch.confirmed) = (None, 0, true);
        self.lift_gates(true)
    }

    fn retry_all(&mut self, retry: bool) {
        let agents: Vec<_> =
            self.focus().settings.roster.all().filter(|_| retry).map(|agent| agent.id.clone()).collect();
        self.retry.extend(agents);
    }

    /// Removes the focus's own gates, and with `shared` those of the whole project. Their text is kept.
    fn lift_gates(&mut self, shared: bool) -> Result<Vec<String>> {
        self.look_at_gates();
        let own = self.site.dir.shown("");
        let paths: Vec<_> =
            self.focus().gates.keys().filter(|path| shared || path.starts_with(&own)).cloned().collect();
        let mut lines = vec![];
        for path in paths {
            let full = self.site.dir.project.root().join(&path);
            ensure!(
                !full.is_dir() || files::names(&full).is_empty(),
                "{path} is a folder with files in it; move it away yourself"
            );
            // The text must be safe in the log before its only other copy goes.
            self.book.flush()?;
            files::remove(&full)?;
            lines.push(format!("removed {path}"));
            self.book.record(Event::GateLifted { path });
        }
        Ok(lines)
    }

    /// Takes from a client's environment what the job lacks, such as keys after a restart; with `all`, everything.
    fn adopt_env(&mut self, theirs: Env, all: bool) -> Result<()> {
        let mut env = self.site.env.clone();
        if all {
            env.0.extend(theirs.0);
        } else {
            env.refill(&self.ticket.withheld, &theirs);
            if env == self.site.env {
                return Ok(());
            }
        }
        let (brief, mut missing) = (self.focus().brief.clone(), self.ticket.withheld.clone());
        missing.retain(|name, _| !env.0.contains_key(name));
        self.site = Arc::new(Site::new(
            &self.daemon,
            self.site.dir.clone(),
            &brief,
            self.ticket.lane,
            env.clone(),
            true,
        )?);
        (self.ticket.env, self.ticket.withheld) = env.storable();
        self.ticket.withheld.extend(missing);
        self.site.job.save(&self.ticket)?;
        self.book.secrets = env.secrets();
        self.prepared.retain(|_, ready| ready.is_none());
        self.daemon.registry.with(&brief.uid, |entry| entry.env = env);
        Ok(())
    }
}
