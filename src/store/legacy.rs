//! Reads focuses that have no event log. They come from the Python paircode, or were made by hand
//! with its helper commands.

use std::collections::BTreeMap;
use std::fs;

use super::project::FocusDir;
use super::{files, focus_file};
use crate::engine::{StageKind, Word};
use crate::text::{self, pattern};

/// One stage of a focus that has no event log, as far as its files tell.
pub struct OldStage {
    pub kind: StageKind,
    /// Alpha's final text, or else its last version. Empty if every call failed.
    pub text: String,
    pub sealed: bool,
    pub rounds: u32,
    pub calls: usize,
}

pub fn topic(dir: &FocusDir) -> String {
    let stated = focus_file::read(dir)
        .ok()
        .flatten()
        .and_then(|choices| choices.topic);
    let placeholder = |topic: &String| topic.starts_with(['_', '(']) && topic.ends_with(['_', ')']);
    stated
        .filter(|topic| !placeholder(topic))
        .unwrap_or_else(|| dir.name.slug().replace('-', " "))
}

/// Returns the stages that have a version or a final text.
pub fn stages(dir: &FocusDir) -> Vec<OldStage> {
    let read = |kind: &StageKind| {
        let path = dir.inside(kind.word()).ok()?;
        let written = files::names(&path)
            .iter()
            .filter(|name| version(name).is_some())
            .count();
        let last = latest(dir, kind.word()).remove("alpha");
        let sealed = body(dir, &format!("{kind}/alpha-FINAL.md"));
        (written > 0 || sealed.is_some()).then(|| OldStage {
            kind: *kind,
            sealed: sealed.is_some(),
            rounds: last
                .as_deref()
                .and_then(version)
                .map_or(0, |(_, number)| number),
            text: sealed
                .or_else(|| body(dir, &format!("{kind}/{}", last?)))
                .unwrap_or_default(),
            calls: written + files::names(&path.join("reviews")).len(),
        })
    };
    StageKind::ALL.iter().filter_map(read).collect()
}

/// Returns each agent's highest `-vN.md` file, skipping those of failed calls.
pub fn latest(dir: &FocusDir, stage: &str) -> BTreeMap<String, String> {
    let names = files::names(&dir.path().join(stage));
    let mut versions: Vec<_> = names
        .iter()
        .filter_map(|name| version(name).map(|(agent, number)| (number, agent, name)))
        .collect();
    versions.sort();
    let good = versions
        .into_iter()
        .filter(|(_, _, name)| body(dir, &format!("{stage}/{name}")).is_some());
    good.map(|(_, agent, name)| (agent.to_owned(), name.clone()))
        .collect()
}

fn version(name: &str) -> Option<(&str, u32)> {
    let (agent, number) = name.strip_suffix(".md")?.rsplit_once("-v")?;
    Some((agent, number.parse().ok()?))
}

/// Returns an agent's file without its opening comments, or `None` if they say that the call
/// failed.
fn body(dir: &FocusDir, relative: &str) -> Option<String> {
    let text = text::decode(&fs::read(dir.inside(relative).ok()?).ok()?);
    let header = pattern!(r"^(?s:\s*<!--.*?-->)*")
        .find(&text)
        .map_or("", |found| found.as_str());
    (!header.to_lowercase().contains("ok: false")).then(|| text::clean(text[header.len()..].trim()))
}
