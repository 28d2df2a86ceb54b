//! The checks that cost nothing, and the lines that say who will work and how many calls the job
//! can take.

use anyhow::{Context, Result, anyhow, ensure};

use crate::agent::{self, Profile};
use crate::call::confine;
use crate::cli::trust;
use crate::engine::{Agent, Mode, Roster, Settings, StageKind, Word};
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::text;

/// Checks trust, the flow and every agent, and returns the banner.
pub fn preflight(
    home: &Home,
    project: &Project,
    settings: &Settings,
    stages: &[StageKind],
    review_only: bool,
    env: &Env,
) -> Result<Vec<String>> {
    let roster = &settings.roster;
    if !review_only {
        agent::machine(env)
            .check_flow(roster, stages)
            .map_err(anyhow::Error::msg)?;
    }
    trust::require(home, project, settings)?;
    let runs_code = runs_code(roster, stages);
    ensure!(
        !runs_code || env.which("git", project.root()).is_some(),
        "checkpoints need `git`, which is not on PATH; install it"
    );
    let probe = |agent: &Agent| -> Result<String> {
        let vendor = agent::vendor(&agent.cli)?;
        agent::program(vendor.facts(), agent, env, project.root())
            .map_err(|failure| anyhow!("{}: {}", agent.id, failure.detail))?;
        let profile = vendor
            .profile(agent, env)
            .with_context(|| agent.id.to_string())?;
        Ok(describe(
            agent,
            &profile,
            agent.same_vendor(&roster.alpha) && !review_only,
        ))
    };
    let agents = roster
        .all()
        .filter(|agent| !review_only || !agent.id.is_alpha());
    let mut banner = std::thread::scope(|scope| {
        let probes: Vec<_> = agents.map(|agent| scope.spawn(|| probe(agent))).collect();
        probes
            .into_iter()
            .map(|probe| {
                probe
                    .join()
                    .map_err(|_| anyhow!("checking an agent failed"))?
            })
            .collect::<Result<Vec<_>>>()
    })?;
    let (peers, choices) = (roster.peers.len(), &settings.choices);
    let most = |stages: &[StageKind]| {
        stages
            .iter()
            .map(|stage| (choices.rounds_in(*stage) as usize + 1) * (peers + 1))
            .sum::<usize>()
    };
    banner.push(match stages {
        _ if review_only => {
            format!(
                "one round of review: {}, not counting retries",
                text::count(peers, "call")
            )
        }
        [] => format!(
            "flow: alpha picks; up to {} calls, not counting retries, tasks and disputes",
            most(StageKind::ALL) + 1
        ),
        _ => format!(
            "flow: {}; up to {} calls, not counting retries, tasks and disputes",
            text::list(stages, " → "),
            most(stages)
        ),
    });
    banner.extend(choices.budget.map(|budget| {
        format!("budget: ${budget}, of the costs that CLIs report; codex and gemini report none")
    }));
    if !settings.prompts.is_empty() {
        banner.push(format!(
            "prompts: this project replaces {}",
            text::list(settings.prompts.keys(), ", ")
        ));
    }
    if runs_code && !confine::available(env) {
        banner.push(
            "this system cannot confine commands: agents get no shell, and peers' commands are \
             not run, unless `unconfined: true` in peers.yaml says so"
                .into(),
        );
    }
    Ok(banner)
}

pub fn runs_code(roster: &Roster, stages: &[StageKind]) -> bool {
    let mut modes = roster.peers.iter().map(|peer| peer.options.mode);
    stages.contains(&StageKind::Execute) || modes.any(|mode| mode != Mode::OpinionOnly)
}

fn describe(agent: &Agent, profile: &Profile, same_vendor: bool) -> String {
    let model = match (&agent.options.model, &profile.model) {
        (None, Some(picked)) => format!(":{picked}"),
        _ => String::new(),
    };
    let what = format!("{}{model}", agent.label());
    let pays = if agent.cli == "command" {
        String::new()
    } else {
        format!("; {}", profile.who_pays())
    };
    match agent.id.is_alpha() {
        true => format!("{}: {what}{pays}", agent.id),
        false => format!(
            "peer {}: {what}, {}{}{pays}",
            agent.id,
            agent.options.mode,
            if same_vendor { ", same-vendor" } else { "" }
        ),
    }
}
