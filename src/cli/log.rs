//! `log`: JOURNEY.md, or one focus's part of it.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::args::Which;
use crate::report::status::Summary;
use crate::store::Project;
use crate::text::unescaped;

pub fn run(follow: bool, which: Which) -> Result<()> {
    let project = Project::here()?;
    let only = which.focus.as_ref().map(|_| which.dir()).transpose()?;
    let marks = only
        .as_ref()
        .map(|dir| (format!(" #{} ", dir.number()), format!("## {} ", dir.name)));
    let wanted = |line: &str| {
        marks.as_ref().is_none_or(|(tag, heading)| {
            line.starts_with(heading) || line.get(10..).is_some_and(|rest| rest.starts_with(tag))
        })
    };
    ensure!(
        project.journey().exists(),
        "there is no JOURNEY.md here yet; start a job with `paircode drive \"topic\"`"
    );
    File::open(project.journey())
        .with_context(|| format!("cannot read {}", project.journey().display()))?;
    let mut offset = 0;
    for turn in 0u64.. {
        // Asked before reading, so that the last lines of a job that has just ended are not missed.
        let live = || {
            only.clone()
                .map_or_else(|| project.focuses(), |dir| vec![dir])
                .iter()
                .rev()
                .any(|dir| Summary::read(dir).state.is_live())
        };
        let last_turn = !follow || turn % 10 == 0 && project.journey().exists() && !live();
        if let Ok(mut file) = File::open(project.journey()).map(BufReader::new) {
            file.seek(SeekFrom::Start(offset))?;
            let mut line = vec![];
            while file.read_until(b'\n', &mut line)? > 0 && (line.ends_with(b"\n") || last_turn) {
                offset += line.len() as u64;
                let text = String::from_utf8_lossy(&line);
                if wanted(&text) {
                    say!("{}", unescaped(text.trim_end()));
                }
                line.clear();
            }
        }
        if last_turn {
            break;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
