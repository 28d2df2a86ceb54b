//! Turns FOCUS.md and peers.yaml into a job's settings, at submit and whenever they change.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::agent::{self, roster};
use crate::engine::{Choices, Settings, StageKind};
use crate::store::env::Env;
use crate::store::peers_file::{self, PeersFile};
use crate::store::{FocusDir, Home, Project, files, focus_file, trust};
use crate::text;

/// The two files' texts.
pub struct Sources {
    pub focus: String,
    pub peers: String,
}

impl Sources {
    /// `None` while either is missing, as it is for a moment when an editor saves it.
    pub fn read(dir: &FocusDir) -> Result<Option<Self>> {
        let read = |path: std::path::PathBuf| files::read_text(&path, files::SETTINGS_LIMIT);
        Ok(read(dir.focus_file())?
            .zip(read(dir.project.peers())?)
            .map(|(focus, peers)| Self { focus, peers }))
    }

    pub fn digest(&self) -> String {
        format!("{}:{}", &text::sha256(&self.focus)[..16], self.peers_digest())
    }

    fn peers_digest(&self) -> String {
        text::sha256(&self.peers)[..16].into()
    }

    pub fn peers_file(&self) -> Result<PeersFile> {
        peers_file::parse(&self.peers, &agent::names())
    }

    /// The settings that follow from `before`, the edits since, and then `flags`.
    pub fn settings(
        &self,
        dir: &FocusDir,
        before: Option<&Settings>,
        flags: &Choices,
        env: &Env,
    ) -> Result<Settings> {
        let file = focus_file::parse(&dir.shown("FOCUS.md"), &self.focus)?;
        let emptied = self.peers.trim().is_empty()
            && before.is_some_and(|before| !before.digest.ends_with(&self.peers_digest()));
        ensure!(
            !emptied,
            "{}:1: the file is empty; put the roster back, or write `peers: []` for the installed CLIs",
            peers_file::NAME
        );
        let mut choices = before.map_or_else(|| file.clone(), |before| before.choices.clone());
        before.iter().for_each(|before| choices.follow_edit(&before.file, &file));
        choices.overlay(flags);
        let roster = roster::resolve(&self.peers_file()?, &choices, env)?;
        let mut settings = Settings { choices, file, digest: self.digest(), roster };
        let secrets = env.secrets();
        for choices in [&mut settings.choices, &mut settings.file] {
            [&mut choices.topic, &mut choices.notes]
                .into_iter()
                .flatten()
                .for_each(|text| *text = secrets.redact(text));
        }
        Ok(settings)
    }
}

/// Refuses stages that this roster cannot do.
pub fn check_flow(roster: &crate::engine::Roster, stages: &[StageKind]) -> Result<()> {
    let blunt = roster.all().find(|agent| {
        agent.id.is_alpha() && agent::vendor(&agent.cli).is_ok_and(|vendor| !vendor.facts().edits)
    });
    match blunt.filter(|_| stages.contains(&StageKind::Execute)) {
        Some(agent) => anyhow::bail!(
            "{} cannot edit files, so it cannot be alpha in execute; use `--flow research,plan`, or another `--alpha`",
            agent.cli
        ),
        None => Ok(()),
    }
}

/// The commands in these settings that the user has not allowed.
pub fn untrusted(home: &Home, project: &Project, settings: &Settings) -> BTreeSet<String> {
    trust::unknown(home, project, &trust::commands(settings.roster.all(), settings.choices.verify.as_deref()))
}

pub fn ask_for_trust(commands: &BTreeSet<String>) -> String {
    format!(
        "this project's files name commands that you have not allowed ({}); read them, and run `paircode trust`",
        text::list(commands.iter().map(|command| text::line(command, 200)), "; ")
    )
}
