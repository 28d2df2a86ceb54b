//! JOURNEY.md: only ever appended to, with each line exactly once.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::files;
use super::project::Project;

/// Jobs share the file, and a failed append takes its bytes back.
static APPENDING: Mutex<()> = Mutex::new(());

pub fn append<'a>(
    project: &Project,
    lines: impl IntoIterator<Item = &'a String>,
) -> io::Result<()> {
    // A heading stands between empty lines.
    let spaced = |line: &String| {
        if line.starts_with('#') {
            format!("\n{line}\n\n")
        } else {
            format!("{line}\n")
        }
    };
    let mut text: String = lines.into_iter().map(spaced).collect();
    if text.is_empty() {
        return Ok(());
    }
    let _turn = APPENDING.lock();
    let mut file = files::open_to_append(&project.inside("JOURNEY.md")?)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    if last != [b'\n'] {
        text.insert(0, '\n');
    }
    files::append(&mut file, text.as_bytes())
}

/// Appends those of `told` that the file does not have.
pub fn catch_up(project: &Project, told: &[String]) -> io::Result<()> {
    let written = fs::read(project.journey()).unwrap_or_default();
    let written = String::from_utf8_lossy(&written);
    let mut counts: HashMap<&str, i64> = told.iter().map(|line| (line.as_str(), 0)).collect();
    for line in written.lines() {
        counts.entry(line).and_modify(|count| *count += 1);
    }
    let missing = told.iter().filter(|line| {
        let count = counts.entry(line).or_default();
        *count -= 1;
        *count < 0
    });
    append(project, missing)
}
