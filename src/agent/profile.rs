//! How one agent would run on this machine: who pays, which model, and how much it can read.

use serde::{Deserialize, Serialize};

use super::facts::Facts;
use crate::engine::{Agent, Auth};
use crate::store::env::Env;

/// Who pays for an agent on this machine, its model, and its prompt limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub payer: Payer,
    /// Keys that are kept from the CLI, so that the login pays.
    pub unused_keys: Vec<String>,
    /// The model, if the vendor or the CLI's own settings picked one.
    pub model: Option<String>,
    /// The name that the model is run under, if that differs.
    pub run_as: Option<String>,
    pub context_tokens: Option<usize>,
    pub prompt_bytes: Option<usize>,
}

/// What pays for an agent's calls. `Key` holds the name of the variable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    Login,
    Key(String),
    Local,
    /// The user's Ollama account, for a model that runs in Ollama's cloud.
    OllamaAccount,
    #[default]
    Unknown,
}

impl Profile {
    /// Returns the most bytes of prompt that the agent is sent.
    pub fn room(&self, agent: &Agent, facts: Facts) -> usize {
        self.prompt_bytes
            .or(agent.options.max_prompt_bytes)
            .unwrap_or(facts.prompt_bytes)
    }

    /// Returns the agent with this profile's model filled in, if it names none.
    pub fn with_its_model(&self, agent: &Agent) -> Agent {
        let mut agent = agent.clone();
        agent.options.model = agent.options.model.or(self.model.clone());
        agent
    }

    pub fn who_pays(&self) -> String {
        let payer = match &self.payer {
            Payer::Login => "your login pays".to_owned(),
            Payer::Key(name) => format!("the key in {name} pays"),
            Payer::Local => "runs on your own hardware".into(),
            Payer::OllamaAccount => {
                "runs in Ollama's cloud, and your ollama.com account pays".into()
            }
            Payer::Unknown => "its own settings say who pays".into(),
        };
        if self.unused_keys.is_empty() {
            payer
        } else {
            format!("{payer}, not {}", self.unused_keys.join(" or "))
        }
    }

    /// Makes a profile in which a login pays in preference to a key that is only in the
    /// environment. The agent's `auth` option overrides that.
    pub(super) fn login_first(
        agent: &Agent,
        env: &Env,
        key: &str,
        logged_in: impl FnOnce(&Env) -> bool,
    ) -> Self {
        let mut profile = Profile {
            payer: Payer::Login,
            ..Profile::default()
        };
        if env.get(key).is_none() {
            return profile;
        }
        let mut without_key = env.clone();
        without_key.0.remove(key);
        let login_pays = match agent.options.auth {
            Some(auth) => auth == Auth::Login,
            None => logged_in(&without_key),
        };
        if login_pays {
            profile.unused_keys.push(key.into());
        } else {
            profile.payer = Payer::Key(key.into());
        }
        profile
    }
}

/// An error in finding a profile that may go away by waiting.
#[derive(Debug)]
pub struct Unreachable(pub String);

impl std::fmt::Display for Unreachable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreachable {}
