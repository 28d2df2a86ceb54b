//! `handshake`: finds the CLIs, asks each the questions that cost nothing, and proposes a roster.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::session::Session;
use super::shared::probe::Probe;
use crate::agent::{self, VENDORS, roster};
use crate::engine::{Agent, Mode};
use crate::store::env::Env;
use crate::store::peers_file::{self, PeersFile};
use crate::store::{Home, Project, files};
use crate::text::{self, pattern};
use crate::workspace::copy::sandbox;

/// Proposes a peer for each installed CLI that peers.yaml does not list. The first CLI is left to
/// be alpha, unless the file names an alpha.
fn propose(file: &PeersFile, installed: &[Agent]) -> Vec<Agent> {
    let fresh = |agent: &&Agent| file.all().all(|listed| listed.cli != agent.cli);
    let mut letters = ('a'..='z').filter(|letter| {
        file.peers
            .iter()
            .all(|peer| !peer.id.as_str().starts_with(&format!("peer-{letter}-")))
    });
    let named = |agent: &Agent| {
        Some(Agent {
            id: format!("peer-{}-{}", letters.next()?, agent.cli)
                .try_into()
                .ok()?,
            ..agent.clone()
        })
    };
    let leaves_alpha = file.alpha.is_none()
        && (installed.len() > 1 || installed.iter().any(|agent| agent.cli == "claude"));
    installed
        .iter()
        .filter(fresh)
        .skip(if leaves_alpha { 1 } else { 0 })
        .filter_map(named)
        .collect()
}

/// What `handshake` found.
pub struct Handshake {
    /// The CLIs that are not installed.
    pub missing: Vec<String>,
    /// Each installed CLI, with what is known about it.
    pub installed: Vec<(String, Vec<String>)>,
    /// One line for each installed CLI that is not proposed, saying why.
    pub left_out: Vec<String>,
    /// The proposed peers, as lines of peers.yaml. Empty if there are none.
    pub proposal: String,
}

/// Probes the CLIs, and passes the result to `show`. With `write`, it then adds the proposed peers
/// to peers.yaml.
pub fn run(session: &Session, write: bool, show: impl FnOnce(&Handshake)) -> Result<()> {
    let env = &session.env;
    let project = session.project()?;
    let file = peers_file::read(&project, &agent::names())?;
    let (installed, missing) = find_clis(&project, env)?;
    let probes = Probe::all(installed, &project, env);
    let left_out = roster::left_out(env);
    let is_usable = |probe: &&Probe| {
        probe.profile.is_ok()
            && left_out.iter().all(|weak| weak.cli != probe.agent.cli)
            && agent::vendor(&probe.agent.cli).is_ok_and(|vendor| vendor.facts().detected)
    };
    let usable = probes.iter().filter(is_usable).map(|it| it.agent.clone());
    let proposed = propose(&file, &usable.collect::<Vec<_>>());
    let describe = |probe: &Probe| (probe.agent.cli.clone(), probe.facts());
    show(&Handshake {
        missing: missing.into_iter().map(|agent| agent.cli).collect(),
        installed: probes.iter().map(describe).collect(),
        left_out: left_out.iter().map(ToString::to_string).collect(),
        proposal: entries(&proposed, "  "),
    });
    let mut peers = file.peers.clone();
    if write {
        add(&project, &file, &proposed)?;
        peers.extend(proposed);
    }
    if project.dir().is_dir() {
        write_profiles(&session.home, &project, &peers, &probes)?;
    }
    Ok(())
}

/// Returns an agent for each vendor's CLI, in two lists: the installed ones and the missing ones.
fn find_clis(project: &Project, env: &Env) -> Result<(Vec<Agent>, Vec<Agent>)> {
    let mut installed = vec![];
    let mut missing = vec![];
    for facts in VENDORS.iter().map(|vendor| vendor.facts()) {
        if facts.is_users_program {
            continue;
        }
        let agent = roster::usual_peer(facts.name, env)?;
        match agent::program(facts, &agent, env, project.root()) {
            Ok(_) => installed.push(agent),
            Err(_) => missing.push(agent),
        }
    }
    Ok((installed, missing))
}

fn write_profiles(home: &Home, project: &Project, peers: &[Agent], probes: &[Probe]) -> Result<()> {
    home.create()?;
    for peer in peers {
        let probe = probes.iter().find(|probe| probe.agent.cli == peer.cli);
        let facts = probe.map_or(vec![peer.label()], Probe::facts);
        let facts = text::list(facts.iter().map(|fact| format!("- {fact}\n")), "");
        let profile = format!("# {}\n\n- mode: {}\n{facts}", peer.id, peer.options.mode);
        let folder = sandbox::offer(home, project, &peer.id, "")?;
        files::write(&folder.join("profile.md"), profile)?;
    }
    Ok(())
}

fn entries(peers: &[Agent], indent: &str) -> String {
    peers.iter().fold(String::new(), |mut text, peer| {
        let _ = write!(
            text,
            "{indent}- id: {}\n{indent}  cli: {}\n",
            peer.id, peer.cli
        );
        if peer.options.mode != Mode::default() {
            let _ = writeln!(text, "{indent}  mode: {}", peer.options.mode);
        }
        text
    })
}

/// Adds lines to peers.yaml and changes none, so that the user's edits and comments stay.
fn add(project: &Project, before: &PeersFile, peers: &[Agent]) -> Result<()> {
    project.init_with_roster()?;
    if peers.is_empty() {
        return Ok(());
    }
    let old = files::read_text(&project.peers(), files::SETTINGS_LIMIT)?.unwrap_or_default();
    let old = format!("{}\n", old.trim_end_matches('\n'));
    let list = pattern!(
        r"(?im)^peers[ \t]*:([ \t]*\[[ \t]*\])?[ \t]*(?:#.*)?\n((?:(?:[ \t]*(?:#.*)?\n)*[ \t-].*\n)*)"
    )
    .captures(&old);
    let new = match list.as_ref().and_then(|found| Some((found, found.get(2)?))) {
        Some((found, items)) => {
            let indent = pattern!(r"(?m)^([ \t]*)-")
                .captures(items.as_str())
                .map_or("  ".into(), |item| item[1].to_owned());
            let mut new = format!(
                "{}{}{}",
                &old[..items.end()],
                entries(peers, &indent),
                &old[items.end()..]
            );
            if let Some(empty) = found.get(1) {
                new.replace_range(empty.range(), "");
            }
            new
        }
        None => format!("{old}peers:\n{}", entries(peers, "  ")),
    };
    let expected = PeersFile {
        peers: [&before.peers, peers].concat(),
        ..before.clone()
    };
    ensure!(
        peers_file::parse(&new, &agent::names()).is_ok_and(|read| read == expected),
        "{} has a layout that cannot be added to safely; add those lines yourself",
        peers_file::NAME
    );
    let crlf = std::fs::read(project.peers())?.contains(&b'\r');
    Ok(files::write(
        &project.inside("peers.yaml")?,
        if crlf { new.replace('\n', "\r\n") } else { new },
    )?)
}
