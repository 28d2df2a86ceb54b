//! Turns FOCUS.md, peers.yaml and the project's prompts into a job's settings, at submit and
//! whenever they change.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::agent::{self, roster};
use crate::engine::{Choices, Settings};
use crate::prompt::Templates;
use crate::store::env::Env;
use crate::store::peers_file::{self, PeersFile};
use crate::store::{FocusDir, concealed, files, focus_file};
use crate::text;

/// The files' texts.
pub struct Sources {
    pub focus: String,
    pub peers: String,
    pub prompts: BTreeMap<String, String>,
}

impl Sources {
    /// `None` while FOCUS.md or peers.yaml is missing, as it is for a moment when an editor saves
    /// it.
    pub fn read(dir: &FocusDir) -> Result<Option<Self>> {
        let focus = files::read_text(&dir.focus_file(), files::SETTINGS_LIMIT)?;
        let peers = files::read_text(&dir.project.peers(), files::SETTINGS_LIMIT)?;
        let (Some(focus), Some(peers)) = (focus, peers) else {
            return Ok(None);
        };
        Ok(Some(Self {
            focus,
            peers,
            prompts: dir.project.read_prompts()?,
        }))
    }

    pub fn digest(&self) -> String {
        let files = format!("{}:{}", short_hash(&self.focus), short_hash(&self.peers));
        if self.prompts.is_empty() {
            files
        } else {
            format!("{}:{files}", short_hash(&format!("{:?}", self.prompts)))
        }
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
            && before.is_some_and(|before| !before.digest.ends_with(&short_hash(&self.peers)));
        ensure!(
            !emptied,
            "{}:1: the file is empty; put the roster back, or write `peers: []` for the installed \
             CLIs",
            peers_file::NAME
        );
        let file = without_secrets(file, env);
        let mut choices = file.clone();
        if let Some(before) = before {
            choices = before.choices.clone();
            choices.follow_edit(&before.file, &file);
        }
        choices.overlay(flags);
        let choices = without_secrets(choices, env);
        let roster = roster::resolve(&self.peers_file()?, &choices, env)?;
        Templates::with(&self.prompts)?;
        let secrets = env.secrets();
        let prompts = self
            .prompts
            .iter()
            .map(|(name, source)| (name.clone(), secrets.redact(source)))
            .collect();
        Ok(Settings {
            choices,
            file,
            digest: self.digest(),
            roster,
            prompts,
        })
    }
}

fn short_hash(text: &str) -> String {
    text::sha256(text)[..16].into()
}

/// Settings go into the log as they are.
fn without_secrets(choices: Choices, env: &Env) -> Choices {
    let secrets = env.secrets();
    Choices {
        topic: choices.topic.map(|topic| secrets.redact(&topic)),
        notes: choices.notes.map(|notes| secrets.redact(&notes)),
        verify: choices
            .verify
            .map(|command| concealed::conceal(&command, env)),
        ..choices
    }
}
