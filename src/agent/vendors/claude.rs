//! `claude -p`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, Request};
use crate::agent::output::{Heard, Output, tool_use};
use crate::agent::profile::{Payer, Profile};
use crate::agent::program::ask;
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Agent, Failure, FailureKind, Time};
use crate::store::env::Env;
use crate::store::files;

const KEY: &str = "ANTHROPIC_API_KEY";
/// What `--restricted` would ignore of the user's settings, though their login or their safety
/// needs it.
const CARRIED: &[&str] = &[
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "model",
    "effortLevel",
];

pub struct Claude;

fn user_settings(env: &Env) -> Value {
    files::read_json(
        &env.dir("CLAUDE_CONFIG_DIR", ".claude")
            .join("settings.json"),
    )
    .unwrap_or_default()
}

impl Vendor for Claude {
    fn facts(&self) -> Facts {
        Facts {
            name: "claude",
            install: "npm install -g @anthropic-ai/claude-code",
            login: "claude auth login",
            last_events: &["result"],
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
        let settings = user_settings(env);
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
        Ok(Profile::login_first(agent, env, KEY, |env| {
            self.logged_in(agent, env) == Some(true)
        }))
    }

    fn logged_in(&self, agent: &Agent, env: &Env) -> Option<bool> {
        let (_, status) = ask(self.facts(), agent, env, &["auth", "status"]).ok()?;
        serde_json::Deserializer::from_str(&status[status.find('{')?..])
            .into_iter::<Value>()
            .next()?
            .ok()?["loggedIn"]
            .as_bool()
    }

    fn launch(&self, request: &Request, launch: &mut Launch) -> Result<()> {
        launch.args([
            "-p",
            "--output-format",
            "stream-json",
            "--verbose",
            "--no-session-persistence",
        ]);
        // None of the user's MCP servers, skills, plugins or hooks. `--bare` would also drop their
        // login.
        launch.args([
            "--restricted",
            "--strict-mcp-config",
            "--disable-slash-commands",
        ]);
        launch.args(match request.access {
            Access::Read => &["--tools", "Read,Grep,Glob"][..],
            Access::Edit => &[
                "--tools",
                "Read,Grep,Glob,Edit,Write",
                "--permission-mode",
                "acceptEdits",
            ],
            Access::Shell => &[
                "--tools",
                "Read,Grep,Glob,Edit,Write,Bash",
                "--permission-mode",
                "acceptEdits",
                "--allowedTools",
                "Bash",
            ],
        });
        launch.open_scratch("--add-dir", request);
        let theirs = user_settings(&launch.env);
        let mut settings: Value = CARRIED
            .iter()
            .filter_map(|key| Some((*key, theirs.get(key)?.clone())))
            .collect();
        settings["permissions"] =
            json!({"deny": theirs["permissions"]["deny"].as_array().cloned().unwrap_or_default()});
        launch.args(["--settings".into(), settings.to_string()]);
        // These may be secrets, so they go in the environment and not on the command line.
        for (name, value) in theirs["env"].as_object().into_iter().flatten() {
            launch.env.set(
                name,
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            );
        }
        // Without this, `@path` anywhere in the prompt pastes that file in.
        launch.env.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        launch
            .env
            .set("CLAUDE_CODE_TMPDIR", request.tmp.to_string_lossy());
        launch.state = vec![
            launch.env.dir("CLAUDE_CONFIG_DIR", ".claude"),
            launch.env.home(".claude.json"),
            launch.env.home("Library/Keychains"),
        ];
        launch.model_and_extras(request.agent);
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure> {
        let (mut result, mut limit, mut error) = (Value::Null, Value::Null, Value::Null);
        let mut absent_tools = vec![];
        for mut event in output.events() {
            match (event["type"].as_str(), event["subtype"].as_str()) {
                (Some("result"), _) => result = event,
                (Some("rate_limit_event"), _) => limit = event["rate_limit_info"].take(),
                (Some("assistant"), _) | (_, Some("api_retry")) => error = event["error"].take(),
                // A tool that it was not given is not among its `permission_denials`.
                (Some("user"), _) => {
                    let said = event["tool_use_result"]
                        .as_str()
                        .and_then(|said| said.split_once("No such tool available: "));
                    absent_tools.extend(
                        said.and_then(|(_, rest)| rest.split(['.', ' ']).next().map(String::from)),
                    );
                }
                (_, Some("init")) if output.profile.payer == Payer::Login => {
                    let key = event["apiKeySource"]
                        .as_str()
                        .filter(|source| *source != "none");
                    heard.warnings.extend(key.map(|source| {
                        format!("was paid for by a key ({source}), not by your login")
                    }));
                }
                _ => {}
            }
        }
        let usage = [
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        heard.tokens = usage
            .iter()
            .filter_map(|key| result["usage"][key].as_u64())
            .reduce(u64::saturating_add);
        heard.cost_usd = result["total_cost_usd"].as_f64();
        let denials = result["permission_denials"]
            .as_array()
            .into_iter()
            .flatten();
        heard.denied(
            denials
                .map(|denial| denial["tool_name"].as_str().unwrap_or("?").to_owned())
                .chain(absent_tools)
                .collect(),
        );
        let text = result["result"].as_str();
        // `subtype` says "success" even when the call failed.
        if let Some(reply) = text
            && result["is_error"] != true
        {
            return Ok(reply.into());
        }
        let mut failure = text.or(error.as_str()).map_or_else(
            || output.silent_failure(),
            |message| output.failure(message),
        );
        match error.as_str() {
            _ if limit["status"] == "rejected" => {
                failure.kind = FailureKind::Quota;
                failure.resets_at = limit["resetsAt"]
                    .as_i64()
                    .and_then(|epoch| Time::from_timestamp(epoch, 0))
                    .or(failure.resets_at);
            }
            Some("authentication_failed") => failure.kind = FailureKind::Login,
            Some("billing_error") => failure.kind = FailureKind::Quota,
            Some("overloaded" | "server_error" | "rate_limit")
                if failure.kind != FailureKind::Quota =>
            {
                failure.kind = FailureKind::RateLimit
            }
            _ => {}
        }
        Err(failure)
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
