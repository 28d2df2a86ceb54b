//! `roster`: the ids of the peers, a line each, for the Python paircode's slash commands.

use super::handshake;
use crate::agent::roster;
use crate::daemon::settings::Sources;
use crate::engine::Agent;
use crate::store::env::Env;
use crate::store::{Home, Project};

/// Never fails: each step falls back on a wider one.
pub fn run(alpha: Option<String>, wanted: Option<String>) -> Vec<String> {
    let Some(project) = Project::here()
        .ok()
        .filter(|project| project.dir().is_dir())
    else {
        return vec![];
    };
    let listed = Home::find().and_then(|home| Sources::read(&home, &project)?.peers_file());
    let listed = listed.unwrap_or_default().peers;
    let other = |peer: &&Agent| alpha.as_ref() != Some(&peer.cli);
    let named = |peer: &&Agent| {
        wanted
            .as_ref()
            .is_none_or(|ids| ids.split(',').any(|id| id.trim() == peer.id.as_str()))
    };
    let ids = |peers: Vec<&Agent>| {
        Some(
            peers
                .iter()
                .map(|peer| peer.id.to_string())
                .collect::<Vec<_>>(),
        )
        .filter(|ids| !ids.is_empty())
    };
    ids(listed.iter().filter(named).filter(other).collect())
        .or_else(|| ids(listed.iter().filter(other).collect()))
        .or_else(|| ids(detected().iter().filter(other).collect()))
        .or_else(|| ids(listed.iter().collect()))
        .unwrap_or_default()
}

/// The peers that a handshake in an empty project would propose.
pub fn detected() -> Vec<Agent> {
    handshake::propose(&Default::default(), &roster::installed(&Env::current()))
}
