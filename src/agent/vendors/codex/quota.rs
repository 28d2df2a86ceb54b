//! Reads a login's limits from Codex's app server. A call itself does not report them.

use serde_json::{Value, json};

use crate::call;
use crate::engine::{Quota, QuotaWindow, Time};

pub const ARGS: &[&str] = &["app-server", "-c", "features.plugins=false"];

/// Asks for the quota. `codex` must have [`ARGS`].
pub fn ask(codex: &mut std::process::Command) -> Option<Quota> {
    let client = json!({"name": "paircode", "version": env!("CARGO_PKG_VERSION")});
    let lines = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "account/rateLimits/read"}),
    ];
    let answer = call::request(codex, &lines, |it| it["id"] == 2, 10)?;
    let limits = answer["result"].get("rateLimits")?;
    let windows = ["primary", "secondary"].map(|key| window(&limits[key]));
    Some(Quota {
        windows: windows.into_iter().flatten().collect(),
        extra_usage_until: None,
    })
}

fn window(limit: &Value) -> Option<QuotaWindow> {
    let name = match limit["windowDurationMins"].as_u64()?.div_ceil(60) {
        168 => "weekly".into(),
        hours @ ..48 => format!("{hours}-hour"),
        hours => format!("{}-day", hours / 24),
    };
    Some(QuotaWindow {
        name,
        used_percent: limit["usedPercent"].as_f64()?,
        resets_at: Time::from_timestamp(limit["resetsAt"].as_i64()?, 0)?,
        model: None,
    })
}
