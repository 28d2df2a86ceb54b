//! Gate files, which pause a job: where they can be, which names count, and what text they hold.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::files;
use super::project::{FocusDir, Project};
use crate::engine::GateFile;
use crate::text::{self, pattern};

pub const STEERING_LIMIT: usize = 64_000;

/// Returns the folders in which a gate pauses this focus.
pub fn places<'a>(dir: &FocusDir, stages: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let own = [dir.project.root().to_owned(), dir.project.dir(), dir.path()];
    own.into_iter()
        .chain(stages.map(|stage| dir.path().join(stage)))
        .collect()
}

pub fn is_gate(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let leftover = ["~", ".swp", ".swx", ".tmp"]
        .iter()
        .any(|end| lower.ends_with(end));
    // In another letter case the name must look like a note. Otherwise a project's own
    // `human-gate.ts` would pause the job.
    let note = !lower.contains('.') || lower.ends_with(".md") || lower.ends_with(".txt");
    !leftover && (name.starts_with("HUMAN-GATE") || lower.starts_with("human-gate") && note)
}

/// Returns every existing gate, by its path in the project, with the user's text.
pub fn standing(dir: &FocusDir) -> BTreeMap<String, String> {
    let folders = files::names(&dir.path());
    let stages = folders
        .iter()
        .map(String::as_str)
        .filter(|name| !name.contains('.'));
    let mut gates = BTreeMap::new();
    for place in places(dir, stages) {
        for name in files::names(&place)
            .into_iter()
            .filter(|name| is_gate(name))
        {
            let path = place.join(&name);
            if path.is_dir() && !name.starts_with("HUMAN-GATE") {
                continue;
            }
            let shown = path
                .strip_prefix(dir.project.root())
                .unwrap_or(&path)
                .to_string_lossy()
                .into_owned();
            gates.insert(shown, steering(&path).unwrap_or_default());
        }
    }
    gates
}

/// Reads the user's text from a gate. An unreadable gate still pauses the job. A link is not
/// followed, since it could point at any of the user's files.
fn steering(path: &Path) -> io::Result<String> {
    let mut bytes = vec![];
    if path.symlink_metadata()?.is_file() {
        File::open(path)?
            .take(STEERING_LIMIT as u64)
            .read_to_end(&mut bytes)?;
    }
    let cut = bytes.len() == STEERING_LIMIT;
    if cut
        && let Err(error) = str::from_utf8(&bytes)
        && error.error_len().is_none()
    {
        bytes.truncate(error.valid_up_to());
    }
    let text = steering_in(&text::decode(&bytes));
    Ok(if cut {
        format!(
            "{text}\n[cut at the limit of {}]",
            text::size(STEERING_LIMIT)
        )
    } else {
        text
    })
}

/// Returns the user's words in a gate file's content, without paircode's own comment.
pub fn steering_in(content: &str) -> String {
    pattern!(r"(?s)<!-- paircode:.*?-->")
        .replace_all(&text::clean(content), "")
        .trim()
        .to_owned()
}

/// Writes a gate file, unless it already exists.
pub fn write(project: &Project, gate: &GateFile) -> io::Result<()> {
    let path = files::inside(project.root(), &gate.path)?;
    if path.exists() {
        return Ok(());
    }
    if !project.root().is_dir() {
        return Err(io::ErrorKind::NotFound.into());
    }
    files::write(&path, content(&gate.why, &gate.text))
}

/// Returns the content of a gate that paircode writes. Its own words are in a comment, so that they
/// do not count as steering.
pub fn content(why: &str, steering: &str) -> String {
    let why = why.replace("-->", "-- >");
    format!(
        "<!-- paircode: paused because {why}.\nRemove this file or run `paircode resume` to go \
         on. Text below goes to the agents. -->\n{steering}\n"
    )
}
