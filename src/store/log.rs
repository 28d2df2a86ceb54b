//! The event log: one JSON object on each line, only ever appended to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::files;
use super::project::{FocusDir, Project};
use crate::engine::{Event, Focus, JobUid, Time, apply_format_1, is_default};

pub const FORMAT: u32 = 3;

/// One line of the event log: an event, with its time and the format's version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogRecord {
    pub v: u32,
    pub at: Time,
    #[serde(flatten)]
    pub event: Event,
    /// The event's exact lines in JOURNEY.md, so that a restart can tell which of them were
    /// written.
    #[serde(default, skip_serializing_if = "is_default")]
    pub told: Vec<String>,
    /// Set when the next line is part of the same decision. A decision counts only once its last
    /// line is written.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
}

impl LogRecord {
    /// Returns the records for the events of one decision.
    pub fn batch(at: Time, events: Vec<Event>, tell: impl Fn(&Event) -> Vec<String>) -> Vec<Self> {
        let record = |event| LogRecord {
            v: FORMAT,
            at,
            told: tell(&event),
            event,
            more: true,
        };
        let mut records: Vec<_> = events.into_iter().map(record).collect();
        if let Some(last) = records.last_mut() {
            last.more = false;
        }
        records
    }
}

/// Encodes records as the lines of a log.
pub fn encode(records: &[LogRecord]) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    for record in records {
        serde_json::to_writer(&mut bytes, record)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// Replays a log into a focus, and can go on from where it stopped.
#[derive(Default)]
pub struct Replay {
    pub focus: Option<Focus>,
    /// How many bytes have been read. This is always the end of a whole decision.
    pub offset: u64,
    lines: usize,
}

impl Replay {
    /// Reads what is new in the file. `each` gets every record, with the state after its whole
    /// decision.
    ///
    /// A last line without its newline, or a decision without its last line, is left unread. That
    /// write was torn or is still under way.
    pub fn read(&mut self, path: &Path, mut each: impl FnMut(&Focus, &LogRecord)) -> Result<()> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            other => {
                BufReader::new(other.with_context(|| format!("cannot read {}", path.display()))?)
            }
        };
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = vec![];
        let mut decision = vec![];
        let (mut lines, mut offset) = (self.lines, self.offset);
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            lines += 1;
            offset += line.len() as u64;
            match parse(&line) {
                Ok(record) => decision.extend(record),
                // After a power cut the last line can hold junk and still end in a newline.
                Err(_)
                    if file.fill_buf()?.is_empty()
                        && serde_json::from_slice::<FormatVersion>(&line).is_err() =>
                {
                    break;
                }
                Err(error) => return Err(error.context(format!("{}:{lines}", path.display()))),
            }
            line.clear();
            if decision
                .last()
                .is_some_and(|record: &LogRecord| record.more)
            {
                continue;
            }
            for record in &decision {
                self.fold(record)
                    .with_context(|| path.display().to_string())?;
            }
            if let Some(focus) = &self.focus {
                for record in decision.drain(..) {
                    each(focus, &record);
                }
            }
            (self.lines, self.offset) = (lines, offset);
        }
        Ok(())
    }

    fn fold(&mut self, record: &LogRecord) -> Result<()> {
        match (&mut self.focus, &record.event) {
            (Some(focus), event) if record.v == 1 => apply_format_1(focus, record.at, event),
            (Some(focus), event) => focus.apply(record.at, event),
            (None, Event::Opened { brief, settings }) => {
                self.focus = Some(Focus::open(brief.clone(), (**settings).clone(), record.at));
            }
            (None, _) => bail!(
                "its first line is missing; restore the file, or move the focus's folder away"
            ),
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct FormatVersion {
    v: u32,
}

fn parse(line: &[u8]) -> Result<Option<LogRecord>> {
    if line.trim_ascii().is_empty() {
        return Ok(None);
    }
    match serde_json::from_slice::<LogRecord>(line) {
        Ok(record) if record.v <= FORMAT => Ok(Some(record)),
        _ if serde_json::from_slice::<FormatVersion>(line).is_ok_and(|line| line.v > FORMAT) => {
            bail!("a newer paircode wrote this line; upgrade to read it")
        }
        other => bail!(
            "this line is damaged ({}); restore the file, or move the focus's folder away",
            other.err().map_or(String::new(), |error| error.to_string())
        ),
    }
}

/// Returns the state of a focus, or `None` if it has no log.
pub fn load(dir: &FocusDir) -> Result<Option<Focus>> {
    let mut replay = Replay::default();
    replay.read(&dir.events(), |_, _| {})?;
    Ok(replay.focus.map(|focus| focus.in_folder(&dir.name)))
}

/// Like [`load`], but it is an error if no job has run in the folder.
pub fn load_job(dir: &FocusDir) -> Result<Focus> {
    let name = &dir.name;
    load(dir)?
        .with_context(|| format!("no job has run {name}; `paircode drive --continue` starts one"))
}

/// Returns every job of the project whose log can be read, oldest first.
pub fn load_all(project: &Project) -> impl Iterator<Item = (FocusDir, Focus)> + use<> {
    let dirs = project.focuses().into_iter();
    dirs.filter_map(|dir| load(&dir).ok()?.map(|focus| (dir, focus)))
}

/// Like [`load_all`], on all of the processor's cores.
pub fn load_all_at_once(project: &Project) -> Vec<(FocusDir, Focus)> {
    let dirs = project.focuses();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let load_some = |dirs: &[FocusDir]| -> Vec<_> {
        let with_focus = |dir: &FocusDir| Some((dir.clone(), load(dir).ok()??));
        dirs.iter().filter_map(with_focus).collect()
    };
    std::thread::scope(|scope| {
        let shares = dirs.chunks(dirs.len().div_ceil(cores).max(1));
        let threads: Vec<_> = shares.map(|it| scope.spawn(|| load_some(it))).collect();
        let loaded = threads.into_iter().map(|it| {
            it.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        loaded.flatten().collect()
    })
}

/// Returns the first record's `uid`, without reading the rest of the log.
pub fn uid(path: &Path) -> Option<JobUid> {
    let line = BufReader::new(File::open(path).ok()?)
        .lines()
        .next()?
        .ok()?;
    let Event::Opened { brief, .. } = parse(line.as_bytes()).ok()??.event else {
        return None;
    };
    Some(brief.uid)
}

/// Appends to the two copies of a running job's log. The one in the per-user folder (`truth`) is
/// authoritative, since a `git clean` can delete the one in the project.
pub struct Writer {
    truth: File,
    truth_path: PathBuf,
    length: u64,
    dir: FocusDir,
}

impl Writer {
    /// Opens the authoritative log, and drops whatever follows its first `length` bytes.
    pub fn open(truth_path: PathBuf, length: u64, dir: FocusDir) -> io::Result<Self> {
        let truth = files::open_to_append(&truth_path)?;
        truth.set_len(length)?;
        Ok(Self {
            truth,
            truth_path,
            length,
            dir,
        })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Appends the records and syncs them to disk: all of them, or none.
    pub fn append(&mut self, records: &[LogRecord]) -> io::Result<()> {
        let bytes = encode(records)?;
        files::append(&mut self.truth, &bytes)?;
        self.truth
            .sync_data()
            .inspect_err(|_| drop(self.truth.set_len(self.length)))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Returns the length of the project's copy, if there is one.
    pub fn shared(&self) -> Option<u64> {
        fs::metadata(self.dir.events()).ok().map(|meta| meta.len())
    }

    /// Appends to the project's copy everything in the log after the first `from` bytes.
    pub fn share(&mut self, from: u64) -> io::Result<()> {
        let mut copy = files::open_to_append(&self.dir.inside("events.jsonl")?)?;
        self.truth.seek(SeekFrom::Start(from))?;
        io::copy(&mut self.truth, &mut copy).map(drop)
    }

    /// Rewrites the project's copy if it differs from the authoritative log, and syncs it to disk.
    pub fn restore(&self) -> io::Result<()> {
        let truth = fs::read(&self.truth_path)?;
        if fs::read(self.dir.events()).ok().as_ref() != Some(&truth) {
            self.dir.write("events.jsonl", truth)?;
        }
        File::open(self.dir.events())?.sync_all()
    }

    pub fn path(&self) -> &Path {
        &self.truth_path
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OPENED: &str = r#"{"v":1,"at":"2026-01-01T00:00:00Z","event":"opened","brief":{},"settings":{"choices":{},"file":{},"roster":{"alpha":{"id":"alpha","cli":"claude"},"alpha_edits":true,"fallback":null,"peers":[]}}}"#;
    const STEERED: &str = r#"{"v":1,"at":"2026-01-01T00:00:01Z","event":"steered","text":"go"}"#;

    fn replay(bytes: &[u8]) -> Result<Replay> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        let mut replay = Replay::default();
        replay.read(file.path(), |_, _| {}).map(|()| replay)
    }

    #[test]
    fn a_newer_format_and_a_damaged_middle_are_refused_by_line() {
        let error = |middle: &str| {
            format!(
                "{:#}",
                replay(format!("{OPENED}\n{middle}\n{STEERED}\n").as_bytes())
                    .err()
                    .unwrap()
            )
        };
        assert!(error(r#"{"v":4,"event":"new"}"#).contains(":2: a newer paircode"));
        assert!(error("junk").contains(":2: this line is damaged"));
    }

    #[test]
    fn a_decision_counts_only_with_its_last_line() {
        let first =
            r#"{"v":2,"at":"2026-01-01T00:00:01Z","event":"steered","text":"one","more":true}"#;
        let last = r#"{"v":2,"at":"2026-01-01T00:00:01Z","event":"steered","text":"two"}"#;
        let torn = replay(format!("{OPENED}\n{first}\n").as_bytes()).unwrap();
        assert_eq!(
            (torn.focus.unwrap().steering().len(), torn.offset as usize),
            (0, OPENED.len() + 1)
        );
        let whole = replay(format!("{OPENED}\n{first}\n{last}\n").as_bytes()).unwrap();
        assert_eq!(whole.focus.unwrap().steering().len(), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn a_log_torn_anywhere_keeps_its_whole_lines(cut in 0usize..500, junk in "[\\x00a-z]{0,20}") {
            let whole = format!("{OPENED}\n{STEERED}\n{STEERED}\n{STEERED}\n");
            let kept = &whole[..cut.min(whole.len())];
            let replay = replay(format!("{kept}{junk}").as_bytes()).unwrap();
            prop_assert_eq!(replay.focus.map_or(0, |focus| focus.seq()), kept.matches('\n').count());
            prop_assert_eq!(replay.offset as usize, kept.rfind('\n').map_or(0, |end| end + 1));
        }
    }
}
