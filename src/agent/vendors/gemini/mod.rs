//! `gemini -p`.

mod home;
mod policy;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::messages::Messages;
use crate::agent::output::{CallMetadata, Output, tool_use};
use crate::agent::own_credentials::{GOOGLE_CLOUD, OwnCredentials};
use crate::agent::profile::{Payer, Profile};
use crate::agent::vendor::Vendor;
use crate::call::ExitReason;
use crate::engine::{Access, Agent, Failure, FailureKind};
use crate::store::env::Env;

const KEY: &str = "GEMINI_API_KEY";

pub struct Gemini;

/// Returns the tool of a `tool_result` event, if the tool was not allowed to run.
fn denied_tool(event: &Value) -> Option<String> {
    let error = &event["error"];
    if !matches!(
        error["type"].as_str()?,
        "tool_not_registered" | "policy_violation"
    ) {
        return None;
    }
    let tool = event["tool_id"].as_str()?.split("__").next()?;
    let message = error["message"].as_str().unwrap_or_default();
    Some(if message.contains("build configuration") {
        format!("{tool} of a build file, which gemini never edits unattended")
    } else {
        tool.into()
    })
}

impl Vendor for Gemini {
    fn facts(&self) -> Facts {
        Facts {
            name: "gemini",
            install: "npm install -g @google/gemini-cli",
            login: "gemini",
            tested: Some("0.72.0"),
            flags: &[
                "--output-format",
                "--skip-trust",
                "--approval-mode",
                "--policy",
                "--extensions",
                "--allowed-mcp-server-names",
                "--include-directories",
                "--model",
                "-p",
            ],
            loads_instructions: true,
            last_events: &["result"],
            keys: &["GEMINI_", "GOOGLE_API_", "GOOGLE_GENAI_"],
            prompt_bytes: 1_000_000,
            account_vars: &["HOME", "GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", KEY],
            quota_per_model: true,
            ..Facts::USUAL
        }
    }

    /// Reads who pays from the CLI's settings. A key in the environment does not override them.
    fn profile(&self, _: &Agent, env: &Env) -> Result<Profile> {
        let settings = home::settings(env);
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

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        vec![home::folder(env), env.home(".gemini")]
    }

    fn credentials(&self, _: &Agent, env: &Env) -> OwnCredentials {
        let mut own = OwnCredentials::new(self.facts().keys, self.logins(env));
        let chosen = home::settings(env)["security"]["auth"]["selectedType"].take();
        let is_in_the_cloud = matches!(
            chosen.as_str(),
            Some("vertex-ai" | "compute-default-credentials")
        );
        if is_in_the_cloud || env.get("GOOGLE_GENAI_USE_VERTEXAI").is_some() {
            own.add_cloud(GOOGLE_CLOUD, env, ".config/gcloud");
        }
        own
    }

    fn mcp_servers(&self, _: &Path, env: &Env) -> Vec<String> {
        let settings = home::settings(env);
        let servers = settings["mcpServers"].as_object().into_iter().flatten();
        servers.map(|(name, _)| name.clone()).collect()
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        let mode = match request.access {
            Access::Read => "default",
            Access::Edit => "auto_edit",
            Access::Shell => "yolo",
        };
        // Without `--skip-trust` it exits 55 in every new folder.
        launch.args([
            "--output-format",
            "stream-json",
            "--skip-trust",
            "--approval-mode",
            mode,
        ]);
        launch.args(["--extensions", "none"]);
        // An empty list would allow every server.
        let servers = [&request.agent.options.mcp[..], &["no-server".into()]].concat();
        launch.args(["--allowed-mcp-server-names", &servers.join(",")]);
        policy::pass(request, launch)?;
        launch.open_scratch("--include-directories", request);
        launch.model_and_extras(request.agent);
        launch.args(["-p", ""]);
        launch.env.set("GEMINI_CLI_NO_RELAUNCH", "true");
        launch.env.set("NO_BROWSER", "true");
        // The CLI's own sandbox does not start inside paircode's confinement.
        if request.is_confined {
            launch.env.set("GEMINI_SANDBOX", "false");
        }
        home::make(request, launch)
    }

    fn finish(&self, env_of_call: &Env, env_of_job: &Env) -> std::io::Result<()> {
        home::save_logins(env_of_call, env_of_job)
    }

    /// Escapes every `@`, since `@path` pastes a file in, even in the middle of a word. The
    /// backslash reaches the model, so a note explains it.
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

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let (mut said, mut result, mut denied) = (Messages::default(), Value::Null, vec![]);
        let mut is_looping = false;
        for event in output.events() {
            match event["type"].as_str().unwrap_or_default() {
                // The prompt comes back as a message too, with the role "user".
                "message" if event["role"] == "assistant" => {
                    said.push(event["content"].as_str().unwrap_or_default());
                }
                "tool_result" => {
                    said.close();
                    denied.extend(denied_tool(&event));
                }
                "error" => {
                    let message = event["message"].as_str().unwrap_or_default();
                    is_looping |= message.starts_with("Loop detected");
                }
                "result" => result = event,
                _ => {}
            }
        }
        heard.tokens = result["stats"]["total_tokens"].as_u64();
        heard.denied(denied);
        if is_looping {
            let why = "it went round in a loop, and its CLI stopped it";
            return Err(Failure::new(FailureKind::BadReply, why));
        }
        if result["status"] == "success" {
            return Ok(said.reply(heard));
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
            // This may be a limit per minute, although its message speaks of a quota.
            _ if output.exit.stderr.contains("RetryableQuotaError") => {
                failure.kind = FailureKind::RateLimit
            }
            ExitReason::Code(41 | 145) => failure.kind = FailureKind::Login,
            ExitReason::Code(173 | 244 | 247) if failure.kind != FailureKind::Quota => {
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
