//! Reads a Claude Code login's limits, by asking for them or from the events of a call.

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::call;
use crate::engine::{Quota, QuotaWindow, Time};

pub const ARGS: &[&str] = &[
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--no-session-persistence",
    "--restricted",
    "--strict-mcp-config",
];

/// Asks for the quota. `claude` must have [`ARGS`]. It is sent no message, so it calls no model.
pub fn ask(claude: &mut std::process::Command) -> Option<Quota> {
    let request =
        json!({"type": "control_request", "request_id": "1", "request": {"subtype": "get_usage"}});
    let answer = call::request(
        claude,
        &[request],
        |it| it["type"] == "control_response",
        10,
    )?;
    let limits = answer["response"]["response"]["rate_limits"].as_object()?;
    let read = |(key, limit): (&String, &Value)| {
        let resets_at = limit["resets_at"].as_str()?.parse().ok()?;
        window(key, limit["utilization"].as_f64()?, resets_at)
    };
    Some(Quota {
        windows: limits.iter().filter_map(read).collect(),
        extra_usage_until: None,
    })
}

/// Reads the quota from an event's `rate_limit_info`, where utilization runs from 0 to 1.
pub fn of_event(info: &Value, now: Time) -> Quota {
    let read = |(key, limit): (&String, &Value)| {
        window(key, limit["utilization"].as_f64()? * 100.0, reset(limit)?)
    };
    let windows = info["unifiedWindows"].as_object().into_iter().flatten();
    let is_billed = info["isUsingOverage"] == true;
    // With no reset time given, try another call once the shortest limit must have reset.
    let stated = reset(info).filter(|reset| *reset > now);
    let until = stated.unwrap_or(now + TimeDelta::hours(5));
    Quota {
        windows: windows.filter_map(read).collect(),
        extra_usage_until: is_billed.then_some(until),
    }
}

pub fn reset(limit: &Value) -> Option<Time> {
    Time::from_timestamp(limit["resetsAt"].as_i64()?, 0)
}

/// Returns the model that a limit such as `seven_day_opus` is about.
pub fn model_of(limit: &str) -> Option<&str> {
    let model = limit.strip_prefix("seven_day_")?;
    (!model.contains('_')).then_some(model)
}

fn window(key: &str, used_percent: f64, resets_at: Time) -> Option<QuotaWindow> {
    let name = match (key, model_of(key)) {
        ("five_hour", _) => "5-hour".into(),
        ("seven_day", _) => "weekly".into(),
        (_, model) => format!("weekly {}", model?),
    };
    Some(QuotaWindow {
        name,
        used_percent,
        resets_at,
        model: model_of(key).map(String::from),
    })
}
