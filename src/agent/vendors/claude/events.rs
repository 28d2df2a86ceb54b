//! Reads the events of a call to Claude Code.

use serde_json::Value;

use super::{quota, settings};
use crate::agent::messages::Messages;
use crate::agent::output::{CallMetadata, Output};
use crate::agent::profile::Payer;
use crate::engine::{Failure, FailureKind};
use crate::text::{self, pattern};

/// The last of each kind of event.
#[derive(Default)]
struct LastEvents {
    result: Value,
    limit: Value,
    error: Value,
}

pub fn read(output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
    let (mut last, mut said, mut denied) = (LastEvents::default(), Messages::default(), vec![]);
    for mut event in output.events() {
        match (event["type"].as_str(), event["subtype"].as_str()) {
            (Some("result"), _) => last.result = event,
            (Some("rate_limit_event"), _) => {
                last.limit = event["rate_limit_info"].take();
                let told = quota::of_event(&last.limit, output.now);
                // A refusal is reported as the call's failure instead, which `resume --now` can
                // overrule.
                if told != Default::default() && !is_refusal(&last.limit) {
                    heard.quota.get_or_insert_default().update(told, output.now);
                }
            }
            (Some("assistant"), _) => {
                let parts = event["message"]["content"].as_array().into_iter().flatten();
                parts.for_each(|part| said.push(part["text"].as_str().unwrap_or_default()));
                last.error = event["error"].take();
            }
            (_, Some("api_retry")) => last.error = event["error"].take(),
            (Some("user"), _) => {
                said.close();
                denied.extend(absent_tool(&event));
            }
            (_, Some("init")) if output.profile.payer == Payer::Login => {
                let key = event["apiKeySource"].as_str().filter(|it| *it != "none");
                let warning = |key| format!("was paid for by a key ({key}), not by your login");
                heard.warnings.extend(key.map(warning));
            }
            _ => {}
        }
    }
    count(&last.result, heard);
    let denials = last.result["permission_denials"].as_array();
    let tool = |denial: &Value| denial["tool_name"].as_str().unwrap_or("?").to_owned();
    denied.extend(denials.into_iter().flatten().map(tool));
    heard.denied(denied);
    match last.result["result"].as_str() {
        // `subtype` says "success" even when the call failed.
        Some(result) if last.result["is_error"] != true => {
            said.close();
            if !said.ends_with(result) {
                said.push_whole(result);
            }
            Ok(said.reply(heard))
        }
        _ => Err(failure(output, &last)),
    }
}

/// Returns the name of a tool that the agent tried to use but was not given. Such a tool is not
/// listed in `permission_denials`.
fn absent_tool(event: &Value) -> Option<String> {
    let said = event["tool_use_result"].as_str()?;
    let (_, rest) = said.split_once("No such tool available: ")?;
    rest.split(['.', ' ']).next().map(String::from)
}

fn is_refusal(limit: &Value) -> bool {
    limit["status"] == "rejected" && limit["isUsingOverage"] != true
}

fn count(result: &Value, heard: &mut CallMetadata) {
    let kinds = [
        "input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ];
    let tokens = kinds.iter().filter_map(|it| result["usage"][it].as_u64());
    heard.tokens = tokens.reduce(u64::saturating_add);
    heard.cost_usd = result["total_cost_usd"].as_f64();
}

/// Returns whether Claude Code failed to reach the server that renews its token. It then goes on
/// with the old token, and reports the refusal of that as a lost login.
fn could_not_reach_renewal(output: &Output, message: &str) -> bool {
    let has_fixed_token = output.env.get("CLAUDE_CODE_OAUTH_TOKEN").is_some();
    // On macOS the token is in the keychain, so only the message can show this.
    let says_so = pattern!("OAuth token has expired|is refreshing it").is_match(message);
    let is_due = says_so || settings::is_due_for_renewal(output.env, output.now);
    output.profile.payer == Payer::Login && !has_fixed_token && is_due
}

fn failure(output: &Output, last: &LastEvents) -> Failure {
    let LastEvents {
        result,
        limit,
        error,
    } = last;
    let errors = result["errors"].as_array().into_iter().flatten();
    let errors = text::list(errors.filter_map(Value::as_str), "; ");
    let messages = [result["result"].as_str(), Some(&errors), error.as_str()];
    let message = messages.into_iter().flatten().find(|it| !it.is_empty());
    let mut failure = message.map_or_else(|| output.silent_failure(), |it| output.failure(it));
    // A short throttle is also "rejected", but names no limit.
    let names_a_limit = limit["rateLimitType"].is_string() || limit["resetsAt"].is_number();
    match error.as_str() {
        _ if result["subtype"] == "error_max_budget_usd" => {
            // Another try would spend as much again.
            failure.kind = FailureKind::Missing;
            failure.detail += "; raise `--max-budget-usd` in its `args`";
        }
        _ if is_refusal(limit) && names_a_limit => {
            let model = limit["rateLimitType"].as_str().and_then(quota::model_of);
            failure.kind = FailureKind::Quota;
            failure.resets_at = quota::reset(limit).or(failure.resets_at);
            failure.one_model = model.is_some();
        }
        Some("authentication_failed") if could_not_reach_renewal(output, &failure.detail) => {
            failure.kind = FailureKind::RateLimit;
            failure.detail = format!(
                "its token could not be renewed just now ({})",
                failure.detail
            );
        }
        Some("authentication_failed") => failure.kind = FailureKind::Login,
        Some("billing_error") => failure.kind = FailureKind::Quota,
        Some("model_not_found") => failure.kind = FailureKind::Missing,
        Some("overloaded" | "server_error" | "rate_limit")
            if failure.kind != FailureKind::Quota =>
        {
            failure.kind = FailureKind::RateLimit
        }
        _ => {}
    }
    failure
}
