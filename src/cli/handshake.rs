//! `handshake`: finds the CLIs, asks each what costs nothing, and proposes a roster.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::probe::Probe;
use crate::agent::{self, VENDORS, roster};
use crate::engine::{Agent, Mode};
use crate::store::env::Env;
use crate::store::peers_file::{self, PeersFile};
use crate::store::{Home, Project, files};
use crate::text::{self, pattern};
use crate::workspace::copy::sandbox;

/// Peers for the CLIs that the file does not have. The first CLI is left to be alpha, unless the
/// file names one.
pub fn propose(file: &PeersFile, installed: &[Agent]) -> Vec<Agent> {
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

pub fn run(write: bool) -> Result<()> {
    let (home, project, env) = (Home::find()?, Project::here()?, Env::current());
    let file = peers_file::read(&project, &agent::names())?;
    let mut agents = VENDORS
        .iter()
        .map(|vendor| vendor.facts())
        .filter(|facts| !facts.is_users_program)
        .map(|facts| roster::usual_peer(facts.name, &env))
        .collect::<Result<Vec<_>>>()?;
    agents.retain(|agent| {
        let installed = agent::vendor(&agent.cli).is_ok_and(|vendor| {
            agent::program(vendor.facts(), agent, &env, project.root()).is_ok()
        });
        if !installed {
            say!("{:<9} not installed", agent.cli);
        }
        installed
    });
    let probes = Probe::all(agents, &project, &env);
    for probe in probes.iter() {
        say!("{:<9} {}", probe.agent.cli, probe.facts().join("; "));
    }
    let left_out = roster::left_out(&env);
    for weak in &left_out {
        say!("{weak}");
    }
    let usable = |probe: &&Probe| {
        probe.profile.is_ok()
            && left_out.iter().all(|weak| weak.cli != probe.agent.cli)
            && agent::vendor(&probe.agent.cli).is_ok_and(|vendor| vendor.facts().detected)
    };
    let proposed = propose(
        &file,
        &probes
            .iter()
            .filter(usable)
            .map(|probe| probe.agent.clone())
            .collect::<Vec<_>>(),
    );
    match proposed.is_empty() {
        true => say!("\nThere is no peer to add."),
        false => say!(
            "\n{}\n{}",
            if write {
                "Added to peers.yaml:"
            } else {
                "`paircode handshake --write` adds to peers.yaml:"
            },
            entries(&proposed, "  ").trim_end()
        ),
    }
    if write {
        add(&project, &file, &proposed)?;
    }
    if project.dir().is_dir() {
        home.create()?;
        let added = if write { proposed.as_slice() } else { &[] };
        for peer in file.peers.iter().chain(added) {
            let facts = probes
                .iter()
                .find(|probe| probe.agent.cli == peer.cli)
                .map_or(vec![peer.label()], Probe::facts);
            let folder = sandbox::offer(&home, &project, &peer.id, "")?;
            let profile = format!(
                "# {}\n\n- mode: {}\n{}",
                peer.id,
                peer.options.mode,
                text::list(facts.iter().map(|fact| format!("- {fact}\n")), "")
            );
            files::write(&folder.join("profile.md"), profile)?;
        }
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
pub fn add(project: &Project, before: &PeersFile, peers: &[Agent]) -> Result<()> {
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
