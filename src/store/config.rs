//! The user's own settings, for all projects: `config.yaml` in the per-user folder.

use anyhow::Result;

use super::files;
use super::home::Home;
use super::job_config::{JobConfig, KEYS, USER_KEYS};
use super::yaml::{self, Doc};

/// The user's settings: those of the daemon, and the defaults for jobs.
#[derive(Clone, Debug)]
pub struct Config {
    pub max_calls: usize,
    /// The most calls to one vendor at a time. `None` uses each vendor's own limit.
    pub max_calls_per_vendor: Option<usize>,
    /// A command that gets each notification as JSON on stdin.
    pub notify: Vec<String>,
    pub desktop_notifications: bool,
    pub keep_awake: bool,
    /// The defaults for keys that a project's own `config.yaml` leaves out.
    pub jobs: JobConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_calls: 16,
            max_calls_per_vendor: None,
            notify: vec![],
            desktop_notifications: true,
            keep_awake: true,
            jobs: JobConfig::default(),
        }
    }
}

pub fn read(home: &Home) -> Result<Config> {
    let path = home.config();
    let source = files::read_text(&path, files::SETTINGS_LIMIT)?.unwrap_or_default();
    let doc = Doc::parse(&path.display().to_string(), &source, 0)?;
    let mut config = Config::default();
    for (key, value) in doc.root().entries(&[KEYS, USER_KEYS].concat())? {
        match key {
            "max_calls" => config.max_calls = value.read(yaml::positive)? as usize,
            "max_calls_per_vendor" => {
                config.max_calls_per_vendor = Some(value.read(yaml::positive)? as usize)
            }
            "notify" if value.is_list() => config.notify = value.arguments()?,
            "notify" => config.notify = vec!["/bin/sh".into(), "-c".into(), value.string()?],
            "desktop_notifications" => config.desktop_notifications = value.read(yaml::switch)?,
            "keep_awake" => config.keep_awake = value.read(yaml::switch)?,
            _ => config.jobs.read_key(key, value)?,
        }
    }
    Ok(config)
}
