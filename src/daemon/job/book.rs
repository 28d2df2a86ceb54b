//! A job's state and everything that is written from it: the log first, then the files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use chrono::Utc;

use crate::daemon::notify::{self, Notice};
use crate::engine::{Event, Focus};
use crate::report;
use crate::report::artifacts::{self, Artifact};
use crate::report::status::{self, Summary};
use crate::store::env::Secrets;
use crate::store::log::{FORMAT, Record, Replay, Writer};
use crate::store::{FocusDir, backup, journey};

pub struct Book {
    pub focus: Focus,
    pub writer: Writer,
    pub secrets: Secrets,
    /// Why the last flush failed.
    pub stuck: Option<String>,
    pub notices: Vec<Notice>,
    dir: FocusDir,
    backup: PathBuf,
    pending: Vec<Record>,
    /// The project's files may lack something that the log has.
    damaged: bool,
    repaired: bool,
    stale: BTreeSet<Artifact>,
}

impl Book {
    /// `damaged` is for a job that was running when it was last seen.
    pub fn new(
        focus: Focus,
        writer: Writer,
        dir: FocusDir,
        backup: PathBuf,
        secrets: Secrets,
        damaged: bool,
    ) -> Self {
        Self {
            focus,
            writer,
            secrets,
            stuck: None,
            notices: vec![],
            dir,
            backup,
            pending: vec![],
            damaged,
            repaired: false,
            stale: BTreeSet::new(),
        }
    }

    /// Changes the state now. Nothing may act on it before [`Book::flush`].
    pub fn record(&mut self, event: Event) {
        let event = match event {
            // Blanking a word out of a command would break it. Their free text is blanked when it is read.
            Event::Configured { .. } => event,
            // It fails only if a secret equals one of the log's own words, and then it is no secret.
            _ => self.secrets.redact_all(event.clone()).unwrap_or(event),
        };
        let at = Utc::now();
        self.focus.apply(at, &event);
        self.stale.extend(artifacts::touched(&self.focus, &event));
        self.notices.extend(notify::notice(&self.dir, &self.focus, &event));
        self.pending.push(Record { v: FORMAT, at, told: report::journey::lines(&self.focus, &event), event });
    }

    /// Has the next flush put back whatever is missing from the project.
    pub fn doubt(&mut self) {
        self.damaged = true;
    }

    pub fn take_repaired(&mut self) -> bool {
        std::mem::take(&mut self.repaired)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let result = self.write();
        self.stuck = result.as_ref().err().map(ToString::to_string);
        result
    }

    fn write(&mut self) -> io::Result<()> {
        let from = self.writer.length();
        let intact = !self.damaged && self.writer.shared() == Some(from);
        if intact && self.pending.is_empty() {
            return Ok(());
        }
        if !self.pending.is_empty() {
            self.writer.append(&self.pending)?;
        }
        let records = std::mem::take(&mut self.pending);
        self.damaged = true;
        if !intact {
            backup::restore(&self.dir.project, &self.backup)?;
        }
        for (path, content) in
            self.stale.iter().flat_map(|artifact| artifacts::render(&self.focus, *artifact))
        {
            self.dir.write(&path, content)?;
        }
        self.stale.clear();
        if self.focus.end.is_some() {
            self.dir.write(status::CACHE, Summary::cache(&self.focus, self.writer.length())?)?;
        }
        // The project's log comes last, so that whoever reads an event there finds its files.
        if intact {
            journey::append(&self.dir.project, records.iter().flat_map(|record| &record.told))?;
            self.writer.share(from)?;
        } else {
            self.repair()?;
        }
        self.damaged = false;
        Ok(())
    }

    /// After a crash, or after something deleted files. Files of earlier stages that are there stay as they are.
    fn repair(&mut self) -> io::Result<()> {
        let files: BTreeMap<_, _> = artifacts::all(&self.focus)
            .into_iter()
            .flat_map(|artifact| artifacts::render(&self.focus, artifact))
            .collect();
        let current = self.focus.stages.last().map(|stage| format!("{}/", stage.dir));
        for (path, content) in files {
            let there = std::fs::read(self.dir.path().join(&path)).unwrap_or_default();
            let ours = path == "REPORT.md" || current.as_ref().is_some_and(|dir| path.starts_with(dir));
            if there.is_empty() || ours && there != content.as_bytes() {
                self.dir.write(&path, content)?;
            }
        }
        let mut told = vec![];
        Replay::default()
            .read(self.writer.path(), |_, record| told.extend_from_slice(&record.told))
            .map_err(io::Error::other)?;
        self.dir.write_folder()?;
        journey::catch_up(&self.dir.project, &told)?;
        self.repaired = true;
        self.writer.restore()
    }
}
