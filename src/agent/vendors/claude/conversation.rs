//! Finds the Claude Code conversation that an MCP tool call comes from.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::settings;
use crate::store::env::Env;
use crate::store::files;

/// How long to look for a tool call. Claude Code writes it to the transcript just after making it.
const PATIENCE: Duration = Duration::from_secs(3);
/// The greatest age of a transcript that is searched. The user may take this long to allow a call.
const RECENT: Duration = Duration::from_secs(24 * 3600);
const TAIL: u64 = 500_000;

/// Returns the id of the conversation that made a tool call. An MCP server keeps the id that it was
/// started with, even after `/clear` or `/resume`. So if the call has an id of its own, the
/// transcripts are searched for that.
pub fn of_call(meta: &Value, env: &Env) -> Option<String> {
    let Some(call) = meta["claudecode/toolUseId"].as_str() else {
        return env.get("CLAUDE_CODE_SESSION_ID").map(String::from);
    };
    let (projects, began) = (settings::folder(env).join("projects"), Instant::now());
    let mark = format!("\"id\":\"{call}\"");
    while began.elapsed() < PATIENCE {
        for project in files::names(&projects).iter().map(|it| projects.join(it)) {
            for name in files::names(&project) {
                if let Some(id) = name.strip_suffix(".jsonl")
                    && recent_end(&project.join(&name)).is_some_and(|end| end.contains(&mark))
                {
                    return Some(id.into());
                }
            }
        }
        std::thread::sleep(PATIENCE / 30);
    }
    None
}

fn recent_end(transcript: &Path) -> Option<String> {
    let meta = transcript.metadata().ok()?;
    if meta
        .modified()
        .ok()?
        .elapsed()
        .is_ok_and(|age| age > RECENT)
    {
        return None;
    }
    let (mut file, mut end) = (File::open(transcript).ok()?, vec![]);
    file.seek(SeekFrom::Start(meta.len().saturating_sub(TAIL)))
        .ok()?;
    file.read_to_end(&mut end).ok()?;
    Some(String::from_utf8_lossy(&end).into_owned())
}
