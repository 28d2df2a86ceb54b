//! The commands that came from the Python paircode. Old slash commands parse their output, so it must not change.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::client::{self, wait_until};
use super::handshake;
use crate::agent::{self, roster};
use crate::daemon::protocol::Command;
use crate::engine::{Agent, Choices, StageKind, Word};
use crate::store::env::Env;
use crate::store::{FocusDir, Project, focus_file, legacy, log, peers_file};

pub fn init() -> Result<()> {
    let project = Project::here()?;
    let made = project.init()?;
    say!(
        "{} {}",
        project.dir().display(),
        if made.is_empty() { "is already set up".into() } else { format!("now has {}", made.join(", ")) }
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
    proposed.iter().for_each(|peer| say!("Added the peer {}", peer.id));
    Ok(())
}

pub fn focus(words: &[String], prompt: Option<String>) -> Result<()> {
    let project = Project::here()?;
    let open = |name: String| {
        let dir = project.new_focus(&name)?;
        let topic = Env::current().secrets().redact(&prompt.clone().unwrap_or(name));
        dir.write(
            "FOCUS.md",
            focus_file::render(&dir.name, &Choices { topic: Some(topic), ..Choices::default() }),
        )?;
        StageKind::ALL
            .iter()
            .try_for_each(|stage| std::fs::create_dir_all(dir.path().join(stage.word()).join("reviews")))?;
        anyhow::Ok(dir)
    };
    match words {
        [] => {
            let focuses = project.focuses();
            let last = focuses.last().cloned();
            focuses.iter().for_each(|dir| {
                say!("{}{}", dir.name, if Some(dir) == last.as_ref() { "  (active)" } else { "" })
            });
            focuses.is_empty().then(|| say!("There is no focus here yet."));
        }
        [only] if only == "active" => say!("{}", project.pick(None)?.path().display()),
        [first, name @ ..] if first == "new" && !name.is_empty() => {
            say!("{}", open(name.join(" "))?.path().display())
        }
        name => say!("opened {}; `paircode stage research` runs its first stage", open(name.join(" "))?.name),
    }
    Ok(())
}

pub fn seal(dir: &FocusDir, stage: StageKind) -> Result<Vec<String>> {
    let focus = log::load(dir)?;
    let known = focus.as_ref().and_then(|focus| focus.stages.iter().rfind(|known| known.kind == stage));
    let folder = known.map_or(stage.word(), |known| &known.dir);
    let under_way = known.is_some_and(|known| known.outcome.is_none());
    if under_way {
        let count = focus.as_ref().map_or(0, |focus| focus.stages.len());
        client::tell(dir, Command::Seal)?;
        let sealed =
            || Ok(super::load(dir)?.stages.get(count - 1).is_some_and(|stage| stage.outcome.is_some()));
        ensure!(
            wait_until(Duration::from_secs(30), sealed)?,
            "{stage} is not sealed yet; see `paircode status`"
        );
    }
    let latest = legacy::latest(dir, folder);
    if latest.is_empty() && !under_way {
        bail!("{} has no version to seal; run `paircode stage {stage}` first", dir.shown(folder));
    }
    let seal = |(agent, version): (String, String)| {
        let name = format!("{agent}-FINAL.md");
        // What a job wrote as final has its verdict, and is not replaced.
        if known.is_none() || !dir.path().join(folder).join(&name).exists() {
            dir.write(
                &format!("{folder}/{name}"),
                std::fs::read(dir.inside(&format!("{folder}/{version}"))?)?,
            )?;
        }
        Ok(format!("{agent} → {name}"))
    };
    latest.into_iter().map(seal).collect()
}

/// Never fails: each step falls back on a wider one.
pub fn roster(alpha: Option<String>, wanted: Option<String>) -> Vec<String> {
    let Some(project) = Project::here().ok().filter(|project| project.dir().is_dir()) else { return vec![] };
    let listed = peers_file::read(&project, &agent::names()).unwrap_or_default().peers;
    let other = |peer: &&Agent| alpha.as_ref() != Some(&peer.cli);
    let named = |peer: &&Agent| {
        wanted.as_ref().is_none_or(|ids| ids.split(',').any(|id| id.trim() == peer.id.as_str()))
    };
    let ids = |peers: Vec<&Agent>| {
        Some(peers.iter().map(|peer| peer.id.to_string()).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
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
