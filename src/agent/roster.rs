//! Decides who works on a focus. It starts from peers.yaml, applies the focus's choices, and fills
//! any gaps with the installed CLIs.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::facts::Facts;
use super::program::program;
use super::vendors::{VENDORS, names, vendor};
use crate::call::confine;
use crate::engine::{Agent, AgentId, AgentOptions, Choices, Mode, Roster};
use crate::store::env::Env;
use crate::store::peers_file::{self, PeersFile};
use crate::text;

/// Returns an agent that has a vendor's defaults and is named after its CLI.
pub fn plain(cli: &str) -> Result<Agent> {
    let id = AgentId::try_from(cli.to_owned()).map_err(anyhow::Error::msg)?;
    Ok(Agent {
        id,
        cli: cli.into(),
        options: AgentOptions::default(),
    })
}

/// Returns a vendor's default peer. It writes and runs tests on a copy wherever that is safe.
pub fn usual_peer(cli: &str, env: &Env) -> Result<Agent> {
    let mut agent = plain(cli)?;
    let facts = vendor(cli)?.facts();
    let can_be_confined =
        facts.own_sandbox || confine::available(env) || confine::is_opted_out(env);
    let can_copy = env.which("git", Path::new("/")).is_some();
    if facts.detected && facts.edits && can_be_confined && can_copy {
        agent.options.mode = Mode::PairCode;
    }
    Ok(agent)
}

/// Returns the CLIs on `PATH` that join a roster without being named.
pub fn installed(env: &Env) -> Vec<Agent> {
    let mut agents = on_path(env);
    let left_out = too_weak(&agents, env);
    agents.retain(|agent| left_out.iter().all(|weak| weak.cli != agent.cli));
    // Ollama on PATH means nothing without a server and a model.
    let can_run = |agent: &Agent| vendor(&agent.cli)?.profile(agent, env);
    agents.retain(|agent| agent.cli != "ollama" || can_run(agent).is_ok());
    agents
}

/// An installed CLI that is left off the roster, since it would make capable agents' work worse.
pub struct LeftOut {
    pub cli: String,
    why: String,
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { cli, why } = self;
        write!(
            f,
            "{cli} joins only if `--peers` or peers.yaml names it, since {why}"
        )
    }
}

pub fn left_out(env: &Env) -> Vec<LeftOut> {
    too_weak(&on_path(env), env)
}

fn on_path(env: &Env) -> Vec<Agent> {
    let facts = VENDORS.iter().map(|vendor| vendor.facts());
    let found = |facts: Facts| {
        let agent = usual_peer(facts.name, env).ok()?;
        program(facts, &agent, env, Path::new("/")).ok()?;
        Some(agent)
    };
    facts.filter(|it| it.detected).filter_map(found).collect()
}

/// Returns the agents that are too weak to join the others. A lone agent is never too weak.
fn too_weak(agents: &[Agent], env: &Env) -> Vec<LeftOut> {
    let weakness = |agent: &Agent| {
        let why = vendor(&agent.cli).ok()?.weakness(agent, env)?;
        let cli = agent.cli.clone();
        Some(LeftOut { cli, why })
    };
    if agents.len() < 2 {
        return vec![];
    }
    agents.iter().filter_map(weakness).collect()
}

pub fn resolve(file: &PeersFile, choices: &Choices, env: &Env) -> Result<Roster> {
    let found = std::cell::LazyCell::new(|| installed(env));
    let mut alpha = match (&choices.alpha, &file.alpha) {
        (Some(named), _) => named_alpha(named, file)?,
        (None, Some(alpha)) => alpha.clone(),
        (None, None) => {
            let outsider = found.iter().find(|agent| {
                file.peers.iter().all(|peer| peer.cli != agent.cli) && agent.cli != "ollama"
            });
            let first = outsider.or(found.first()).or(file.peers.first()).cloned();
            first.context(
                "no agent CLI was found; install claude, codex or gemini, or start Ollama with a \
                 model (examples/first-run.sh does that)",
            )?
        }
    };
    alpha.id = AgentId::alpha();
    let mut peers = if file.peers.is_empty() {
        found.clone()
    } else {
        file.peers.clone()
    };
    let is = |peer: &Agent, id: &String| peer.id.as_str().eq_ignore_ascii_case(id);
    let unknown = |id: &String, peers: &[Agent]| {
        anyhow!(text::unknown(
            "peer",
            id,
            &peers
                .iter()
                .map(|peer| peer.id.as_str())
                .collect::<Vec<_>>()
        ))
    };
    for id in choices.exclude.iter().flatten() {
        peers
            .iter()
            .find(|peer| is(peer, id) || peer.cli == *id)
            .ok_or_else(|| unknown(id, &peers))?;
    }
    if let Some(ids) = &choices.include {
        // A CLI's name stands for the peer that runs it, or for a peer with that CLI's defaults.
        let pick = |id: &String| match peers
            .iter()
            .find(|peer| is(peer, id))
            .or_else(|| peers.iter().find(|peer| peer.cli == *id))
        {
            Some(peer) => Ok(peer.clone()),
            None if vendor(id).is_ok_and(|it| !it.facts().is_users_program) => usual_peer(id, env),
            None => Err(unknown(id, &peers)),
        };
        peers = ids.iter().map(pick).collect::<Result<_>>()?;
    } else if file.peers.is_empty() {
        peers.retain(|peer| peer.cli != alpha.cli);
    } else if choices.alpha.is_some() {
        // A peer that has been made alpha for this focus does not also review.
        peers.retain(|peer| {
            !peer.same_vendor(&alpha)
                || peer.options.model != alpha.options.model
                || peer.cli == "command"
        });
    }
    peers.retain(|peer| {
        !choices
            .exclude
            .iter()
            .flatten()
            .any(|id| is(peer, id) || peer.cli == *id)
    });
    if peers.is_empty() {
        if choices.exclude.is_some() {
            bail!("`exclude` in FOCUS.md leaves no peer; take one off the list");
        }
        // With one vendor, a fresh instance of it reviews.
        let usual = usual_peer(&alpha.cli, env)?;
        let options = AgentOptions {
            mode: usual.options.mode,
            ..alpha.options.clone()
        };
        peers.push(Agent { options, ..usual });
    }
    let mut seen = std::collections::BTreeSet::new();
    peers.retain(|peer| seen.insert(peer.id.clone()));
    peers.sort_by_key(|peer| peer.options.priority);
    let alpha_edits = [&alpha]
        .into_iter()
        .chain(&file.fallback)
        .all(|agent| vendor(&agent.cli).is_ok_and(|it| it.facts().edits));
    Ok(Roster {
        alpha,
        alpha_edits,
        fallback: file.fallback.clone(),
        peers,
    })
}

/// Returns the alpha for `CLI[:MODEL]` or a peer's id. If the alpha in peers.yaml runs the same
/// CLI, its options are kept.
fn named_alpha(named: &str, file: &PeersFile) -> Result<Agent> {
    let parsed = peers_file::cli_and_model(named, &names());
    let (cli, model) = match (
        parsed,
        file.peers.iter().find(|peer| peer.id.as_str() == named),
    ) {
        (Ok(parsed), _) => parsed,
        (Err(_), Some(peer)) => return Ok(peer.clone()),
        (Err(cause), None) => bail!("alpha: {cause}"),
    };
    let mut alpha = match file.alpha.as_ref().filter(|alpha| alpha.cli == cli) {
        Some(alpha) => alpha.clone(),
        None if vendor(&cli)?.facts().is_users_program => bail!(
            "a `{cli}` alpha needs its program; add `alpha: {{cli: {cli}, command: \
             [my-agent]}}` to {}",
            peers_file::NAME
        ),
        None => plain(&cli)?,
    };
    if model.is_some() {
        let stages = alpha.options.stages.values_mut();
        stages.for_each(|stage| stage.model = None);
    }
    alpha.options.model = model.or(alpha.options.model);
    Ok(alpha)
}
