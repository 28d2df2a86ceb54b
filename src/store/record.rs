//! A focus's folder held in memory, for sending it between machines.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::env::Env;
use super::log::{self, LogRecord, Replay};
use super::project::FocusDir;
use super::{concealed, files, gates};
use crate::engine::{Focus, Lineage};
use crate::text::{self, pattern};

const LOG: &str = "events.jsonl";
const FOCUS_FILE: &str = "FOCUS.md";

/// A log that has been read.
pub struct History {
    pub focus: Focus,
    pub lineage: Lineage,
    /// The log's bytes, up to the end of its last whole decision.
    lines: Vec<u8>,
    /// The lines that the log's events add to JOURNEY.md.
    pub told: Vec<String>,
}

impl History {
    pub fn read(path: &Path) -> Result<Self> {
        let (mut replay, mut lineage) = (Replay::default(), Lineage::default());
        let mut told = vec![];
        replay.read(path, |_, record| {
            lineage.add(record.at, &record.event);
            told.extend_from_slice(&record.told);
        })?;
        let focus = replay.focus.context("the job's log is empty")?;
        let mut lines = fs::read(path)?;
        lines.truncate(replay.offset as usize);
        Ok(Self {
            focus,
            lineage,
            lines,
            told,
        })
    }
}

/// A focus's folder in memory: each file's content, by its path in the folder.
pub struct RecordFolder(pub BTreeMap<String, Vec<u8>>);

impl RecordFolder {
    /// Reads a focus's folder for sending, with the secrets of `env` blanked out.
    pub fn to_send(dir: &FocusDir, history: &History, env: &Env) -> Result<Self> {
        let (root, mut all) = (dir.path(), BTreeMap::new());
        for path in files::below(&root, Path::new("")) {
            let full = root.join(&path);
            let is_a_plain_file = full.symlink_metadata().is_ok_and(|meta| meta.is_file());
            let name = path.to_str().filter(|name| travels(name) && *name != LOG);
            if let Some(name) = name.filter(|_| is_a_plain_file) {
                let bytes = fs::read(&full);
                let bytes = bytes.with_context(|| format!("cannot read {}", full.display()))?;
                all.insert(name.to_owned(), without_secrets(name, bytes, env));
            }
        }
        let secrets = env.secrets();
        let lines = edit_lines(&history.lines, |line| Ok(secrets.redact_all(line)?))?;
        all.insert(LOG.into(), lines);
        Ok(Self(all))
    }

    /// Accepts files that someone else sent. Drops those that are never sent, and refuses a path
    /// that leads out of the folder.
    pub fn received(mut all: BTreeMap<String, Vec<u8>>) -> Result<Self> {
        all.retain(|name, _| travels(name));
        for name in all.keys() {
            let leads_down = name.split('/').all(|part| !["", ".", ".."].contains(&part));
            ensure!(
                leads_down,
                "its record has a file with the unsafe path {:?}; do not use this job",
                text::line(name, 100)
            );
        }
        Ok(Self(all))
    }

    pub fn history(&self) -> Result<History> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, self.0.get(LOG).context("it has no log")?)?;
        History::read(file.path())
    }

    /// Sets the log to `history` followed by `more`. The JOURNEY.md lines of `history` get the
    /// number that the focus has in `dir`.
    pub fn set_log(&mut self, history: &History, more: &[LogRecord], dir: &FocusDir) -> Result<()> {
        let mut lines = edit_lines(&history.lines, |line| Ok(renumbered(line, dir)))?;
        lines.extend(log::encode(more)?);
        self.0.insert(LOG.into(), lines);
        Ok(())
    }

    /// Adds or replaces a file, such as one that is generated from the log.
    pub fn set(&mut self, name: String, content: String) {
        self.0.insert(name, content.into());
    }

    /// Writes a new folder, whole or not at all. The caller must hold the lock on focus numbers.
    pub fn create(&self, dir: &FocusDir) -> Result<()> {
        let unfinished = dir.project.inside("taking")?;
        files::empty(&unfinished)?;
        for (name, content) in &self.0 {
            files::write_synced(&files::inside(&unfinished, name)?, content)?;
        }
        Ok(fs::rename(unfinished, dir.inside("")?)?)
    }

    /// Updates an existing folder, and saves each replaced file in `aside`. The log is written
    /// last, so that an interrupted update is repeated.
    pub fn update(&self, dir: &FocusDir, aside: &Path) -> Result<()> {
        let others = self.0.iter().filter(|(name, _)| *name != LOG);
        for (name, content) in others.chain(self.0.get_key_value(LOG)) {
            let path = dir.inside(name)?;
            match fs::read(&path) {
                Ok(before) if before == *content => continue,
                Ok(before) => files::write(&files::inside(aside, name)?, before)?,
                Err(_) => {}
            }
            files::write_synced(&path, content)?;
        }
        Ok(())
    }
}

/// Returns whether a file is sent with the job. Gates are not, since a gate pauses one machine.
/// Hidden files and the HTML report are not: they can be made again, and may hold a secret in an
/// encoded form.
fn travels(path: &str) -> bool {
    let is_left = |part: &str| part.starts_with('.') && part != ".." || gates::is_gate(part);
    let is_attached = path.starts_with("context/");
    is_attached || path != "REPORT.html" && !path.split('/').any(is_left)
}

fn without_secrets(name: &str, bytes: Vec<u8>, env: &Env) -> Vec<u8> {
    let before = String::from_utf8_lossy(&bytes);
    let mut after = before.to_string();
    if name == FOCUS_FILE {
        let conceal = |found: &regex::Captures| concealed::conceal(&found[0], env);
        after = pattern!(r"(?m)^verify:.*(\n[ \t]+.*)*")
            .replace_all(&before, conceal)
            .into_owned();
    }
    after = env.secrets().redact(&after);
    if after == before { bytes } else { after.into() }
}

/// Applies `edit` to each line of a log. A line that it does not change keeps its exact bytes.
fn edit_lines(lines: &[u8], edit: impl Fn(Value) -> Result<Value>) -> Result<Vec<u8>> {
    let mut edited = vec![];
    for line in lines.split(|byte| *byte == b'\n') {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let before: Value = serde_json::from_slice(line)?;
        let after = edit(before.clone())?;
        if after == before {
            edited.extend(line);
        } else {
            serde_json::to_writer(&mut edited, &after)?;
        }
        edited.push(b'\n');
    }
    Ok(edited)
}

fn renumbered(mut line: Value, dir: &FocusDir) -> Value {
    let told = line.get_mut("told").and_then(Value::as_array_mut);
    for said in told.into_iter().flatten() {
        let before = said.as_str().unwrap_or_default();
        let number = pattern!(r"^(- \S+ #|## focus-)\d+");
        let after = number.replace(before, format!("${{1}}{}", dir.number()));
        *said = after.into_owned().into();
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn received(names: &[&str]) -> Result<Vec<String>> {
        let all = names.iter().map(|name| (name.to_string(), vec![]));
        Ok(RecordFolder::received(all.collect())?
            .0
            .into_keys()
            .collect())
    }

    #[test]
    fn a_record_brings_no_gate_and_no_file_outside_its_folder() {
        let names = ["plan/HUMAN-GATE.md", ".status.json", "plan/a-v1.md"];
        assert_eq!(received(&names).unwrap(), ["plan/a-v1.md"]);
        for name in ["../peers.yaml", "context/../../peers.yaml", "/etc/passwd"] {
            assert!(received(&[name]).is_err(), "{name}");
        }
    }
}
