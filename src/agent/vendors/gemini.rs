//! `gemini -p`.

use anyhow::Result;
use serde_json::Value;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, Request};
use crate::agent::output::{Heard, Output, REPLY_LIMIT, tool_use};
use crate::agent::profile::{Payer, Profile};
use crate::agent::vendor::Vendor;
use crate::call::Ending;
use crate::engine::{Access, Agent, Failure, FailureKind};
use crate::store::env::Env;

const KEY: &str = "GEMINI_API_KEY";

pub struct Gemini;

fn state_dir(env: &Env) -> std::path::PathBuf {
    env.dir("GEMINI_CLI_HOME", "").join(".gemini")
}

impl Vendor for Gemini {
    fn facts(&self) -> Facts {
        Facts {
            name: "gemini",
            install: "npm install -g @google/gemini-cli",
            login: "gemini",
            last_events: &["result"],
            prompt_bytes: 1_000_000,
            account_vars: &["HOME", "GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", KEY],
            quota_per_model: true,
            ..Facts::USUAL
        }
    }

    /// Its settings name the way to pay, and a key in the environment does not override them.
    fn profile(&self, _: &Agent, env: &Env) -> Result<Profile> {
        let settings =
            std::fs::read_to_string(state_dir(env).join("settings.json")).unwrap_or_default();
        let settings: Value = json5::from_str(&settings).unwrap_or_default();
        let payer = match settings["security"]["auth"]["selectedType"].as_str() {
            Some("oauth-personal") => Payer::Login,
            Some("gemini-api-key") | None if env.get(KEY).is_some() => Payer::Key(KEY.into()),
            _ => Payer::Unknown,
        };
        Ok(Profile {
            payer,
            ..Profile::default()
        })
    }

    fn launch(&self, request: &Request, launch: &mut Launch) -> Result<()> {
        let mode = match request.access {
            Access::Read => "default",
            Access::Edit => "auto_edit",
            Access::Shell => "yolo",
        };
        // Without `--skip-trust` it exits 55 in every new folder. No server has the name that is
        // allowed.
        launch.args([
            "--output-format",
            "stream-json",
            "--skip-trust",
            "--approval-mode",
            mode,
        ]);
        launch.args([
            "--extensions",
            "none",
            "--allowed-mcp-server-names",
            "no-server",
        ]);
        launch.open_scratch("--include-directories", request);
        launch.model_and_extras(request.agent);
        launch.args(["-p", ""]);
        launch.env.set("GEMINI_CLI_NO_RELAUNCH", "true");
        launch.env.set("NO_BROWSER", "true");
        launch.state = vec![state_dir(&launch.env)];
        Ok(())
    }

    /// `@path` pastes a file in, even in the middle of a word. The backslash that stops it reaches
    /// the model.
    fn guard(&self, prompt: String) -> String {
        if !prompt.contains('@') {
            return prompt;
        }
        format!(
            "{}\n\n(One backslash was put before every at-sign above, in transport. Read and \
             write it without.)\n",
            prompt.replace('@', "\\@")
        )
    }

    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure> {
        let (mut reply, mut result, mut denied) = (String::new(), Value::Null, vec![]);
        let mut after_tool = false;
        for event in output.events() {
            match event["type"].as_str().unwrap_or_default() {
                // The prompt comes back as a message too, with the role "user".
                "message" if event["role"] == "assistant" && reply.len() <= REPLY_LIMIT => {
                    // What it said on the way to a tool is not the reply, unless nothing follows.
                    if std::mem::take(&mut after_tool) {
                        reply.clear();
                    }
                    reply.push_str(event["content"].as_str().unwrap_or_default());
                }
                "tool_result" => {
                    after_tool = true;
                    if matches!(
                        event["error"]["type"].as_str(),
                        Some("tool_not_registered" | "policy_violation")
                    ) {
                        denied.push(
                            event["tool_id"]
                                .as_str()
                                .unwrap_or("?")
                                .split("__")
                                .next()
                                .unwrap_or_default()
                                .to_owned(),
                        );
                    }
                }
                "result" => result = event,
                _ => {}
            }
        }
        heard.tokens = result["stats"]["total_tokens"].as_u64();
        heard.denied(denied);
        if result["status"] == "success" {
            return Ok(reply);
        }
        let cancelled = result["error"]["type"] == "FatalCancellationError";
        let message = if cancelled {
            None
        } else {
            result["error"]["message"].as_str()
        };
        let mut failure = match (
            message,
            output
                .exit
                .stderr
                .lines()
                .rfind(|line| line.starts_with("Attempt ")),
        ) {
            (Some(message), _) | (None, Some(message)) => output.failure(message),
            (None, None) => output.silent_failure(),
        };
        // Its exit code is the HTTP status modulo 256, or 41 for no login.
        match output.exit.ending {
            _ if output.exit.stderr.contains("TerminalQuotaError") => {
                failure.kind = FailureKind::Quota
            }
            Ending::Code(41 | 145) => failure.kind = FailureKind::Login,
            Ending::Code(173 | 244 | 247) if failure.kind != FailureKind::Quota => {
                failure.kind = FailureKind::RateLimit
            }
            _ => {}
        }
        if failure.kind == FailureKind::Quota && failure.resets_at.is_none() {
            failure.resets_at = output
                .failure(crate::text::tail(&output.exit.stderr, 8000))
                .resets_at;
        }
        Err(failure)
    }

    fn activity(&self, event: &Value) -> Option<String> {
        tool_use(&event["tool_name"], &event["parameters"])
            .or_else(|| (event["role"] == "assistant").then(|| "writing".into()))
    }
}
