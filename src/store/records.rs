//! `.paircode/.gitignore`, which decides whether git sees a job's records.

use std::{fs, io};

use super::files;
use super::project::{HIDE_RECORDS, IGNORE_FILE, Project};

pub const FILE: &str = IGNORE_FILE;

/// The content that lets git see the records. Format 1 wrote this in every project.
const SHOWN: &str = "sandbox/\n.status.json\n";

/// Whether git sees the records of jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum Records {
    Hidden,
    Shown,
}

impl Records {
    fn text(self) -> &'static str {
        match self {
            Records::Hidden => HIDE_RECORDS,
            Records::Shown => SHOWN,
        }
    }
}

/// Returns which version the file holds, or `None` if it is missing or the user has edited it.
pub fn read(project: &Project) -> Option<Records> {
    let text = fs::read_to_string(project.dir().join(FILE)).ok()?;
    [Records::Hidden, Records::Shown]
        .into_iter()
        .find(|records| records.text() == text)
}

pub fn write(project: &Project, records: Records) -> io::Result<()> {
    files::write(&project.inside(FILE)?, records.text())
}
