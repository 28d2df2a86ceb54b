//! `codex exec`.

mod hidden;
mod home;
mod login;
mod quota;
mod sandbox;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use self::sandbox::set;
use self::settings::has_own_provider;
use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::messages::Messages;
use crate::agent::output::{CallMetadata, Output};
use crate::agent::own_credentials::OwnCredentials;
use crate::agent::profile::Profile;
use crate::agent::program::{ask, command};
use crate::agent::vendor::Vendor;
use crate::engine::{Agent, Failure, FailureKind, Quota};
use crate::store::env::Env;

/// The one key that `codex exec` puts ahead of a login.
const KEY: &str = "CODEX_API_KEY";

/// The log target for sandbox violations. A command that the sandbox denies at once leaves no
/// event, only a line under this target.
const VIOLATIONS: &str = "codex_sandboxing::violation";

const NO_SANDBOX: &str = "its own sandbox cannot start here, so it could run no command and read no \
    file; allow user namespaces, or let paircode confine it";

pub struct Codex;

/// Turns off Codex's extra features, and the MCP servers that the agent does not name. It uses
/// settings rather than `--disable`, which fails on a feature that a version lacks.
fn switch_off_the_unnamed(request: &LaunchRequest, launch: &mut Launch) {
    let features = [
        "plugins",
        "apps",
        "hooks",
        "multi_agent",
        "goals",
        "image_generation",
    ];
    for feature in features {
        set(launch, &format!("features.{feature}"), false);
    }
    set(launch, "notify", toml_edit::Array::new());
    // The prompt has the skills that were named, and the instructions as of the base.
    set(launch, "skills.include_instructions", false);
    set(launch, "project_doc_max_bytes", 0);
    let mut servers = toml_edit::InlineTable::new();
    for name in settings::mcp_servers(&launch.env) {
        let is_named = request.agent.options.mcp.contains(&name);
        let mut server = toml_edit::InlineTable::new();
        server.insert("enabled", is_named.into());
        if is_named {
            server.insert("default_tools_approval_mode", "approve".into());
        }
        servers.insert(name, server.into());
    }
    set(launch, "mcp_servers", servers);
}

impl Vendor for Codex {
    fn facts(&self) -> Facts {
        Facts {
            name: "codex",
            install: "npm install -g @openai/codex",
            login: "codex login",
            tested: Some("0.177.3"),
            help: &["exec", "--help"],
            flags: &[
                "--json",
                "--skip-git-repo-check",
                "--ephemeral",
                "--ignore-rules",
                "--sandbox",
                "--add-dir",
                "--model",
                "-c",
                "fork",
            ],
            own_sandbox: true,
            keys: &["CODEX_", "OPENAI_"],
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

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        vec![settings::folder(env), env.home(".codex")]
    }

    fn credentials(&self, _: &Agent, env: &Env) -> OwnCredentials {
        let mut own = OwnCredentials::new(self.facts().keys, self.logins(env));
        own.variables.extend(settings::keys_of_its_provider(env));
        own
    }

    fn own_sandbox_starts(&self, agent: &Agent, env: &Env) -> Option<bool> {
        Some(
            ask(self.facts(), agent, env, &["sandbox", "--", "true"])
                .ok()?
                .0,
        )
    }

    fn finish(&self, env_of_call: &Env, env_of_job: &Env) -> std::io::Result<()> {
        login::LentLogin::of(&settings::folder(env_of_job))
            .take_back_from(&settings::folder(env_of_call))
    }

    fn logged_in(&self, agent: &Agent, env: &Env) -> Option<bool> {
        if has_own_provider(env) {
            return None;
        }
        Some(env.get(KEY).is_some() || ask(self.facts(), agent, env, &["login", "status"]).ok()?.0)
    }

    fn quota(&self, agent: &Agent, env: &Env) -> Option<Quota> {
        if !settings::may_use_a_plan(env) {
            return None;
        }
        quota::ask(&mut command(self.facts(), agent, env, quota::ARGS).ok()?)
    }

    fn mcp_servers(&self, _: &Path, env: &Env) -> Vec<String> {
        settings::mcp_servers(env)
    }

    fn conversation(&self, meta: &Value, _: &Env) -> Option<String> {
        meta["threadId"].as_str().map(String::from)
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        launch.args(["exec", "--json", "--skip-git-repo-check", "--ephemeral"]);
        sandbox::confine(request, launch)?;
        switch_off_the_unnamed(request, launch);
        if request.forbids_commands {
            set(launch, "features.shell_tool", false);
            set(launch, "features.unified_exec", false);
        }
        let own = self.credentials(request.agent, &launch.env);
        let keys: toml_edit::Array = own.secrets_in(&launch.env).collect();
        set(launch, "shell_environment_policy.exclude", keys);
        let search = if request.web { "live" } else { "disabled" };
        set(launch, "web_search", search);
        if let Some(effort) = request.agent.options.effort {
            set(launch, "model_reasoning_effort", effort.to_string());
        }
        launch.model_and_extras(request.agent);
        if let Some(id) = request.branches_off {
            launch.args(["fork", id]);
        }
        launch.args(["-"]);
        let filter = format!(
            "{},{VIOLATIONS}=warn",
            launch.env.get("RUST_LOG").unwrap_or("error")
        );
        launch.env.set("RUST_LOG", filter);
        home::make(request, launch)
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let (mut said, mut denied) = (Messages::default(), vec![]);
        let (mut failed, mut notice, mut completed) = (None, None, false);
        let mut has_no_sandbox = false;
        let text = |value: &Value| value.as_str().map(String::from);
        for event in output.events() {
            let item = &event["item"];
            match (
                event["type"].as_str().unwrap_or_default(),
                item["type"].as_str(),
            ) {
                ("item.completed", Some("agent_message")) => {
                    said.push_whole(item["text"].as_str().unwrap_or_default())
                }
                ("item.completed", Some("file_change")) if item["status"] == "failed" => {
                    denied.push("edit".to_owned())
                }
                ("item.completed", Some("command_execution")) => {
                    let printed = item["aggregated_output"].as_str().unwrap_or_default();
                    if printed.starts_with("bwrap: ") {
                        has_no_sandbox = true;
                    } else if item["status"] == "declined"
                        || printed.contains("Read-only file system")
                        || printed.contains("Permission denied")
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
        // Without a working sandbox Codex still answers, and exits 0.
        if has_no_sandbox || output.exit.stderr.contains("bwrap: ") {
            return Err(Failure::new(FailureKind::Missing, NO_SANDBOX));
        }
        let complaint = if completed { failed } else { failed.or(notice) };
        match complaint {
            Some(message) => Err(output.failure(&message)),
            None if completed => Ok(said.reply(heard)),
            None => Err(output.silent_failure()),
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
