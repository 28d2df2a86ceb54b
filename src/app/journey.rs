//! `log`: reads JOURNEY.md, or one job's part of it.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::session::Session;
use crate::report::status::Summary;
use crate::store::{FocusDir, Project};
use crate::text;

const POLL: Duration = Duration::from_millis(50);
/// How many polls pass between checks for live jobs. Such a check costs more than a read.
const POLLS_PER_CHECK: u64 = 10;

/// Which lines `log` shows, and whether it waits for more.
pub struct JourneyRequest {
    /// Show only this job's lines.
    pub only: Option<FocusDir>,
    /// Keep reading until no job is left running.
    pub follows: bool,
}

pub fn read(
    session: &Session,
    request: &JourneyRequest,
    mut on_line: impl FnMut(&str),
) -> Result<()> {
    let project = session.project()?;
    let path = project.journey();
    ensure!(
        path.exists(),
        "there is no JOURNEY.md here yet; start a job with `paircode drive \"topic\"`"
    );
    File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let only = request.only.as_ref();
    let mut offset = 0;
    for poll in 0.. {
        // Check before reading, so that the last lines of a job that has just ended are not missed.
        let is_check_due = poll % POLLS_PER_CHECK == 0 && path.exists();
        let is_last = !request.follows || is_check_due && !has_live_job(&project, only);
        if let Ok(mut file) = File::open(&path).map(BufReader::new) {
            file.seek(SeekFrom::Start(offset))?;
            let mut line = vec![];
            while file.read_until(b'\n', &mut line)? > 0 && (line.ends_with(b"\n") || is_last) {
                offset += line.len() as u64;
                let text = String::from_utf8_lossy(&line);
                if only.is_none_or(|dir| is_about(dir, &text)) {
                    on_line(&text::unescaped(text.trim_end()));
                }
                line.clear();
            }
        }
        if is_last {
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Returns the last things that happened, newest first.
pub(super) fn latest(project: &Project, only: Option<&FocusDir>, count: usize) -> Vec<String> {
    let bytes = std::fs::read(project.journey()).unwrap_or_default();
    let journey = String::from_utf8_lossy(&bytes);
    let lines = journey
        .lines()
        .rev()
        .filter(|line| only.is_none_or(|dir| is_about(dir, line)));
    let items = lines.filter_map(|line| line.strip_prefix("- "));
    items.take(count).map(text::unescaped).collect()
}

fn has_live_job(project: &Project, only: Option<&FocusDir>) -> bool {
    let jobs = only.map_or_else(|| project.focuses(), |dir| vec![dir.clone()]);
    jobs.iter()
        .rev()
        .any(|dir| Summary::read(dir).state.is_live())
}

/// Returns whether the line belongs to the job: it is the job's heading, or has the job's number
/// after the time.
fn is_about(dir: &FocusDir, line: &str) -> bool {
    let after_the_time = line.get(10..).unwrap_or_default();
    line.starts_with(&format!("## {} ", dir.name))
        || after_the_time.starts_with(&format!(" #{} ", dir.number()))
}
