//! The checks that cost nothing, and the lines that say who will work and how many calls the job
//! can take.

use anyhow::{Context, Result, anyhow, ensure};

use super::access_lines;
use crate::agent::{self, Profile};
use crate::app::session::Session;
use crate::app::shared::{agent_lines, trusted_commands};
use crate::daemon::accounts::Accounts;
use crate::daemon::awake;
use crate::engine::{Agent, Estimate, Mode, Roster, Settings, StageKind, Word};
use crate::store::env::Env;
use crate::store::{Project, config};
use crate::text;
use crate::workspace::git_version;

/// What a job is about to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Workload<'a> {
    /// These stages. If the list is empty, alpha picks them.
    Stages(&'a [StageKind]),
    /// One revision of a change, and its review.
    FollowUp,
    OneReview,
    OneAnswerEach,
}

impl Workload<'_> {
    pub fn makes_copies(self, env: &Env) -> bool {
        agent::machine(env).copies && self != Workload::OneAnswerEach
    }

    fn stages(self) -> Vec<StageKind> {
        match self {
            Workload::Stages([]) => StageKind::ALL.into(),
            Workload::Stages(stages) => stages.into(),
            Workload::FollowUp | Workload::OneReview => vec![StageKind::Execute],
            Workload::OneAnswerEach => vec![StageKind::Ask],
        }
    }

    fn runs_code(self, roster: &Roster) -> bool {
        let has_copies = roster
            .peers
            .iter()
            .any(|peer| peer.options.mode != Mode::OpinionOnly);
        match self {
            Workload::Stages(stages) => has_copies || stages.contains(&StageKind::Execute),
            Workload::FollowUp | Workload::OneReview => true,
            Workload::OneAnswerEach => false,
        }
    }

    fn calls(self, settings: &Settings) -> String {
        let peers = settings.roster.peers.len();
        let stages = match self {
            Workload::OneReview => {
                return format!(
                    "one round of review: {}, not counting retries",
                    text::count(peers, "call")
                );
            }
            Workload::OneAnswerEach => {
                return format!("one answer from each: {}", text::count(peers + 1, "call"));
            }
            Workload::FollowUp => {
                return format!(
                    "a follow-up: usually {}, and as many more for each round of findings",
                    text::count(peers + 1, "call")
                );
            }
            Workload::Stages(stages) => stages,
        };
        let estimate = |stages| Estimate::of(stages, peers, &settings.choices);
        let (flow, usual, most) = if stages.is_empty() {
            let longest = estimate(StageKind::ALL);
            let [trivial, small] = Estimate::of_light_builds(peers);
            let usual = format!(
                "{trivial} (trivial), {small} (small) or {} (large)",
                longest.usual + 1
            );
            ("by size".into(), usual, longest.most + 1)
        } else {
            let Estimate { usual, most, .. } = estimate(stages);
            (text::list(stages, " → "), usual.to_string(), most)
        };
        format!(
            "flow: {flow}; usually {usual} calls, and {} more for each round of findings; at most \
             {most}, not counting retries, tasks, disputes and a slow peer's late rounds",
            estimate(stages).each_further_round
        )
    }
}

/// Checks trust, the flow and every agent, and returns the banner.
pub fn preflight(
    session: &Session,
    project: &Project,
    settings: &Settings,
    work: Workload,
    env: &Env,
) -> Result<Vec<String>> {
    let home = &session.home;
    let roster = &settings.roster;
    let review_only = work == Workload::OneReview;
    let machine = agent::machine(env);
    let isolation = machine.isolation(&settings.project);
    let known_stages = match work {
        Workload::Stages(stages) => Some(stages),
        Workload::FollowUp => Some(&[StageKind::Execute][..]),
        Workload::OneReview | Workload::OneAnswerEach => None,
    };
    if let Some(stages) = known_stages {
        machine
            .check_flow(roster, stages)
            .map_err(anyhow::Error::msg)?;
        isolation.check_flow(stages).map_err(anyhow::Error::msg)?;
    }
    trusted_commands::require(session, project, settings)?;
    let runs_code = work.runs_code(roster);
    ensure!(
        !runs_code || env.which("git", project.root()).is_some(),
        "checkpoints need `git`, which is not on PATH; install it"
    );
    if known_stages.is_some() && work.stages().contains(&StageKind::Execute) && machine.copies {
        git_version::require_recent(env)?;
    }
    let agents = roster.all().filter(|it| !review_only || !it.id.is_alpha());
    let agents: Vec<_> = agents.collect();
    let accounts = Accounts::load(home.accounts());
    let probe = |agent: &Agent| -> Result<String> {
        let agent = &agent.clone().in_project(&settings.project);
        let profile = profile_in(&work.stages(), agent, project, env)?;
        let same_vendor = agent.same_vendor(&roster.alpha) && !review_only;
        let mut parts = vec![describe(agent, &profile, same_vendor)];
        parts.extend(agent_lines::choices(agent));
        parts.extend(agent_lines::quota(&accounts, agent, &profile, env));
        Ok(parts.join("; "))
    };
    let mut banner = std::thread::scope(|scope| {
        let start = |agent| scope.spawn(move || probe(agent));
        let probes: Vec<_> = agents.iter().copied().map(start).collect();
        let failed = |_| anyhow!("checking an agent failed");
        let lines = probes.into_iter().map(|it| it.join().map_err(failed)?);
        lines.collect::<Result<Vec<_>>>()
    })?;
    let stages = work.stages();
    banner.push(access_lines::web(settings, &stages));
    banner.extend(access_lines::rules(
        project,
        &session.subfolder_of(project),
        settings,
        &agents,
        &stages,
        env,
    )?);
    banner.push(work.calls(settings));
    banner.extend(settings.choices.budget.map(|budget| {
        format!("budget: ${budget}, of the costs that CLIs report; codex and gemini report none")
    }));
    if !settings.prompts.is_empty() {
        banner.push(format!(
            "prompts: this project replaces {}",
            text::list(settings.prompts.keys(), ", ")
        ));
    }
    if runs_code && !isolation.confines_commands() {
        banner.push(if isolation.is_waived() {
            "nothing is confined: agents and their code run with your rights".into()
        } else {
            "this system cannot confine commands, so agents get no shell, and their commands are not run".into()
        });
    }
    if settings.choices.autopilot() && config::read(home)?.keep_awake {
        banner.extend(awake::refusal(env));
    }
    Ok(banner)
}

/// Checks that the agent can run in each of these stages, and returns its usual profile.
fn profile_in(
    stages: &[StageKind],
    agent: &Agent,
    project: &Project,
    env: &Env,
) -> Result<Profile> {
    let vendor = agent::vendor(&agent.cli)?;
    agent::program(vendor.facts(), agent, env, project.root())
        .map_err(|failure| anyhow!("{}: {}", agent.id, failure.detail))?;
    let check = || {
        vendor.check_options(agent, project.root(), env)?;
        for stage in stages
            .iter()
            .filter(|it| agent.options.stages.contains_key(it))
        {
            vendor.profile(&agent.in_stage(Some(*stage)), env)?;
        }
        vendor.profile(agent, env)
    };
    check().with_context(|| agent.id.to_string())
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
