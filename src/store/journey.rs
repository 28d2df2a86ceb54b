//! Writes JOURNEY.md. The file is only appended to, and gets each line exactly once.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::files;
use super::project::Project;
use crate::locked;

pub const NAME: &str = "JOURNEY.md";

/// Lets one job at a time use the shared file. The file must not change between a job's read and
/// its write, and a failed append truncates it again.
static TURN: Mutex<()> = Mutex::new(());

pub fn append<'a>(
    project: &Project,
    lines: impl IntoIterator<Item = &'a String>,
) -> io::Result<()> {
    let _turn = locked(&TURN);
    write_lines(project, lines.into_iter().map(String::as_str))
}

/// Appends the lines of `told` that the file does not have yet.
pub fn catch_up(project: &Project, told: &[String]) -> io::Result<()> {
    let _turn = locked(&TURN);
    write_missing(project, told.iter().map(String::as_str).collect())
}

fn read(project: &Project) -> String {
    let written = fs::read(project.journey()).unwrap_or_default();
    String::from_utf8_lossy(&written).into_owned()
}

fn write_missing(project: &Project, wanted: Vec<&str>) -> io::Result<()> {
    let mut counts: HashMap<&str, i64> = wanted.iter().map(|line| (*line, 0)).collect();
    for line in read(project).lines() {
        if let Some(count) = counts.get_mut(line) {
            *count += 1;
        }
    }
    let missing = wanted.into_iter().filter(|line| {
        let count = counts.entry(line).or_default();
        *count -= 1;
        *count < 0
    });
    write_lines(project, missing)
}

fn write_lines<'a>(project: &Project, lines: impl Iterator<Item = &'a str>) -> io::Result<()> {
    // A heading gets an empty line before and after it.
    let spaced = |line: &str| {
        if line.starts_with('#') {
            format!("\n{line}\n\n")
        } else {
            format!("{line}\n")
        }
    };
    let mut text: String = lines.map(spaced).collect();
    if text.is_empty() {
        return Ok(());
    }
    let mut file = files::open_to_append(&project.inside(NAME)?)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    if last != [b'\n'] {
        text.insert(0, '\n');
    }
    files::append(&mut file, text.as_bytes())
}
