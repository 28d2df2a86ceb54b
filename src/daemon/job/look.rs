//! A look at the disk: gates, settings, and whose turn it is on the tree.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Job, POLL};
use crate::daemon::settings::{self, Sources};
use crate::engine::{Choices, Event, Focus, Hold, Mode, Settings};
use crate::store::{files, gates, sandboxes};

/// Some editors save by removing a file and writing it anew. A gate must stay gone this long to be lifted.
const SETTLE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Watch {
    pub folders: Vec<PathBuf>,
    missing_since: BTreeMap<String, Instant>,
    /// Alpha could have written the settings that are on disk.
    tainted: bool,
    /// The user has vouched for the settings that are on disk.
    pub confirmed: bool,
    /// A reading of the files that was not taken, by its digest.
    refused: Option<(String, Hold)>,
    /// The settings in force have been found trusted, and their sandboxes set up.
    pub checked: bool,
}

impl Watch {
    pub fn new(focus: &Focus) -> Self {
        Self {
            tainted: focus.hold == Some(Hold::Unconfirmed) || focus.running().any(|call| call.order.writes),
            ..Self::default()
        }
    }
}

impl Job {
    /// Records what changed, and says how soon to look again.
    pub(super) fn look(&mut self) -> Duration {
        let ended = self.focus().end.is_some();
        let soon = if ended { POLL } else { self.look_at_gates() };
        if !ended {
            self.trouble.take_if(|trouble| trouble.retry_at <= Instant::now());
            let problem = self
                .look_at_settings()
                .or_else(|| self.trouble.as_ref().map(|trouble| Hold::Problem(trouble.why.clone())));
            self.set_hold(problem);
        }
        self.line_up();
        soon
    }

    /// The queue gives way to any other hold.
    pub(super) fn line_up(&mut self) {
        let ahead = self.daemon.registry.line_up(&self.focus().brief.uid, self.focus().needs_tree());
        match (&self.focus().hold, ahead.map(Hold::Queue)) {
            (None | Some(Hold::Queue(_)), Some(hold)) if self.focus().hold.as_ref() != Some(&hold) => {
                self.book.record(Event::Held { hold })
            }
            (Some(Hold::Queue(_)), None) => self.book.record(Event::Released),
            _ => {}
        }
    }

    fn set_hold(&mut self, problem: Option<Hold>) {
        // The same blanking as in the log, or the two would never be equal.
        match (self.focus().hold.clone(), self.book.secrets.redact_all(problem.clone()).unwrap_or(problem)) {
            (held, Some(hold)) if held.as_ref() != Some(&hold) => self.book.record(Event::Held { hold }),
            (Some(Hold::Problem(_) | Hold::Unconfirmed), None) => self.book.record(Event::Released),
            _ => {}
        }
    }

    fn anyone_can_write(&self) -> bool {
        self.alpha_can_write()
            || self
                .daemon
                .registry
                .count_in(&self.site.dir, |entry| entry.writing && entry.dir != self.site.dir)
                > 0
    }

    pub(super) fn look_at_gates(&mut self) -> Duration {
        let standing = gates::standing(&self.site.dir);
        self.watch.missing_since.retain(|path, _| !standing.contains_key(path));
        let gone: Vec<_> =
            self.focus().gates.clone().into_iter().filter(|(path, _)| !standing.contains_key(path)).collect();
        for (path, text) in standing {
            let text = self.book.secrets.redact(&text);
            if self.focus().gates.get(&path) != Some(&text) {
                self.book.record(Event::GateSeen { path, text });
            }
        }
        let mut soon = POLL;
        for (path, text) in gone {
            if self.anyone_can_write() && self.put_back(&path, &text).is_ok() {
                continue;
            }
            match SETTLE.checked_sub(
                self.watch.missing_since.entry(path.clone()).or_insert_with(Instant::now).elapsed(),
            ) {
                Some(left) => soon = soon.min(left),
                None => {
                    self.watch.missing_since.remove(&path);
                    self.book.record(Event::GateLifted { path });
                }
            }
        }
        soon
    }

    /// There is no telling who removed a gate while alpha could have, so only `paircode resume` lifts it then.
    fn put_back(&mut self, path: &str, text: &str) -> Result<()> {
        anyhow::ensure!(!self.watch.missing_since.contains_key(path), "it was gone before alpha could write");
        let full = files::inside(self.site.dir.project.root(), path)?;
        full.parent().map(std::fs::create_dir_all).transpose()?;
        let why = "the gate was removed while alpha could write, and has been put back";
        std::fs::File::create_new(full)?.write_all(gates::content(why, text).as_bytes())?;
        self.book.record(Event::Noted { text: format!("{why}; if that was you, run `paircode resume`") });
        Ok(())
    }

    /// Takes in an edit of FOCUS.md or peers.yaml, or says why the job cannot go on.
    pub(super) fn look_at_settings(&mut self) -> Option<Hold> {
        let writable = self.anyone_can_write();
        self.watch.tainted |= writable;
        let confirmed = std::mem::take(&mut self.watch.confirmed);
        let problem = |error: anyhow::Error| Hold::Problem(format!("{error:#}"));
        let sources = match Sources::read(&self.site.dir) {
            Ok(sources) => sources,
            Err(error) => return Some(problem(error)),
        };
        if let Some(sources) = sources.filter(|sources| sources.digest() != self.focus().settings.digest) {
            if let Some((_, hold)) =
                self.watch.refused.as_ref().filter(|(digest, _)| *digest == sources.digest() && !confirmed)
            {
                return Some(hold.clone());
            }
            let before = &self.focus().settings;
            let refusal = match sources
                .settings(&self.site.dir, Some(before), &Choices::default(), &self.site.env)
                .and_then(|new| self.feasible(new))
            {
                Ok(new) if self.watch.tainted && !confirmed && before.loosened_by(&new) => {
                    Some(Hold::Unconfirmed)
                }
                Ok(new) => {
                    self.configure(new);
                    None
                }
                Err(error) => Some(problem(error)),
            };
            self.watch.refused = refusal.clone().map(|hold| (sources.digest(), hold));
            if refusal.is_some() {
                return refusal;
            }
        }
        self.watch.tainted = writable;
        self.check_settings().err().map(problem)
    }

    fn feasible(&self, settings: Settings) -> Result<Settings> {
        let mut after = self.focus().remaining().unwrap_or_default();
        after.extend(self.focus().stage().map(|stage| stage.kind));
        if settings.choices.flow != self.focus().choices().flow {
            after.extend(settings.choices.flow());
        }
        if !self.focus().review_only() {
            settings::check_flow(&settings.roster, &after)?;
        }
        Ok(settings)
    }

    pub(super) fn configure(&mut self, settings: Settings) {
        self.watch.checked = false;
        self.prepared.retain(|_, ready| ready.is_none());
        self.book.record(Event::Configured { settings: Box::new(settings) });
    }

    pub(super) fn check_settings(&mut self) -> Result<()> {
        if self.watch.checked {
            return Ok(());
        }
        let (home, dir, settings) = (&self.site.home, &self.site.dir, &self.focus().settings);
        let untrusted = settings::untrusted(home, &dir.project, settings);
        anyhow::ensure!(untrusted.is_empty(), settings::ask_for_trust(&untrusted));
        for peer in settings.roster.peers.iter().filter(|peer| peer.options.mode != Mode::OpinionOnly) {
            sandboxes::link(home, &dir.project, &peer.id)?;
        }
        let listed = Sources::read(dir)?
            .and_then(|sources| sources.peers_file().ok())
            .filter(|file| !file.peers.is_empty());
        if let Some(file) = listed.filter(|_| {
            self.daemon.registry.count_in(dir, |_| true) == 1 && self.focus().unsettled.is_empty()
        }) {
            sandboxes::prune(
                home,
                &dir.project,
                &file.peers.iter().chain(&settings.roster.peers).map(|peer| &peer.id).collect::<Vec<_>>(),
            )?;
        }
        self.watch.checked = true;
        Ok(())
    }

    /// Makes the current stage's folder, so that a gate can be put in it, and watches every place for gates.
    pub(super) fn watch_folders(&mut self) -> Result<()> {
        let (dir, focus) = (&self.site.dir, &self.book.focus);
        if let Some(stage) = focus.stage() {
            std::fs::create_dir_all(dir.inside(&stage.dir)?)?;
        }
        let mut folders = gates::places(dir, focus.stages.iter().map(|stage| stage.dir.as_str()));
        folders.retain(|folder| folder.is_dir());
        self.daemon.watcher.swap(&self.watch.folders, &folders);
        self.watch.folders = folders;
        Ok(())
    }
}
