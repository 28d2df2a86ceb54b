//! Turns FOCUS.md, the project's files and the user's own into a job's settings, at submit and
//! whenever they change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};

use crate::agent::{self, roster};
use crate::engine::{Choices, ProjectSettings, ReviewTarget, Settings, commands_to_trust};
use crate::prompt::Templates;
use crate::store::env::Env;
use crate::store::job_config::{self, JobConfig};
use crate::store::peers_file::{self, PeersFile};
use crate::store::{FocusDir, Home, Project, concealed, config, files, focus_file, trust};
use crate::text;

/// A digest begins with this if the project has a `config.yaml`.
const HAS_CONFIG: &str = "config=";

/// The texts of the project's settings files. The user's own files are read only when something
/// else has changed.
pub struct Sources {
    home: Home,
    project: Project,
    peers: Option<String>,
    config: Option<String>,
    prompts: BTreeMap<String, String>,
}

impl Sources {
    pub fn read(home: &Home, project: &Project) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            project: project.clone(),
            peers: files::read_text(&project.peers(), files::SETTINGS_LIMIT)?,
            config: job_config::read_text(project)?,
            prompts: project.read_prompts()?,
        })
    }

    /// Replaces each settings file that the change under review has touched with the base's
    /// version.
    pub fn under(mut self, review: Option<&ReviewTarget>) -> Self {
        for (name, text) in review.iter().flat_map(|it| &it.settings_of_base) {
            match (name.as_str(), name.strip_prefix("prompts/"), text.clone()) {
                ("peers.yaml", _, text) => self.peers = text,
                ("config.yaml", _, text) => self.config = text,
                (_, Some(prompt), Some(text)) => _ = self.prompts.insert(prompt.into(), text),
                (_, Some(prompt), None) => _ = self.prompts.remove(prompt),
                _ => {}
            }
        }
        self
    }

    /// Returns a digest of all the texts, by which a change is noticed. `focus` is the text of
    /// FOCUS.md.
    pub fn digest(&self, focus: &str) -> String {
        let mut parts = vec![];
        parts.extend(
            self.config
                .as_deref()
                .map(|it| format!("{HAS_CONFIG}{}", short_hash(it))),
        );
        if !self.prompts.is_empty() {
            parts.push(short_hash(&format!("{:?}", self.prompts)));
        }
        parts.extend([focus, self.peers_text()].map(short_hash));
        parts.join(":")
    }

    /// Returns whether a file that these settings came from is missing. That can happen for a
    /// moment while an editor saves it.
    pub fn lacks_a_file_of(&self, settings: &Settings) -> bool {
        let lacks_peers = self.peers.is_none() && has_peers_text(settings);
        lacks_peers || self.config.is_none() && settings.digest.starts_with(HAS_CONFIG)
    }

    fn peers_text(&self) -> &str {
        self.peers.as_deref().unwrap_or_default()
    }

    /// The project's roster, with the user's own for what that leaves out.
    pub fn peers_file(&self) -> Result<PeersFile> {
        let projects = peers_file::parse(self.peers_text(), &agent::names())?;
        Ok(projects
            .over(peers_file::read_users(&self.home, &agent::names())?)
            .concealed())
    }

    /// The project's `config.yaml`, with the user's own for what that leaves out.
    pub fn job_config(&self) -> Result<JobConfig> {
        let projects = job_config::parse(self.config.as_deref().unwrap_or_default())?;
        Ok(projects.over(config::read(&self.home)?.jobs))
    }

    pub fn project_settings(&self, env: &Env) -> Result<ProjectSettings> {
        Ok(concealing(self.job_config()?.project_settings(), env))
    }

    /// Trusts the commands in the user's own settings files, which need no confirmation.
    pub fn trust_the_users_own(&self, env: &Env) -> Result<()> {
        let roster = peers_file::read_users(&self.home, &agent::names())?.concealed();
        let mut commands = commands_to_trust(roster.all(), None);
        let settings = config::read(&self.home)?.jobs.project_settings();
        commands.extend(concealing(settings, env).to_trust());
        Ok(trust::allow(&self.home, &self.project, &commands)?)
    }

    /// Returns every command and grant that the settings files outside a focus name.
    pub fn to_trust(&self, env: &Env) -> Result<BTreeSet<String>> {
        let mut commands = commands_to_trust(self.peers_file()?.all(), None);
        commands.extend(self.project_settings(env)?.to_trust());
        Ok(commands)
    }

    /// The flags of a new job, with `config.yaml` for those that were not given.
    pub fn with_defaults(&self, flags: &Choices, env: &Env) -> Result<Choices> {
        let config = self.job_config()?;
        let mut choices = config.choices.clone();
        choices.overlay(flags);
        let alpha = Choices {
            alpha: config.choices.alpha.filter(|_| flags.alpha.is_none()),
            ..Choices::default()
        };
        let peers = Choices {
            alpha: choices.alpha.clone(),
            include: config.choices.include.filter(|_| flags.include.is_none()),
            ..Choices::default()
        };
        let named = [
            ("alpha", alpha.alpha.is_some(), alpha),
            ("peers", peers.include.is_some(), peers),
        ];
        for (key, is_in_force, alone) in named {
            if let Some(place) = config.places.get(key).filter(|_| is_in_force) {
                let roster = roster::resolve(&self.peers_file()?, &alone, env);
                roster.map_err(|error| anyhow!("{place}{error:#}"))?;
            }
        }
        Ok(choices)
    }

    /// Returns a job's settings, with the test commands and the set-up that the files have now.
    pub fn with_todays_tests(
        &self,
        dir: &FocusDir,
        before: &Settings,
        env: &Env,
    ) -> Result<Settings> {
        let mut settings = before.clone();
        if let Some(file) = focus_file::read(dir)? {
            settings
                .choices
                .follow_edit(&before.file, &without_secrets(file, env));
        }
        settings.project = self.project_settings(env)?;
        self.trust_the_users_own(env)?;
        Ok(settings)
    }

    /// Returns the settings that result from `before`, then the edits made since, and then `flags`.
    pub fn settings(
        &self,
        dir: &FocusDir,
        focus: &str,
        before: Option<&Settings>,
        flags: &Choices,
        env: &Env,
    ) -> Result<Settings> {
        let file = focus_file::parse(&dir.shown("FOCUS.md"), focus)?;
        let emptied = self.peers.as_ref().is_some_and(|peers| {
            let was_otherwise = |before: &Settings| !before.digest.ends_with(&short_hash(peers));
            peers.trim().is_empty() && before.is_some_and(was_otherwise)
        });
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
        self.trust_the_users_own(env)?;
        Ok(Settings {
            choices,
            file,
            digest: self.digest(focus),
            roster,
            prompts,
            project: self.project_settings(env)?,
            detected: before.and_then(|before| before.detected.clone()),
        })
    }
}

fn short_hash(text: &str) -> String {
    text::sha256(text)[..16].into()
}

fn has_peers_text(settings: &Settings) -> bool {
    !settings.digest.ends_with(&short_hash(""))
}

/// Removes secrets from the choices, since settings go into the log without redaction.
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

fn concealing(mut settings: ProjectSettings, env: &Env) -> ProjectSettings {
    for command in settings.commands_mut() {
        *command = concealed::conceal(command, env);
    }
    settings
}
