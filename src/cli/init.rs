//! `init`, and `ensure-scaffold`, which the Python paircode's slash commands call.

use anyhow::Result;

use super::handshake;
use crate::agent::{self, roster};
use crate::store::env::Env;
use crate::store::{Project, peers_file};

pub fn run() -> Result<()> {
    let project = Project::here()?;
    let made = project.init()?;
    say!(
        "{} {}",
        project.dir().display(),
        if made.is_empty() {
            "is already set up".into()
        } else {
            format!("now has {}", made.join(", "))
        }
    );
    Ok(())
}

pub fn ensure_scaffold() -> Result<()> {
    let project = Project::here()?;
    if project.init()?.contains(&"JOURNEY.md") {
        say!("Initialized {}", project.dir().display());
    }
    let file = peers_file::read(&project, &agent::names())?;
    let proposed = if file.peers.is_empty() {
        handshake::propose(&file, &roster::installed(&Env::current()))
    } else {
        vec![]
    };
    handshake::add(&project, &file, &proposed)?;
    for peer in &proposed {
        say!("Added the peer {}", peer.id);
    }
    Ok(())
}
