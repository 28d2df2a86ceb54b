//! Passes a client's command to the engine, does the disk work that its events need, and writes the
//! answer.

use anyhow::{Result, ensure};
use chrono::Utc;

use super::journal::Journal;
use super::observe::Observer;
use super::ops::Ops;
use super::submitter::{EnvAdoption, Submitter};
use crate::daemon::inbox::CommandResult;
use crate::daemon::protocol;
use crate::daemon::registry::Registry;
use crate::daemon::run::crux;
use crate::engine::{Command, Continuation, CruxFiles, End, Event, Fate, GateScope, Input};
use crate::report;
use crate::store::env::Env;
use crate::store::{files, trust};

/// The parts of a job that handling a client's command needs.
pub struct CommandHandler<'a> {
    pub registry: &'a Registry,
    pub submitter: &'a mut Submitter,
    pub journal: &'a mut Journal,
    pub observer: &'a mut Observer,
    pub ops: &'a mut Ops,
}

impl CommandHandler<'_> {
    pub fn handle_command(&mut self, env: Env, command: protocol::JobCommand) -> CommandResult {
        let name = self.journal.focus().brief().name.clone();
        self.observe();
        match command {
            protocol::JobCommand::Wake => {
                self.adopt_env(env, EnvAdoption::WhatIsMissing)?;
                Ok(vec![])
            }
            protocol::JobCommand::Resume { retry } => self.resume(env, retry),
            protocol::JobCommand::Continue {
                settings,
                request,
                text,
                attachments,
                news,
            } => {
                let files = self.crux_files()?;
                self.carry_on(
                    env,
                    Continuation {
                        settings: *settings,
                        request,
                        text,
                        attachments,
                        news: *news,
                        files,
                    },
                )
            }
            protocol::JobCommand::Steer { text } => {
                self.command(Command::Steer { text })?;
                Ok(vec![if self.journal.focus().is_past_steering() {
                    format!(
                        "{name}: this comes too late to change the work; the report will say so"
                    )
                } else {
                    format!("{name}: your words will be in every later prompt")
                }])
            }
            protocol::JobCommand::Answer(answers) => self.command(Command::Answer(answers)),
            protocol::JobCommand::Reorder(after) => self.command(Command::Reorder(after)),
            protocol::JobCommand::Reword(edit) => {
                self.adopt_env(env, EnvAdoption::WhatIsMissing)?;
                self.command(Command::Reword(edit))
            }
            protocol::JobCommand::LeaveOff(why) => self.command(Command::LeaveOff(why)),
            protocol::JobCommand::Follow => self.command(Command::Follow),
            protocol::JobCommand::SendBack(request) => self.command(Command::SendBack(*request)),
            protocol::JobCommand::Applied => self.command(Command::Applied),
            protocol::JobCommand::Landed(landing) => self.command(Command::Landed(*landing)),
            protocol::JobCommand::Note(notes) => self.command(Command::Note(notes)),
            protocol::JobCommand::Drop => self.command(Command::Drop),
            protocol::JobCommand::Undrop => self.command(Command::Undrop),
            protocol::JobCommand::Stop => self.stop(),
            protocol::JobCommand::Seal => {
                self.command(Command::Seal)?;
                Ok(vec![format!("{name}: the stage is sealed as it stands")])
            }
            protocol::JobCommand::Clarify { id, text } => {
                self.adopt_env(env, EnvAdoption::WhatIsMissing)?;
                let context = &self.submitter.context;
                let allowed = trust::allowed(&context.home, &context.dir.project);
                self.command(Command::Clarify {
                    id,
                    text,
                    files: self.crux_files()?,
                    allowed,
                })
            }
            protocol::JobCommand::Decide(mut ruling) => {
                ruling.words = self.journal.secrets.redact(&ruling.words);
                self.command(Command::Decide {
                    ruling,
                    files: self.crux_files()?,
                })
            }
            protocol::JobCommand::Sync => self.sync(),
        }
    }

    fn observe(&mut self) {
        self.observer.observe(self.journal, &self.submitter.context);
    }

    fn crux_files(&self) -> Result<CruxFiles> {
        crux::files(
            self.journal.focus(),
            &self.submitter.context,
            &self.journal.secrets,
        )
    }

    fn ask(&self, command: Command) -> Result<Vec<Event>> {
        Ok(self
            .journal
            .focus()
            .handle(Input::Command(command), Utc::now())?)
    }

    fn command(&mut self, command: Command) -> CommandResult {
        self.carry_out(self.ask(command)?)
    }

    /// Records the events, and does their work on disk. Work that can fail comes before they are
    /// recorded. Work that cannot be undone comes after they are durable.
    fn carry_out(&mut self, events: Vec<Event>) -> CommandResult {
        let mut lines = vec![];
        for event in &events {
            lines.extend(self.before(event)?);
        }
        self.journal.record(events.clone(), Utc::now());
        for event in &events {
            self.after(event)?;
        }
        Ok(lines)
    }

    /// Does the work that must succeed before an event is recorded. Returns a line for the user.
    fn before(&self, event: &Event) -> Result<Option<String>> {
        let (focus, context) = (self.journal.focus(), &self.submitter.context);
        Ok(match event {
            Event::CruxDecided { finding, decision } => {
                let written = crux::write_decision(focus, context, *finding, decision)?;
                let written = written.map_or(String::new(), |written| format!("; {written}"));
                Some(format!(
                    "{finding} is {} ({}){written}",
                    decision.choice,
                    report::attested(decision.attestation)
                ))
            }
            Event::CruxClarified { finding, .. } => {
                Some(format!("both sides get your answer on {finding}"))
            }
            Event::GateLifted { path } => {
                let full = context.dir.project.root().join(path);
                ensure!(
                    files::names(&full).is_empty(),
                    "{path} is a folder with files in it; move it away yourself"
                );
                Some(format!("removed {path}"))
            }
            _ => None,
        })
    }

    fn after(&mut self, event: &Event) -> Result<()> {
        let context = &self.submitter.context;
        match event {
            Event::CruxDecided { finding, .. } => {
                self.journal.flush()?;
                crux::mark_as_decided(self.journal.focus(), &context.dir, *finding)?;
            }
            Event::GateLifted { path } => {
                // The gate's text must be safe in the log before its only other copy is removed.
                self.journal.flush()?;
                files::remove(&context.dir.project.root().join(path))?;
            }
            Event::Resumed { retry: true } | Event::Continued { retry: true, .. } => {
                self.ops.disregard_limits(self.journal.focus());
            }
            _ => {}
        }
        Ok(())
    }

    fn stop(&mut self) -> CommandResult {
        let (name, state) = (
            self.journal.focus().brief().name.clone(),
            self.journal.focus().state(),
        );
        self.command(Command::Stop)?;
        Ok(vec![if state.is_live() {
            format!(
                "{name} is stopped; `paircode resume {}` carries it on",
                name.short()
            )
        } else {
            format!("{name} is already {state}")
        }])
    }

    fn resume(&mut self, env: Env, retry: bool) -> CommandResult {
        let focus = self.journal.focus();
        if focus.end() != Some(&End::Done) {
            let adopt = if focus.is_idle_until_told() {
                EnvAdoption::Everything
            } else {
                EnvAdoption::WhatIsMissing
            };
            self.adopt_env(env, adopt)?;
        }
        self.command(Command::Resume { retry })?;
        self.observer.forget();
        self.observe();
        self.command(Command::LiftGates(GateScope::All))
    }

    fn carry_on(&mut self, env: Env, continuation: Continuation) -> CommandResult {
        let events = self.ask(Command::Continue(Box::new(continuation)))?;
        self.adopt_env(env, EnvAdoption::Everything)?;
        let mut lines = self.carry_out(events)?;
        self.submitter.keep_attachments(self.journal.focus());
        self.observe();
        lines.extend(self.command(Command::LiftGates(GateScope::Own))?);
        Ok(lines)
    }

    fn sync(&mut self) -> CommandResult {
        let mut lines = self.command(Command::Sync {
            files: self.crux_files()?,
        })?;
        let focus = self.journal.focus();
        let mut conflicts = vec![];
        for finding in focus.ledger().with_fate(Fate::Decided) {
            let Some(decision) = finding.crux().and_then(|crux| crux.decision()) else {
                continue;
            };
            match crux::write_decision(focus, &self.submitter.context, finding.id(), decision) {
                Ok(written) => lines.extend(written),
                Err(error) => conflicts.push(format!("{error:#}")),
            }
        }
        ensure!(conflicts.is_empty(), conflicts.join("\n"));
        Ok(if lines.is_empty() {
            vec!["there is no accepted decision".into()]
        } else {
            lines
        })
    }

    fn adopt_env(&mut self, theirs: Env, adopt: EnvAdoption) -> Result<()> {
        if self
            .submitter
            .adopt_env(self.journal.focus(), theirs, adopt)?
        {
            let env = &self.submitter.context.env;
            self.journal.secrets = env.secrets();
            self.registry
                .set_env(&self.journal.focus().brief().uid, env.clone());
            self.observer.forget();
            self.ops.forget_preparations();
        }
        Ok(())
    }
}
