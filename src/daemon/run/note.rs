//! What another daemon would need to know to collect a call. It is a file in the call's folder.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use crate::agent::Profile;
use crate::call::CallDir;
use crate::engine::CommitId;
use crate::store::env::Env;
use crate::store::files;
use crate::store::secrets::secret_name;

const FILE: &str = "note.json";

/// The facts about a call that are saved so that a later daemon can collect it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub profile: Profile,
    pub account: String,
    /// Set if a schema forces the reply to be JSON.
    pub forced: bool,
    pub harvest: Option<SandboxStart>,
    /// The variables whose values in the call's environment differ from the job's.
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
}

/// What a peer's sandbox held when the call began.
#[derive(Clone, Serialize, Deserialize)]
pub struct SandboxStart {
    pub start: CommitId,
    pub fork_base: Option<CommitId>,
}

impl Note {
    pub fn read(dir: &CallDir) -> Self {
        files::read_json(&dir.file(FILE)).unwrap_or_default()
    }

    pub fn write(&self, dir: &CallDir) -> io::Result<()> {
        std::fs::write(dir.file(FILE), serde_json::to_vec(self)?)
    }

    /// Records how the call's environment differs from the job's. Values that may be secret, such
    /// as those taken from the CLI's own settings, are left out.
    pub fn set_env(&mut self, of_job: &Env, of_call: &Env) {
        let secrets = of_job.secrets();
        let is_storable = |name: &str, value: &str| {
            name.starts_with("PAIRCODE_") || !secret_name(name) && secrets.redact(value) == value
        };
        self.env = of_call.0.clone();
        self.env
            .retain(|name, value| of_job.0.get(name) != Some(value) && is_storable(name, value));
        self.unset = of_job
            .0
            .keys()
            .filter(|name| !of_call.0.contains_key(*name))
            .cloned()
            .collect();
    }

    pub fn env_of_call(&self, of_job: &Env) -> Env {
        let mut env = of_job.clone();
        env.0.retain(|name, _| !self.unset.contains(name));
        env.0.extend(self.env.clone());
        env
    }
}
