//! Reads what a call left on disk, in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use serde_json::Value;

use super::{Profile, Vendor, failure};
use crate::call::{CallDir, Ending, Exit};
use crate::engine::{Failure, FailureKind, Time};
use crate::store::env::Env;
use crate::text::{self, pattern};

pub const REPLY_LIMIT: usize = 1_000_000;
/// A longer line is a tool's output, not a reply.
const EVENT_LIMIT: u64 = 3_000_000;

pub struct Output<'a> {
    pub dir: &'a CallDir,
    pub exit: &'a Exit,
    pub profile: &'a Profile,
    pub env: &'a Env,
    pub now: Time,
}

/// What a call tells besides its reply.
#[derive(Default)]
pub struct Heard {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub warnings: Vec<String>,
}

impl Heard {
    /// A denied edit or command does not fail a call, so it has to be told.
    pub(super) fn denied(&mut self, mut tools: Vec<String>) {
        let count = tools.len();
        tools.sort();
        tools.dedup();
        self.warnings.extend((count > 0).then(|| {
            format!(
                "was denied {} ({})",
                text::count(count, "tool call"),
                text::line(&tools.join(", "), 100)
            )
        }));
    }
}

impl Output<'_> {
    pub fn succeeded(&self) -> bool {
        matches!(self.exit.ending, Ending::Code(0) | Ending::Lingered)
    }

    /// Its stdout as text.
    pub fn text(&self) -> String {
        let mut bytes = vec![];
        let _ = File::open(self.dir.stdout())
            .and_then(|file| file.take(REPLY_LIMIT as u64 + 1).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The lines of its stdout that are JSON objects.
    pub fn events(&self) -> impl Iterator<Item = Value> {
        let mut reader = File::open(self.dir.stdout()).ok().map(BufReader::new);
        let lines = std::iter::from_fn(move || {
            let mut line = vec![];
            reader
                .as_mut()?
                .take(EVENT_LIMIT)
                .read_until(b'\n', &mut line)
                .ok()
                .filter(|read| *read > 0)
                .map(|_| line)
        });
        lines
            .filter_map(|line| serde_json::from_slice::<Value>(&line).ok())
            .filter(Value::is_object)
    }

    /// Names the failure that an error message of the CLI describes.
    pub fn failure(&self, message: &str) -> Failure {
        failure::classify(message, self)
    }

    /// For a call that gave neither a reply nor an error event: all there is to go on is stderr.
    pub fn silent_failure(&self) -> Failure {
        let stderr = text::clean(&self.exit.stderr);
        if self.succeeded() {
            return Failure::new(FailureKind::BadReply, "it printed no reply");
        }
        let said = failure::refused_flag(&stderr)
            .unwrap_or_else(|| self.failure(text::tail(stderr.trim(), 2000)));
        match said.kind {
            FailureKind::Unknown => Failure::new(FailureKind::Crash, self.last_words()),
            _ => said,
        }
    }

    /// How it ended, and the end of its stderr.
    pub fn last_words(&self) -> String {
        let stderr = text::line(text::tail(text::clean(&self.exit.stderr).trim(), 400), 400);
        if stderr.is_empty() {
            self.exit.ending.to_string()
        } else {
            format!("{}: {stderr}", self.exit.ending)
        }
    }
}

/// The reply of a finished call as clean text, or its failure.
pub fn hear(vendor: &dyn Vendor, output: &Output) -> (Result<String, Failure>, Heard) {
    let mut heard = Heard::default();
    let read = vendor.read(output, &mut heard);
    let cut_short = |kind| Err(Failure::new(kind, output.exit.ending.to_string()));
    let result = match (&output.exit.ending, read) {
        (Ending::Cancelled, _) => cut_short(FailureKind::Cancelled),
        (Ending::Lost, _) => cut_short(FailureKind::Lost),
        (Ending::NotStarted(_), _) => cut_short(FailureKind::Missing),
        (Ending::Flood(_), _) => cut_short(FailureKind::BadReply),
        // A CLI that was still retrying when its time ran out has said why.
        (Ending::Timeout(_) | Ending::Idle(_), Err(failure)) if failure.keeps_turn() => {
            Err(failure)
        }
        (Ending::Timeout(_) | Ending::Idle(_), _) => cut_short(FailureKind::Timeout),
        (_, Ok(reply)) if reply.len() > REPLY_LIMIT => Err(Failure::new(
            FailureKind::BadReply,
            format!("its reply is over the limit of {}", text::size(REPLY_LIMIT)),
        )),
        (_, Ok(reply)) => Some(text::clean(&reply).trim().to_owned())
            .filter(|reply| !reply.is_empty())
            .ok_or_else(|| output.silent_failure()),
        (_, Err(failure)) => Err(failure),
    };
    let with_fix = |mut failure: Failure| {
        if failure.kind == FailureKind::Login {
            failure.detail = format!(
                "{}; run `{}`, then `paircode resume`",
                failure.detail,
                vendor.facts().login
            );
        }
        let denied = || {
            pattern!(r"(?i)permission denied|operation not permitted|EACCES")
                .is_match(&failure.detail)
        };
        if failure.kind == FailureKind::Crash && denied() && output.dir.confined() {
            let said = text::line(&failure.detail, 240);
            failure.detail = format!(
                "{said}; it runs confined, so list any path that it must write to under `writable` in peers.yaml"
            );
        }
        failure
    };
    (result.map_err(with_fix), heard)
}

/// What a running call did last, in a few words.
pub fn activity(cli: &str, dir: &CallDir) -> Option<String> {
    let vendor = super::vendor(cli).ok()?;
    let mut file = File::open(dir.stdout()).ok()?;
    let length = file.metadata().ok()?.len();
    if !vendor.facts().streams {
        return (length > 0).then(|| format!("{} so far", text::size(length as usize)));
    }
    file.seek(SeekFrom::Start(length.saturating_sub(64_000)))
        .ok()?;
    let lines: Vec<_> = BufReader::new(file.take(64_000))
        .split(b'\n')
        .map_while(Result::ok)
        .collect();
    let doing = lines
        .iter()
        .rev()
        .find_map(|line| vendor.activity(&serde_json::from_slice(line).ok()?))?;
    Some(text::line(&doing, 100))
}

/// A tool's name and its most telling argument.
pub(super) fn tool_use(name: &Value, input: &Value) -> Option<String> {
    let about = ["command", "file_path", "filePath", "pattern", "path"]
        .iter()
        .find_map(|key| input[key].as_str());
    Some(format!("{} {}", name.as_str()?, about.unwrap_or_default()))
}
