//! Reads what a call left on disk, in bounded memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use super::failure;
use super::profile::Profile;
use crate::call::{CallDir, Exit, ExitReason};
use crate::engine::{Failure, FailureKind, Quota, Time};
use crate::store::env::Env;
use crate::text;

pub const REPLY_LIMIT: usize = 1_000_000;
/// The most bytes in one event. A longer line is a tool's output, not a reply.
const EVENT_LIMIT: u64 = 3_000_000;

/// A finished call's output, with what is needed to interpret it.
pub struct Output<'a> {
    pub dir: &'a CallDir,
    pub exit: &'a Exit,
    pub profile: &'a Profile,
    pub env: &'a Env,
    pub now: Time,
}

/// What a call reports besides its reply.
#[derive(Default)]
pub struct CallMetadata {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub warnings: Vec<String>,
    pub quota: Option<Quota>,
    /// Set when the agent used a tool after writing its block, and wrote no later block.
    pub block_came_early: bool,
}

impl CallMetadata {
    /// Adds a warning about the denied tool calls. They do not fail a call, so nothing else would
    /// show them.
    pub(super) fn denied(&mut self, mut tools: Vec<String>) {
        if tools.is_empty() {
            return;
        }
        let calls = text::count(tools.len(), "tool call");
        tools.sort();
        tools.dedup();
        let names = text::line(&tools.join(", "), 100);
        self.warnings.push(format!("was denied {calls} ({names})"));
    }
}

impl Output<'_> {
    pub fn succeeded(&self) -> bool {
        matches!(self.exit.ending, ExitReason::Code(0) | ExitReason::Lingered)
    }

    /// Returns the call's stdout as text.
    pub fn text(&self) -> String {
        let mut bytes = vec![];
        let _ = File::open(self.dir.stdout())
            .and_then(|file| file.take(REPLY_LIMIT as u64 + 1).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns the lines of the call's stdout that are JSON objects.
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

    /// Returns the failure that an error message of the CLI describes.
    pub fn failure(&self, message: &str) -> Failure {
        failure::classify(message, self.now, self.env)
    }

    /// Returns the failure of a call that gave neither a reply nor an error event, judging by
    /// stderr.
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

    /// Returns how the call ended, with the end of its stderr.
    pub fn last_words(&self) -> String {
        let stderr = text::line(text::tail(text::clean(&self.exit.stderr).trim(), 400), 400);
        if stderr.is_empty() {
            self.exit.ending.to_string()
        } else {
            format!("{}: {stderr}", self.exit.ending)
        }
    }
}

/// Describes a tool call by the tool's name and its main argument.
pub(super) fn tool_use(name: &Value, input: &Value) -> Option<String> {
    let about = ["command", "file_path", "filePath", "pattern", "path"]
        .iter()
        .find_map(|key| input[key].as_str());
    Some(format!("{} {}", name.as_str()?, about.unwrap_or_default()))
}
