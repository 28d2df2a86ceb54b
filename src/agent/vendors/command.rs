//! Any program of the user's: the prompt on stdin, the reply on stdout, exit 0.

use anyhow::Result;
use chrono::TimeDelta;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::output::{CallMetadata, Output};
use crate::agent::vendor::Vendor;
use crate::call::ExitReason;
use crate::engine::{Failure, FailureKind};
use crate::text::pattern;

/// The exit code that means out of quota: `EX_TEMPFAIL` of sysexits.h.
const OUT_OF_QUOTA: i32 = 75;

/// The vendor for `cli: command`.
pub struct CommandVendor;

impl Vendor for CommandVendor {
    fn facts(&self) -> Facts {
        Facts {
            name: "command",
            is_users_program: true,
            streams: false,
            detected: false,
            calls_at_once: usize::MAX,
            ..Facts::USUAL
        }
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        launch.args(&request.agent.options.args);
        if let Some(model) = &request.agent.options.model {
            launch.env.set("PAIRCODE_MODEL", model);
        }
        if let Some(effort) = request.agent.options.effort {
            launch.env.set("PAIRCODE_EFFORT", effort.to_string());
        }
        let web = if request.web { "on" } else { "off" };
        launch.env.set("PAIRCODE_WEB", web);
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let stated = |found: Option<regex::Captures>| found?[1].parse::<f64>().ok();
        heard.cost_usd = stated(
            pattern!(r"(?im)^cost-usd:\s*(\d{1,9}(?:\.\d+)?)\s*$").captures(&output.exit.stderr),
        );
        match output.exit.ending {
            ExitReason::Code(0) => Ok(output.text()),
            ExitReason::Code(OUT_OF_QUOTA) => {
                let wait = stated(
                    pattern!(r"(?im)^\s*retry-after:\s*(\d{1,8}(?:\.\d+)?)\b")
                        .captures(&output.exit.stderr),
                );
                let resets_at = wait
                    .map(|seconds| output.now + TimeDelta::milliseconds((seconds * 1000.0) as i64));
                Err(Failure {
                    resets_at,
                    ..Failure::new(FailureKind::Quota, output.last_words())
                })
            }
            _ => Err(Failure::new(FailureKind::Crash, output.last_words())),
        }
    }
}
