//! Looks at the machine and at the files that steer a job, and reports them to the engine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::journal::Journal;
use super::neighbours;
use crate::agent;
use crate::daemon::context::JobContext;
use crate::daemon::settings::Sources;
use crate::daemon::shared::Daemon;
use crate::engine::{
    Choices, Focus, GateSighting, Input, Mode, NamedCommand, Observation, ObservedFiles,
    SettingsSighting,
};
use crate::store::secrets::Secrets;
use crate::store::{files, gates, lanes, sandboxes, sizing_copies, trust};
use crate::workspace::copy::sandbox;

/// How long a gate must be missing to count as removed. Some editors save a file by removing it and
/// writing it again.
const SETTLE: Duration = Duration::from_millis(150);

/// Reports the machine, the settings and the gates to one job's engine.
pub struct Observer {
    daemon: Arc<Daemon>,
    /// The folders that the daemon's watcher watches for this job.
    folders: Vec<PathBuf>,
    /// How many stages the job had when `folders` was chosen.
    watched_stages: Option<usize>,
    missing_since: BTreeMap<String, Instant>,
    /// The last reading of changed settings. It is cached, since reading them runs the vendors'
    /// CLIs.
    last_reading: Option<SettingsSighting>,
    /// The revision of the settings for which the sandboxes are set up.
    sandboxes_for: Option<u32>,
    knows_the_machine: bool,
}

impl Observer {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        Self {
            daemon,
            folders: vec![],
            watched_stages: None,
            missing_since: BTreeMap::new(),
            last_reading: None,
            sandboxes_for: None,
            knows_the_machine: false,
        }
    }

    /// Forgets what is known of the settings and the machine. Call this when the environment has
    /// changed, or the user says that they have fixed something outside the files.
    pub fn forget(&mut self) {
        self.last_reading = None;
        self.knows_the_machine = false;
    }

    /// Has the folders watched again, since a folder that was deleted and recreated loses its
    /// watch.
    pub fn watch_afresh(&mut self) {
        self.watched_stages = None;
    }

    pub fn look_again_in(&self) -> Option<Duration> {
        self.missing_since
            .values()
            .filter_map(|since| SETTLE.checked_sub(since.elapsed()))
            .min()
    }

    pub fn observe(&mut self, journal: &mut Journal, context: &JobContext) {
        if !self.knows_the_machine {
            journal.feed(Input::Observed(Observation::Machine(agent::machine(
                &context.env,
            ))));
            self.knows_the_machine = true;
        }
        // New settings may need sandboxes or a place in the line, so observe again after a change.
        loop {
            let revision = journal.focus().revision();
            let files = self.files(journal.focus(), context, &journal.secrets);
            journal.feed(Input::Observed(Observation::Files(Box::new(files))));
            if journal.focus().revision() == revision {
                return;
            }
        }
    }

    /// Reads the job's settings, gates and neighbours. Texts are redacted as in the log, or they
    /// would never compare equal to it.
    fn files(&mut self, focus: &Focus, context: &JobContext, secrets: &Secrets) -> ObservedFiles {
        if focus.end().is_some() {
            // Release the sandboxes before the next job in line continues, so that it finds them
            // free. If this fails, they are free once this job has left.
            let _ = lanes::give_back(&context.home, &context.dir.project, &context.job);
        }
        if focus.end().is_some() || focus.unsettled().is_empty() && !focus.awaits_size() {
            // If this fails, it is tried again with the next observation.
            let _ = sizing_copies::give_back(&context.home, &context.dir.project, &context.job);
        }
        let mut files = ObservedFiles {
            settings: self.settings(focus, context, secrets),
            allowed: trust::allowed(&context.home, &context.dir.project),
            ahead: self.daemon.registry.line_up(focus),
            ..ObservedFiles::default()
        };
        if focus.end().is_none() {
            let set_up = self
                .watch_folders(focus, context)
                .and_then(|()| self.set_up_sandboxes(focus, context));
            files.problem = set_up
                .err()
                .map(|error| secrets.redact(&format!("{error:#}")));
            files.neighbours = neighbours::look(&self.daemon, context, focus);
            files.gates = self.gates(focus, context, secrets);
        }
        files
    }

    fn gates(
        &mut self,
        focus: &Focus,
        context: &JobContext,
        secrets: &Secrets,
    ) -> BTreeMap<String, GateSighting> {
        let standing = gates::standing(&context.dir).into_iter();
        let mut sightings: BTreeMap<_, _> = standing
            .map(|(path, text)| (path, GateSighting::Stands(secrets.redact(&text))))
            .collect();
        self.missing_since
            .retain(|path, _| !sightings.contains_key(path) && focus.gates().contains_key(path));
        for path in focus.gates().keys() {
            if sightings.contains_key(path) {
                continue;
            }
            let sighting = match self.missing_since.get(path) {
                Some(since) if since.elapsed() >= SETTLE => GateSighting::Gone,
                _ => GateSighting::Going,
            };
            self.missing_since
                .entry(path.clone())
                .or_insert_with(Instant::now);
            sightings.insert(path.clone(), sighting);
        }
        sightings
    }

    fn settings(
        &mut self,
        focus: &Focus,
        context: &JobContext,
        secrets: &Secrets,
    ) -> SettingsSighting {
        let explain = |error: anyhow::Error| secrets.redact(&format!("{error:#}"));
        let read = || {
            let text = files::read_text(&context.dir.focus_file(), files::SETTINGS_LIMIT)?;
            let sources = Sources::read(&context.home, &context.dir.project)?;
            anyhow::Ok((text, sources.under(focus.brief().review.as_ref())))
        };
        let (text, sources) = match read() {
            Ok((Some(text), sources)) if !sources.lacks_a_file_of(focus.settings()) => {
                (text, sources)
            }
            Ok(_) => return SettingsSighting::Unchanged,
            Err(error) => {
                return SettingsSighting::Changed {
                    digest: String::new(),
                    settings: Err(explain(error)),
                };
            }
        };
        let digest = sources.digest(&text);
        match &self.last_reading {
            _ if digest == focus.settings().digest => self.last_reading = None,
            Some(SettingsSighting::Changed { digest: read, .. }) if *read == digest => {}
            _ => {
                let settings = sources.settings(
                    &context.dir,
                    &text,
                    Some(focus.settings()),
                    &Choices::default(),
                    &context.env,
                );
                let settings = settings.map(Box::new).map_err(explain);
                self.last_reading = Some(SettingsSighting::Changed { digest, settings });
            }
        }
        self.last_reading.clone().unwrap_or_default()
    }

    /// Makes the current stage's folder, so that a gate can be put in it, and watches every place
    /// for gates.
    fn watch_folders(&mut self, focus: &Focus, context: &JobContext) -> Result<()> {
        if self.watched_stages == Some(focus.stages().len()) {
            return Ok(());
        }
        let dir = &context.dir;
        if let Some(stage) = focus.stage() {
            dir.write_folder()?;
            std::fs::create_dir_all(dir.inside(stage.dir())?)?;
        }
        let mut folders = gates::places(dir, focus.stages().iter().map(|stage| stage.dir()));
        folders.retain(|folder| folder.is_dir());
        self.daemon.watcher.swap(&self.folders, &folders);
        self.folders = folders;
        self.watched_stages = Some(focus.stages().len());
        Ok(())
    }

    fn set_up_sandboxes(&mut self, focus: &Focus, context: &JobContext) -> Result<()> {
        if self.sandboxes_for == Some(focus.revision()) {
            return Ok(());
        }
        let (home, project, peers) = (
            &context.home,
            &context.dir.project,
            &focus.settings().roster.peers,
        );
        let verify = NamedCommand::joined(&focus.verify_commands());
        for peer in peers
            .iter()
            .filter(|peer| peer.options.mode != Mode::OpinionOnly)
        {
            sandbox::offer(home, project, &peer.id, &verify)?;
        }
        let none_is_in_use =
            self.daemon.registry.count_in(project) == 1 && focus.unsettled().is_empty();
        if let Ok(sources) = Sources::read(home, project)
            && let Ok(listed) = sources.peers_file()
            && !listed.peers.is_empty()
            && none_is_in_use
            && focus.brief().review.is_none()
        {
            let kept: Vec<_> = listed
                .peers
                .iter()
                .chain(peers)
                .map(|peer| &peer.id)
                .collect();
            sandboxes::prune(home, project, &kept)?;
        }
        self.sandboxes_for = Some(focus.revision());
        Ok(())
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.daemon.watcher.swap(&self.folders, &[]);
    }
}
