//! Any agent that speaks the Agent Client Protocol. The supervisor runs it through our bridge.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::claude::Claude;
use super::codex::Codex;
use super::gemini::Gemini;
use super::opencode;
use crate::agent::acp::{self, AcpTurn, BridgeEvent};
use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::messages::Messages;
use crate::agent::output::{CallMetadata, Output};
use crate::agent::own_credentials::OwnCredentials;
use crate::agent::vendor::Vendor;
use crate::engine::{Agent, Allowance, Failure, FailureKind};
use crate::store::env::Env;
use crate::text;

pub struct Acp;

/// Returns where a known ACP program keeps its state. Any other program needs `writable`.
fn state(agent: &Agent, env: &Env) -> Vec<PathBuf> {
    let program = agent.options.command.first().map(Path::new);
    match program.and_then(|it| it.file_name()?.to_str()) {
        Some("opencode") => opencode::state(env),
        Some("gemini") => vec![env.dir("GEMINI_CLI_HOME", "").join(".gemini")],
        Some(name @ ("qwen" | "copilot")) => vec![env.home(&format!(".{name}"))],
        _ => vec![],
    }
}

impl Vendor for Acp {
    fn facts(&self) -> Facts {
        Facts {
            name: "acp",
            login: "its own login command",
            is_users_program: true,
            loads_instructions: true,
            account_vars: &["HOME"],
            quota_per_model: true,
            detected: false,
            ..Facts::USUAL
        }
    }

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        vec![env.home(".qwen"), env.home(".copilot")]
    }

    /// Gives a program that is named after a vendor's CLI, such as `codex-acp`, that CLI's
    /// credentials.
    fn credentials(&self, agent: &Agent, env: &Env) -> OwnCredentials {
        let vendors: [&dyn Vendor; 4] = [&Claude, &Codex, &Gemini, &opencode::Opencode];
        let names = agent
            .options
            .command
            .iter()
            .filter_map(|word| word.rsplit('/').next());
        let is_named = |vendor: &&dyn Vendor| {
            names
                .clone()
                .any(|name| name.starts_with(vendor.facts().name))
        };
        let own = vendors
            .into_iter()
            .find(is_named)
            .map(|it| it.credentials(agent, env));
        own.unwrap_or_default()
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        let options = &request.agent.options;
        let own_folders = [request.cwd, request.tmp]
            .into_iter()
            .chain(request.scratch);
        let turn = AcpTurn {
            allowance: Allowance {
                access: request.access,
                web: request.web,
            },
            own_folders: own_folders.map(PathBuf::from).collect(),
            denied_files: request.denied.absolute(&request.roots()),
            denied_mentions: request.denied.mentions(),
            model: options.model.clone(),
            effort: options.effort,
        };
        let first = vec![acp::BRIDGE.into(), serde_json::to_string(&turn)?];
        launch.bridge = Some((request.paircode.into(), first));
        launch.args(&options.args);
        launch.state = state(request.agent, &launch.env);
        Ok(launch.state.iter().try_for_each(std::fs::create_dir_all)?)
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let (mut said, mut denied) = (Messages::default(), vec![]);
        let mut end = None;
        let events = output.events().map(serde_json::from_value);
        for told in events.filter_map(Result::ok) {
            match told {
                BridgeEvent::Text { text } => said.push(&text),
                BridgeEvent::Tool { .. } => said.close(),
                BridgeEvent::Denied { tool } => denied.push(tool),
                BridgeEvent::Cost { usd } => heard.cost_usd = Some(usd),
                BridgeEvent::Busy => {}
                // The first ending counts: an agent that has gone wrong does not recover.
                ending => _ = end.get_or_insert(ending),
            }
        }
        heard.denied(denied);
        let failure = |kind, why: &str| Err(Failure::new(kind, text::line(why, 300)));
        match end {
            Some(BridgeEvent::Done) => Ok(said.reply(heard)),
            Some(BridgeEvent::Unusable { why }) => failure(FailureKind::BadReply, &why),
            Some(BridgeEvent::CannotRun { why }) => failure(FailureKind::Missing, &why),
            Some(BridgeEvent::NeedsLogin { why }) => failure(FailureKind::Login, &why),
            Some(BridgeEvent::Error { message }) => Err(output.failure(&message)),
            _ => Err(output.silent_failure()),
        }
    }

    fn activity(&self, event: &Value) -> Option<String> {
        match serde_json::from_value(event.clone()).ok()? {
            BridgeEvent::Tool { title } => Some(title),
            BridgeEvent::Text { .. } => Some("writing".into()),
            _ => None,
        }
    }
}
