//! The part of an Actions job's log that tells why it failed.

use anyhow::Result;

use super::failure::has_status;
use super::repository::Repository;
use crate::text::{self, pattern};

/// The most bytes that are kept.
pub const ROOM: usize = 6000;

/// The flag that a newer `gh` needs to print a log with colours. An older `gh` refuses it.
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";

/// Returns the part of the job's log that shows the failure. `None` if GitHub has none, or shows it
/// only to others. Any other failure may pass, and a repair without the log would be a wasted one.
pub fn read(repository: &Repository, job: u64) -> Result<Option<String>> {
    let path = format!("actions/jobs/{job}/logs");
    let printed = match repository.raw(&path, &[ALLOW_ESCAPES]) {
        Err(error) if error.to_string().contains("unknown flag") => repository.raw(&path, &[]),
        other => other,
    };
    match printed {
        Ok(log) => Ok(Some(telling_end(&String::from_utf8_lossy(&log)))),
        Err(error) if [403, 404, 410].iter().any(|it| has_status(&error, *it)) => Ok(None),
        Err(error) => Err(error.context("cannot read the log of a failing check")),
    }
}

/// Returns the lines that lead up to the last error. After that the runner only tidies up.
fn telling_end(log: &str) -> String {
    let last_error = log.rfind("##[error]").unwrap_or(log.len());
    let line_end = log[last_error..].find('\n');
    let end = line_end.map_or(log.len(), |length| last_error + length);
    // Take far more than is kept, since timestamps and colour codes may be most of a log.
    let raw = text::tail(&log[..end], ROOM * 20);
    let times = pattern!(r"(?m)^\x{feff}?[0-9-]{10}T[0-9:.]+Z ?");
    let plain = text::clean(&times.replace_all(raw, ""));
    let kept = text::tail(plain.trim_end(), ROOM);
    let is_cut = plain.trim_end().len() > ROOM;
    match kept.split_once('\n') {
        Some((part, whole_lines)) if is_cut && part.len() < ROOM / 10 => whole_lines.into(),
        _ => kept.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_ends_at_its_last_error_without_times_or_colours() {
        let log = "\u{feff}2026-01-02T03:04:05.1234567Z \x1b[31m  FAILED\x1b[0m\r\n\
                   2026-01-02T03:04:05.1234567Z ##[error]Exit code 1.\n\
                   2026-01-02T03:04:05.1234567Z Post job cleanup.\n";
        assert_eq!(telling_end(log), "  FAILED\n##[error]Exit code 1.");
    }

    #[test]
    fn a_long_log_keeps_its_last_whole_lines() {
        let end = telling_end(&("étape\n".repeat(100_000) + "the end\n"));
        assert!(end.starts_with("étape\n") && end.ends_with("the end"));
        assert!((ROOM - 10..=ROOM).contains(&end.len()));
    }
}
