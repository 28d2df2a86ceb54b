//! `opencode run`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::messages::Messages;
use crate::agent::output::{CallMetadata, Output, tool_use};
use crate::agent::own_credentials::OwnCredentials;
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Agent, Failure};
use crate::store::env::Env;

pub struct Opencode;

pub(super) fn state(env: &Env) -> Vec<PathBuf> {
    let dirs = [
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
        ("XDG_CONFIG_HOME", ".config"),
    ];
    dirs.map(|(name, usual)| env.dir(name, usual).join("opencode"))
        .into()
}

impl Vendor for Opencode {
    fn facts(&self) -> Facts {
        Facts {
            name: "opencode",
            install: "npm install -g opencode-ai",
            login: "opencode auth login",
            tested: Some("1.19.5"),
            help: &["run", "--help"],
            flags: &["--format", "--pure", "--title", "--model", "--variant"],
            loads_instructions: true,
            account_vars: &["HOME", "XDG_DATA_HOME"],
            quota_per_model: true,
            // It may well run the same vendor's model as alpha, so the user has to name it.
            detected: false,
            ..Facts::USUAL
        }
    }

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        state(env)
    }

    fn credentials(&self, agent: &Agent, env: &Env) -> OwnCredentials {
        let mut own = OwnCredentials::of_the_provider(agent, env, self.logins(env));
        own.variables.push("OPENCODE_".into());
        own
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        // Giving a title saves the model call that would make one up.
        launch.args(["run", "--format", "json", "--pure", "--title", "paircode"]);
        launch.effort("--variant", request.agent);
        launch.model_and_extras(request.agent);
        let rule = |needs: Access| {
            if request.access >= needs {
                "allow"
            } else {
                "deny"
            }
        };
        let mut rules = json!({
            "*": "deny",
            "read": "allow",
            "grep": "allow",
            "glob": "allow",
            "edit": rule(Access::Edit),
            "bash": rule(Access::Shell),
        });
        if request.web {
            rules["webfetch"] = "allow".into();
            rules["websearch"] = "allow".into();
        }
        if !request.denied.files.is_empty() {
            rules["read"] = json!({"*": "allow"});
        }
        // In opencode's rules `*` also matches `/`, and the last rule that matches decides.
        for pattern in &request.denied.files {
            let pattern = pattern.trim_matches('/').replace("**/", "");
            for form in ["", "*/"].map(|above| format!("{above}{pattern}")) {
                rules["read"][format!("{form}/*")] = "deny".into();
                rules["read"][form] = "deny".into();
            }
        }
        if let Some(scratch) = request.scratch {
            rules["external_directory"] = json!({format!("{}/*", scratch.display()): "allow"});
        }
        launch.env.set("OPENCODE_PERMISSION", rules.to_string());
        launch.env.set("OPENCODE_DISABLE_AUTOUPDATE", "1");
        launch.state = state(&launch.env);
        launch.state.iter().try_for_each(std::fs::create_dir_all)?;
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let (mut said, mut error, mut denied) = (Messages::default(), None, vec![]);
        for event in output.events() {
            let part = &event["part"];
            match event["type"].as_str().unwrap_or_default() {
                "step_start" => said.close(),
                "text" => said.push(part["text"].as_str().unwrap_or_default()),
                "tool_use"
                    if part["state"]["error"].as_str().is_some_and(|error| {
                        error.contains("unavailable tool") || error.contains("permission")
                    }) =>
                {
                    denied.push(part["tool"].as_str().unwrap_or("?").to_owned());
                }
                "step_finish" => {
                    heard.tokens = part["tokens"]["total"]
                        .as_u64()
                        .map(|tokens| tokens.saturating_add(heard.tokens.unwrap_or(0)));
                    // The cost is 0 for a model whose price opencode does not know.
                    let cost = part["cost"].as_f64().filter(|cost| *cost > 0.0);
                    heard.cost_usd = cost
                        .map(|cost| cost + heard.cost_usd.unwrap_or(0.0))
                        .or(heard.cost_usd);
                }
                "error" => {
                    let (data, name) = (
                        &event["error"]["data"],
                        event["error"]["name"].as_str().unwrap_or_default(),
                    );
                    let status = data["statusCode"]
                        .as_u64()
                        .map_or(String::new(), |status| format!(" (status {status})"));
                    error = Some(format!(
                        "{}{status}",
                        data["message"].as_str().unwrap_or(name)
                    ));
                }
                _ => {}
            }
        }
        heard.denied(denied);
        match error {
            Some(message) => Err(output.failure(&message)),
            None if output.succeeded() => Ok(said.reply(heard)),
            None => Err(output.silent_failure()),
        }
    }

    fn activity(&self, event: &Value) -> Option<String> {
        tool_use(&event["part"]["tool"], &event["part"]["state"]["input"])
            .or_else(|| (event["type"] == "text").then(|| "writing".into()))
    }
}
