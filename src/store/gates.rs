//! Gate files: where they can be, which names count, and what their text is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::files;
use super::project::{FocusDir, Project};
use crate::engine::GateFile;
use crate::text::{self, pattern};

pub const STEERING_LIMIT: usize = 64_000;

/// The folders in which a gate pauses this focus.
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
    // In other letter case it must look like a note, or a project's own `human-gate.ts` would pause
    // it.
    let note = !lower.contains('.') || lower.ends_with(".md") || lower.ends_with(".txt");
    !leftover && (name.starts_with("HUMAN-GATE") || lower.starts_with("human-gate") && note)
}

/// Every gate that stands, by its path in the project, with the human's text.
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

/// A gate that cannot be read still pauses. A link is not followed: it could point at any file of
/// the user's.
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

/// The human's words in a gate file of this content.
pub fn steering_in(content: &str) -> String {
    pattern!(r"(?s)<!-- paircode:.*?-->")
        .replace_all(&text::clean(content), "")
        .trim()
        .to_owned()
}

/// A gate that stands there already is left as it is.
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

/// The content of a gate that the program writes. Its own words are a comment, and so are not
/// steering.
pub fn content(why: &str, steering: &str) -> String {
    let why = why.replace("-->", "-- >");
    format!(
        "<!-- paircode: paused because {why}.\nRemove this file or run `paircode resume` to go \
         on. Text below goes to the agents. -->\n{steering}\n"
    )
}
