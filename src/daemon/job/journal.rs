//! A job's state and everything that is written from it: the log first, then the files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use chrono::Utc;

use crate::daemon::context::JobContext;
use crate::daemon::notify::{self, Notice};
use crate::engine::{Event, Focus, Input, Time};
use crate::report;
use crate::report::artifacts::{self, Artifact};
use crate::report::status::{self, Summary};
use crate::store::log::{LogRecord, Replay, Writer};
use crate::store::secrets::Secrets;
use crate::store::{FocusDir, journey};

/// A job's state, with the events and files that are yet to be written.
pub struct Journal {
    focus: Focus,
    writer: Writer,
    pub secrets: Secrets,
    dir: FocusDir,
    unwritten: Vec<LogRecord>,
    stale: BTreeSet<Artifact>,
    notices: Vec<Notice>,
    files: ProjectFiles,
    /// Why the last flush failed.
    stuck: Option<String>,
}

/// Whether the job's files in the project match its log.
#[derive(Clone, Copy, PartialEq)]
enum ProjectFiles {
    Whole,
    /// They may lack something that the log has.
    Doubted,
    /// They have been restored, and the job has not been told yet.
    Repaired,
}

impl Journal {
    pub fn new(focus: Focus, writer: Writer, context: &JobContext) -> Self {
        Self {
            focus,
            writer,
            secrets: context.env.secrets(),
            dir: context.dir.clone(),
            unwritten: vec![],
            stale: BTreeSet::new(),
            notices: vec![],
            files: ProjectFiles::Whole,
            stuck: None,
        }
    }

    pub fn focus(&self) -> &Focus {
        &self.focus
    }

    pub fn stuck(&self) -> Option<&str> {
        self.stuck.as_deref()
    }

    /// Gives the engine an input that cannot be refused, and returns whether it produced any
    /// events.
    pub fn feed(&mut self, input: Input) -> bool {
        self.feed_at(input, Utc::now())
    }

    pub fn feed_at(&mut self, input: Input, now: Time) -> bool {
        let events = self.focus.handle(input, now).unwrap_or_default();
        let any = !events.is_empty();
        self.record(events, now);
        any
    }

    /// Applies the events of one decision to the state. Nothing may act on them before
    /// [`Journal::flush`].
    pub fn record(&mut self, events: Vec<Event>, at: Time) {
        let events: Vec<_> = events
            .into_iter()
            .map(|event| self.redacted(event))
            .collect();
        for event in &events {
            self.focus.apply(at, event);
        }
        for event in &events {
            self.stale.extend(artifacts::touched(&self.focus, event));
            self.notices
                .extend(notify::notice(&self.dir, &self.focus, event));
        }
        self.unwritten.extend(LogRecord::batch(at, events, |event| {
            report::journey::lines(&self.focus, event)
        }));
    }

    fn redacted(&self, event: Event) -> Event {
        match event {
            // Redacting a word of a command would break it. Secrets are removed from the settings
            // when those are read.
            Event::Configured { .. } => event,
            // This fails only if a secret equals one of the log's own words, and such a value is
            // not really secret.
            _ => self.secrets.redact_all(event.clone()).unwrap_or(event),
        }
    }

    /// Makes the next flush restore any of the job's files that are missing from the project.
    pub fn doubt_the_files(&mut self) {
        self.files = ProjectFiles::Doubted;
    }

    /// Returns whether files were repaired since the last call. If so, folders may have been
    /// recreated.
    pub fn take_repaired(&mut self) -> bool {
        let repaired = self.files == ProjectFiles::Repaired;
        if repaired {
            self.files = ProjectFiles::Whole;
        }
        repaired
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub fn restore_the_projects_log(&self) -> io::Result<()> {
        self.writer.restore()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let result = self.write();
        self.stuck = result.as_ref().err().map(ToString::to_string);
        result
    }

    fn write(&mut self) -> io::Result<()> {
        let from = self.writer.length();
        let intact = self.files != ProjectFiles::Doubted && self.writer.shared() == Some(from);
        if intact && self.unwritten.is_empty() {
            return Ok(());
        }
        if !self.unwritten.is_empty() {
            self.writer.append(&self.unwritten)?;
        }
        let records = std::mem::take(&mut self.unwritten);
        // Mark the files as doubted, so that they stay marked if a write below fails.
        let before = std::mem::replace(&mut self.files, ProjectFiles::Doubted);
        for (path, content) in self
            .stale
            .iter()
            .flat_map(|artifact| artifacts::render(&self.focus, *artifact))
        {
            self.dir.write(&path, content)?;
        }
        self.stale.clear();
        if self.focus.end().is_some() {
            self.dir.write(
                status::CACHE,
                Summary::cache(&self.focus, self.writer.length())?,
            )?;
        }
        // The project's log comes last, so that whoever reads an event there finds its files.
        if intact {
            journey::append(
                &self.dir.project,
                records.iter().flat_map(|record| &record.told),
            )?;
            self.writer.share(from)?;
        } else {
            self.repair()?;
        }
        self.files = if intact {
            before
        } else {
            ProjectFiles::Repaired
        };
        Ok(())
    }

    /// Rewrites the job's files in the project, after a crash or after something deleted them.
    /// Existing files of earlier stages are left alone.
    fn repair(&self) -> io::Result<()> {
        let artifacts = artifacts::all(&self.focus).into_iter();
        let files: BTreeMap<_, _> = artifacts
            .flat_map(|artifact| artifacts::render(&self.focus, artifact))
            .collect();
        let current = self
            .focus
            .stages()
            .last()
            .map(|stage| format!("{}/", stage.dir()));
        for (path, content) in files {
            let there = std::fs::read(self.dir.path().join(&path)).unwrap_or_default();
            let ours =
                path == "REPORT.md" || current.as_ref().is_some_and(|dir| path.starts_with(dir));
            if there.is_empty() || ours && there != content.as_bytes() {
                self.dir.write(&path, content)?;
            }
        }
        let mut told = vec![];
        let read = Replay::default().read(self.writer.path(), |_, record| {
            told.extend_from_slice(&record.told)
        });
        read.map_err(io::Error::other)?;
        self.dir.write_folder()?;
        journey::catch_up(&self.dir.project, &told)?;
        self.writer.restore()
    }
}
