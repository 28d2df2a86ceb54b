//! The lines that `drive` and `doctor` show about an agent's models and quota.

use chrono::Utc;

use crate::agent::Profile;
use crate::daemon::accounts::Accounts;
use crate::engine::{Agent, StageOptions};
use crate::report::{clock, quota};
use crate::store::env::Env;
use crate::text;

/// Describes the agent's effort, its models for single stages, its MCP servers and its skills.
pub fn choices(agent: &Agent) -> Vec<String> {
    let options = &agent.options;
    let effort = |effort| format!("{effort} effort");
    let in_stage = |(stage, there): (_, &StageOptions)| {
        let parts = there
            .model
            .clone()
            .into_iter()
            .chain(there.effort.map(effort));
        format!("in {stage} {}", text::list(parts, " at "))
    };
    let mut lines: Vec<_> = options.effort.map(effort).into_iter().collect();
    lines.extend(options.stages.iter().map(in_stage));
    for (what, names) in [("MCP servers", &options.mcp), ("skills", &options.skills)] {
        if !names.is_empty() {
            lines.push(format!("{what}: {}", names.join(", ")));
        }
    }
    if options.extra_usage {
        lines.push("it may go on as paid extra usage".into());
    }
    lines
}

/// Describes how much quota the agent has left, and what follows from that. `agent` must carry the
/// reserve that is in force.
pub fn quota(accounts: &Accounts, agent: &Agent, profile: &Profile, env: &Env) -> Vec<String> {
    let known = accounts.quota_of(agent, profile, env);
    let (known, agent, now) = (known.as_ref(), &profile.with_its_model(agent), Utc::now());
    let left = known.and_then(|known| quota::left(known, now));
    let out = known.and_then(|known| known.keeps_out(agent, now));
    let reserve = agent.options.reserve.filter(|reserve| *reserve > 0);
    let consequence = match (out.and_then(|out| out.until), reserve) {
        (Some(until), _) => Some(format!("it sits out until {}", clock(until, now))),
        (None, Some(reserve)) if left.is_some() => Some(format!("{reserve}% is kept for you")),
        (None, Some(_)) => Some("it has not reported its quota, which `reserve` needs".into()),
        (None, None) => None,
    };
    left.into_iter().chain(consequence).collect()
}
