//! The vendors' CLIs. Each module builds one CLI's command line, reads its output and classifies
//! its failures. To add a vendor, write one file that implements [`Vendor`], and list it in
//! [`VENDORS`].

mod acp;
mod agy;
mod aider;
mod claude;
mod codex;
mod command;
mod gemini;
mod ollama;
mod opencode;

use anyhow::{Context, Result};

use super::own_credentials::OwnCredentials;
use super::profile::Profile;
use super::vendor::Vendor;
use crate::call::confine;
use crate::engine::{Abilities, Agent, Machine};
use crate::store::env::Env;

/// All vendors, in the order in which they are picked as alpha.
pub const VENDORS: &[&dyn Vendor] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &agy::Agy,
    &opencode::Opencode,
    &aider::Aider,
    &ollama::Ollama,
    &acp::Acp,
    &command::CommandVendor,
];

pub fn names() -> Vec<&'static str> {
    VENDORS.iter().map(|vendor| vendor.facts().name).collect()
}

pub fn credentials_of(agent: &Agent, env: &Env) -> OwnCredentials {
    let own = vendor(&agent.cli).map(|vendor| vendor.credentials(agent, env));
    own.unwrap_or_default()
}

pub fn vendor(name: &str) -> Result<&'static dyn Vendor> {
    VENDORS
        .iter()
        .copied()
        .find(|vendor| vendor.facts().name == name)
        .with_context(|| crate::text::unknown("cli", name, &names()))
}

/// Returns what the engine needs to know about this machine and each vendor.
pub fn machine(env: &Env) -> Machine {
    let abilities = |vendor: &&dyn Vendor| {
        let facts = vendor.facts();
        let abilities = Abilities {
            reads_files: facts.reads_files,
            edits: facts.edits,
            own_sandbox: facts.own_sandbox,
            loads_instructions: facts.loads_instructions,
        };
        (facts.name.to_owned(), abilities)
    };
    Machine {
        confines: confine::available(env),
        is_opted_out: confine::is_opted_out(env),
        copies: env.which("git", "/".as_ref()).is_some(),
        vendors: VENDORS.iter().map(abilities).collect(),
    }
}

/// Returns a name for the agent's account, whose limits all jobs share. The name holds no secret.
pub fn account(agent: &Agent, profile: &Profile, env: &Env) -> String {
    let Ok(facts) = vendor(&agent.cli).map(|vendor| vendor.facts()) else {
        return agent.cli.clone();
    };
    let used = facts
        .account_vars
        .iter()
        .filter(|name| !profile.unused_keys.iter().any(|unused| unused == *name));
    let values: Vec<_> = used.map(|name| env.get(name)).collect();
    let model = if facts.quota_per_model {
        agent.options.model.as_ref()
    } else {
        None
    };
    // One script may serve several ids, each with an account of its own.
    let id = (agent.cli == "command").then_some(&agent.id);
    let identity =
        serde_json::json!([values, model, id, agent.options.command, agent.options.host]);
    format!(
        "{}-{}",
        agent.cli,
        &crate::text::sha256(identity.to_string())[..12]
    )
}
