//! The checks that cost nothing, and the lines that say who will work and how many calls the job
//! can take.

use anyhow::{Context, Result, anyhow, ensure};

use crate::agent::{self, Profile};
use crate::call::confine;
use crate::cli::trust;
use crate::engine::{Agent, Estimate, Mode, Roster, Settings, StageKind, Word};
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::text;

/// What a job is about to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Work<'a> {
    /// With none, alpha picks them.
    Stages(&'a [StageKind]),
    OneReview,
    OneAnswerEach,
}

impl Work<'_> {
    pub fn runs_code(self, roster: &Roster) -> bool {
        let has_copies = roster
            .peers
            .iter()
            .any(|peer| peer.options.mode != Mode::OpinionOnly);
        match self {
            Work::Stages(stages) => has_copies || stages.contains(&StageKind::Execute),
            Work::OneReview => true,
            Work::OneAnswerEach => false,
        }
    }

    fn calls(self, settings: &Settings) -> String {
        let peers = settings.roster.peers.len();
        let stages = match self {
            Work::OneReview => {
                return format!(
                    "one round of review: {}, not counting retries",
                    text::count(peers, "call")
                );
            }
            Work::OneAnswerEach => {
                return format!("one answer from each: {}", text::count(peers + 1, "call"));
            }
            Work::Stages(stages) => stages,
        };
        let estimate = |stages| Estimate::of(stages, peers, &settings.choices);
        let (flow, usual, most) = if stages.is_empty() {
            let (shortest, longest) = (estimate(&[StageKind::Ask]), estimate(StageKind::ALL));
            let usual = format!("{} to {}", shortest.usual + 1, longest.usual + 1);
            ("alpha picks".into(), usual, longest.most + 1)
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
    home: &Home,
    project: &Project,
    settings: &Settings,
    work: Work,
    env: &Env,
) -> Result<Vec<String>> {
    let roster = &settings.roster;
    let review_only = work == Work::OneReview;
    if let Work::Stages(stages) = work {
        agent::machine(env)
            .check_flow(roster, stages)
            .map_err(anyhow::Error::msg)?;
    }
    trust::require(home, project, settings)?;
    let runs_code = work.runs_code(roster);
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
    if runs_code && !confine::available(env) {
        banner.push(
            "this system cannot confine commands: agents get no shell, and peers' commands are \
             not run, unless `unconfined: true` in peers.yaml says so"
                .into(),
        );
    }
    Ok(banner)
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
