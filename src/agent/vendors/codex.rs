//! `codex exec`.

use anyhow::Result;
use serde_json::Value;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, Request};
use crate::agent::output::{Heard, Output};
use crate::agent::profile::Profile;
use crate::agent::program::ask;
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Agent, Failure};
use crate::store::env::Env;

/// The one key that `codex exec` puts ahead of a login.
const KEY: &str = "CODEX_API_KEY";

/// A command that its sandbox denies at once leaves no event, only a line in this part of its log.
const VIOLATIONS: &str = "codex_sandboxing::violation";

pub struct Codex;

fn config(env: &Env) -> toml_edit::DocumentMut {
    let text = std::fs::read_to_string(env.dir("CODEX_HOME", ".codex").join("config.toml"));
    text.ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or_default()
}

fn has_own_provider(env: &Env) -> bool {
    config(env)
        .get("model_provider")
        .is_some_and(|provider| provider.as_str() != Some("openai"))
}

impl Vendor for Codex {
    fn facts(&self) -> Facts {
        Facts {
            name: "codex",
            install: "npm install -g @openai/codex",
            login: "codex login",
            own_sandbox: true,
            last_events: &["turn.completed", "turn.failed"],
            prompt_bytes: 600_000,
            account_vars: &["HOME", "CODEX_HOME", KEY],
            ..Facts::USUAL
        }
    }

    fn profile(&self, agent: &Agent, env: &Env) -> Result<Profile> {
        if has_own_provider(env) {
            return Ok(Profile::default());
        }
        let subscribed = |env: &Env| {
            ask(self.facts(), agent, env, &["login", "status"])
                .is_ok_and(|(ok, status)| ok && status.contains("ChatGPT"))
        };
        Ok(Profile::login_first(agent, env, KEY, subscribed))
    }

    fn logged_in(&self, agent: &Agent, env: &Env) -> Option<bool> {
        if has_own_provider(env) {
            return None;
        }
        Some(env.get(KEY).is_some() || ask(self.facts(), agent, env, &["login", "status"]).ok()?.0)
    }

    fn launch(&self, request: &Request, launch: &mut Launch) -> Result<()> {
        launch.args([
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--ephemeral",
            "--sandbox",
        ]);
        if request.access == Access::Read {
            launch.args(["read-only"]);
        } else {
            launch.args(["workspace-write"]);
            let caches = request.caches.iter().filter(|cache| cache.is_dir());
            launch.args(caches.flat_map(|cache| ["--add-dir".into(), cache.to_string_lossy()]));
        }
        // Settings rather than `--disable`, which fails on a feature that this version does not
        // know.
        let features = [
            "plugins",
            "apps",
            "hooks",
            "multi_agent",
            "goals",
            "image_generation",
        ]
        .map(|name| format!("features.{name}=false"));
        let config = config(&launch.env);
        let servers = config
            .get("mcp_servers")
            .and_then(toml_edit::Item::as_table_like)
            .into_iter()
            .flat_map(|servers| servers.iter().map(|(name, _)| name));
        let servers = servers
            .filter(|name| !name.contains(['.', '=']))
            .map(|name| format!("mcp_servers.{name}.enabled=false"));
        let private = "sandbox_workspace_write.exclude_slash_tmp=true".to_owned();
        launch.args(
            features
                .into_iter()
                .chain(servers)
                .chain([private])
                .flat_map(|setting| ["-c".into(), setting]),
        );
        launch.model_and_extras(request.agent);
        launch.args(["-"]);
        let filter = format!(
            "{},{VIOLATIONS}=warn",
            launch.env.get("RUST_LOG").unwrap_or("error")
        );
        launch.env.set("RUST_LOG", filter);
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure> {
        let (mut reply, mut failed, mut notice, mut completed, mut denied) =
            (None, None, None, false, vec![]);
        let text = |value: &Value| value.as_str().map(String::from);
        for event in output.events() {
            let item = &event["item"];
            match (
                event["type"].as_str().unwrap_or_default(),
                item["type"].as_str(),
            ) {
                ("item.completed", Some("agent_message")) => reply = text(&item["text"]),
                ("item.completed", Some("file_change")) if item["status"] == "failed" => {
                    denied.push("edit".to_owned())
                }
                ("item.completed", Some("command_execution")) => {
                    let said = item["aggregated_output"].as_str().unwrap_or_default();
                    if said.starts_with("bwrap: ") {
                        denied.push("command: its sandbox cannot start".into());
                    } else if item["status"] == "declined" || said.contains("Read-only file system")
                    {
                        denied.push("command".into());
                    }
                }
                ("turn.completed", _) => {
                    completed = true;
                    heard.tokens = ["input_tokens", "output_tokens"]
                        .iter()
                        .filter_map(|key| event["usage"][key].as_u64())
                        .reduce(u64::saturating_add);
                }
                ("turn.failed", _) => failed = text(&event["error"]["message"]),
                // Healthy runs have these too, for warnings and retries.
                ("error", _) => notice = text(&event["message"]),
                ("item.completed", _) => notice = None,
                _ => {}
            }
        }
        let logged = output
            .exit
            .stderr
            .lines()
            .filter(|line| line.contains(VIOLATIONS))
            .count();
        denied.resize(denied.len().max(logged), "command".into());
        heard.denied(denied);
        let complaint = if completed { failed } else { failed.or(notice) };
        match (reply, complaint) {
            (_, Some(message)) => Err(output.failure(&message)),
            (Some(reply), _) if completed => Ok(reply),
            _ => Err(output.silent_failure()),
        }
    }

    fn activity(&self, event: &Value) -> Option<String> {
        let item = &event["item"];
        match item["type"].as_str()? {
            "command_execution" => Some(item["command"].as_str()?.into()),
            "file_change" => Some(format!("editing {}", item["changes"][0]["path"].as_str()?)),
            "reasoning" => Some("thinking".into()),
            "agent_message" => Some("writing".into()),
            _ => None,
        }
    }
}
