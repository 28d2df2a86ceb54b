//! `claude -p`.

mod conversation;
mod events;
mod quota;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::output::{CallMetadata, Output, tool_use};
use crate::agent::own_credentials::{AWS, GOOGLE_CLOUD, OwnCredentials};
use crate::agent::profile::{Payer, Profile};
use crate::agent::program::{ask, command};
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Agent, Failure, Quota};
use crate::store::env::Env;
use crate::store::files;

const KEY: &str = "ANTHROPIC_API_KEY";

pub struct Claude;

fn choose_tools(request: &LaunchRequest, launch: &mut Launch) {
    let mut tools = vec!["Read", "Grep", "Glob"];
    // The tools that Claude Code would otherwise ask about.
    let mut allowed = vec![];
    if request.access >= Access::Edit {
        tools.extend(["Edit", "Write"]);
        launch.args(["--permission-mode", "acceptEdits"]);
    }
    if request.access == Access::Shell {
        allowed.push("Bash");
    }
    if request.web {
        allowed.extend(["WebSearch", "WebFetch"]);
    }
    tools.extend(&allowed);
    launch.args(["--tools", &tools.join(",")]);
    let servers = request.agent.options.mcp.iter();
    let servers = servers.map(|server| format!("mcp__{server}"));
    let allowed: Vec<_> = allowed
        .into_iter()
        .map(String::from)
        .chain(servers)
        .collect();
    if !allowed.is_empty() {
        launch.args(["--allowedTools", &allowed.join(",")]);
    }
}

/// Passes on the MCP servers that the agent names. A server's entry may hold a secret, so it goes
/// in a file and not on the command line.
fn start_mcp_servers(request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
    let named = &request.agent.options.mcp;
    if named.is_empty() {
        return Ok(());
    }
    let mut servers = settings::mcp_servers(request.project, &launch.env);
    servers.retain(|name, _| named.contains(name));
    let file = request.tmp.join("mcp.json");
    files::write_json(&file, &json!({"mcpServers": servers}))?;
    launch.args([format!("--mcp-config={}", file.display())]);
    Ok(())
}

fn carry_settings(request: &LaunchRequest, launch: &mut Launch) {
    let users = settings::users(&launch.env);
    let mut carried = settings::carried(&users);
    carried["permissions"] = json!({"deny": request.denied.for_claude(&request.roots())});
    launch.args(["--settings".into(), carried.to_string()]);
    // These may be secrets, so they go in the environment and not on the command line.
    for (name, value) in users["env"].as_object().into_iter().flatten() {
        let text = value.as_str().map(String::from);
        launch.env.set(name, text.unwrap_or(value.to_string()));
    }
}

impl Vendor for Claude {
    fn facts(&self) -> Facts {
        Facts {
            name: "claude",
            install: "npm install -g @anthropic-ai/claude-code",
            login: "claude auth login",
            tested: Some("2.1.358"),
            flags: &[
                "--output-format",
                "--input-format",
                "--verbose",
                "--no-session-persistence",
                "--restricted",
                "--strict-mcp-config",
                "--mcp-config",
                "--disable-slash-commands",
                "--tools",
                "--allowedTools",
                "--permission-mode",
                "--add-dir",
                "--settings",
                "--model",
                "--effort",
                "--resume",
                "--fork-session",
                "--system-prompt-snapshot",
            ],
            last_events: &["result"],
            keys: &["ANTHROPIC_", "CLAUDE_"],
            account_vars: &[
                "HOME",
                "CLAUDE_CONFIG_DIR",
                "CLAUDE_CODE_OAUTH_TOKEN",
                "ANTHROPIC_AUTH_TOKEN",
                "ANTHROPIC_BASE_URL",
                KEY,
            ],
            ..Facts::USUAL
        }
    }

    fn profile(&self, agent: &Agent, env: &Env) -> Result<Profile> {
        let settings = settings::users(env);
        let chosen = [
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_VERTEX",
            "CLAUDE_CODE_USE_FOUNDRY",
        ];
        let set = |name: &&str| env.get(name).is_some() || settings["env"][name].is_string();
        if chosen.iter().any(set)
            || settings["apiKeyHelper"].is_string()
            || settings["env"][KEY].is_string()
        {
            return Ok(Profile::default());
        }
        let is_logged_in = |env: &Env| self.logged_in(agent, env) == Some(true);
        let mut profile = Profile::login_first(agent, env, KEY, is_logged_in);
        if agent.options.model.is_none() {
            let model = env.get("ANTHROPIC_MODEL").or(settings["model"].as_str());
            profile.model = model.map(String::from);
        }
        Ok(profile)
    }

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        vec![
            settings::folder(env),
            env.home(".claude"),
            env.home(".claude.json"),
            env.home(".claude.json.backup"),
        ]
    }

    fn credentials(&self, _: &Agent, env: &Env) -> OwnCredentials {
        let mut own = OwnCredentials::new(self.facts().keys, self.logins(env));
        let settings = settings::users(env);
        let is_set = |name: &str| env.get(name).is_some() || !settings["env"][name].is_null();
        if is_set("CLAUDE_CODE_USE_BEDROCK") {
            own.add_cloud(AWS, env, ".aws");
        }
        if is_set("CLAUDE_CODE_USE_VERTEX") {
            own.add_cloud(GOOGLE_CLOUD, env, ".config/gcloud");
        }
        if is_set("CLAUDE_CODE_USE_FOUNDRY") {
            own.add_cloud(&["AZURE_"], env, ".azure");
        }
        own
    }

    fn logged_in(&self, agent: &Agent, env: &Env) -> Option<bool> {
        let (_, status) = ask(self.facts(), agent, env, &["auth", "status"]).ok()?;
        serde_json::Deserializer::from_str(&status[status.find('{')?..])
            .into_iter::<Value>()
            .next()?
            .ok()?["loggedIn"]
            .as_bool()
    }

    fn quota(&self, agent: &Agent, env: &Env) -> Option<Quota> {
        let login_pays = self.profile(agent, env).ok()?.payer == Payer::Login;
        if !login_pays || !settings::has_saved_login(env) {
            return None;
        }
        quota::ask(&mut command(self.facts(), agent, env, quota::ARGS).ok()?)
    }

    fn mcp_servers(&self, project: &Path, env: &Env) -> Vec<String> {
        settings::mcp_servers(project, env)
            .keys()
            .cloned()
            .collect()
    }

    fn conversation(&self, meta: &Value, env: &Env) -> Option<String> {
        conversation::of_call(meta, env)
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        launch.args([
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--no-session-persistence",
        ]);
        // Load none of the user's MCP servers, skills, plugins or hooks. `--bare` would also drop
        // their login.
        launch.args([
            "--restricted",
            "--strict-mcp-config",
            "--disable-slash-commands",
        ]);
        choose_tools(request, launch);
        start_mcp_servers(request, launch)?;
        launch.open_scratch("--add-dir", request);
        carry_settings(request, launch);
        if let Some(id) = request.branches_off {
            // A snapshot would bring back the host's tools.
            launch.args(["--resume", id, "--fork-session"]);
            launch.args(["--system-prompt-snapshot", "off"]);
        }
        // Without this, `@path` anywhere in the prompt pastes that file in.
        launch.env.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        let tmp = launch.env.get("TMPDIR").unwrap_or_default().to_owned();
        launch.env.set("CLAUDE_CODE_TMPDIR", tmp);
        launch.state = vec![
            settings::folder(&launch.env),
            launch.env.home(".claude.json"),
            launch.env.home("Library/Keychains"),
        ];
        launch.effort("--effort", request.agent);
        launch.model_and_extras(request.agent);
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        events::read(output, heard)
    }

    fn activity(&self, event: &Value) -> Option<String> {
        match event["type"].as_str()? {
            "system" if event["subtype"] == "api_retry" => {
                Some(format!("retrying: {}", event["error"].as_str()?))
            }
            "assistant" => {
                let part = event["message"]["content"].as_array()?.last()?;
                tool_use(&part["name"], &part["input"]).or_else(|| Some("writing".into()))
            }
            _ => None,
        }
    }
}
