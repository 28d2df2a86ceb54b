//! Antigravity's `agy`. Written from public descriptions of its headless mode, and never run
//! against the real program.

use anyhow::Result;
use serde_json::Value;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::output::{CallMetadata, Output};
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Failure};

pub struct Agy;

impl Vendor for Agy {
    fn facts(&self) -> Facts {
        Facts {
            name: "agy",
            install: "brew install antigravity-cli`, or see `antigravity.google",
            login: "agy",
            flags: &["--output-format", "--print-timeout", "--mode", "--add-dir"],
            browses: false,
            takes_effort: false,
            loads_instructions: true,
            keys: &["GEMINI_", "GOOGLE_API_"],
            account_vars: &["HOME"],
            quota_per_model: true,
            detected: false,
            ..Facts::USUAL
        }
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        // With no `-p` it reads the prompt from stdin; `-p` would need it as an argument. The long
        // timeout lets paircode's decide, since some versions stop after five minutes.
        launch.args(["--output-format", "stream-json", "--print-timeout", "24h"]);
        launch.args(match request.access {
            Access::Read => &["--mode", "plan"][..],
            Access::Edit => &["--mode", "accept-edits"],
            Access::Shell => &["--dangerously-skip-permissions"],
        });
        launch.open_scratch("--add-dir", request);
        launch.model_and_extras(request.agent);
        launch.state = vec![launch.env.home(".gemini")];
        launch.use_the_keyring();
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let last = output
            .events()
            .filter(|event| event["event"] == "result")
            .last()
            .unwrap_or_default();
        let result = &last["result"];
        heard.tokens = result["usage"]["total_tokens"].as_u64();
        let error = result["error"]
            .as_str()
            .or(result["error"]["message"].as_str())
            .filter(|error| !error.is_empty());
        match (error, result["response"].as_str()) {
            (Some(message), _) => Err(output.failure(message)),
            (None, Some(reply))
                if result["status"]
                    .as_str()
                    .is_none_or(|status| status.eq_ignore_ascii_case("success")) =>
            {
                Ok(reply.into())
            }
            _ => Err(output.silent_failure()),
        }
    }

    fn activity(&self, event: &Value) -> Option<String> {
        event["step_update"]["step_type"].as_str().map(String::from)
    }
}
