//! A separate home folder for each call to Gemini CLI. The CLI has no flag for hooks, effort or
//! paid credits, and takes a caller's settings only from a file that root owns. So the call gets a
//! changed copy of the user's settings, and links to their login.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use serde_json::{Value, json};

use crate::agent::launch::{Launch, LaunchRequest};
use crate::engine::Effort;
use crate::store::env::Env;
use crate::store::files;
use crate::text::{self, pattern};

const VARIABLE: &str = "GEMINI_CLI_HOME";
/// The login files. The CLI writes to them, and what it writes must outlast the call.
const LOGINS: &[&str] = &[
    "oauth_creds.json",
    "google_accounts.json",
    "gemini-credentials.json",
    "mcp-oauth-tokens.json",
];
const ONLY_READ: &[&str] = &[".env", "installation_id", "policies"];

pub fn folder(env: &Env) -> PathBuf {
    env.dir(VARIABLE, "").join(".gemini")
}

pub fn settings(env: &Env) -> Value {
    let text = fs::read_to_string(folder(env).join("settings.json")).unwrap_or_default();
    let settings = json5::from_str(&text).ok().filter(Value::is_object);
    settings.unwrap_or(json!({}))
}

pub fn make(request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
    let (users, home) = (folder(&launch.env), request.tmp.join("gemini-home"));
    let ours = home.join(".gemini");
    let ignore_file = ours.join("denied");
    files::write(&ignore_file, request.denied.files.join("\n"))?;
    let mut settings = settings(&launch.env);
    merge(&mut settings, changes(request, &ignore_file));
    files::write_json(&ours.join("settings.json"), &settings)?;
    for name in LOGINS.iter().chain(ONLY_READ) {
        link_if_there(&users.join(name), &ours.join(name))?;
    }
    files::write(&home.join(".env"), own_lines(&users.with_file_name(".env")))?;
    launch.readable.push(users.clone());
    launch.state = LOGINS.iter().map(|name| users.join(name)).collect();
    launch.env.set(VARIABLE, home.to_string_lossy());
    Ok(())
}

/// Copies refreshed logins back to the user's folder. The CLI saves a token by a rename, which
/// replaces the call's link with a file.
pub fn save_logins(env_of_call: &Env, env_of_job: &Env) -> io::Result<()> {
    let (ours, users) = (folder(env_of_call), folder(env_of_job));
    for name in LOGINS {
        let (written, kept) = (ours.join(name), users.join(name));
        let is_new = written.symlink_metadata().is_ok_and(|meta| meta.is_file());
        if is_new && written != kept && kept.is_file() {
            // A temporary file can be read only by its owner, as a login needs.
            let mut saved = tempfile::NamedTempFile::new_in(&users)?;
            saved.write_all(&fs::read(&written)?)?;
            saved.persist(kept)?;
            fs::remove_file(written)?;
        }
    }
    Ok(())
}

/// Returns the lines of a `.env` file that are for Gemini CLI. The CLI looks for its key in the
/// home folder's `.env`, which may hold other secrets too.
fn own_lines(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap_or_default();
    let is_own = |line: &&str| pattern!(r"^\s*(export\s+)?(GEMINI|GOOGLE)_").is_match(line);
    text::list(text.lines().filter(is_own), "\n")
}

fn link_if_there(target: &Path, link: &Path) -> io::Result<()> {
    if target.exists() {
        symlink(target, link)?;
    }
    Ok(())
}

fn changes(request: &LaunchRequest, ignore_file: &Path) -> Value {
    let options = &request.agent.options;
    // The CLI puts the working folder before this path, even if the path is absolute.
    let to_the_root = "../".repeat(request.cwd.components().count());
    let ignore_file = format!("{to_the_root}{}", ignore_file.display());
    let mut changes = json!({
        "hooksConfig": {"enabled": false},
        "skills": {"enabled": false},
        // No folder is trusted in this home, so the CLI loads none of the project's settings.
        "security": {"folderTrust": {"enabled": true}},
        "context": {"fileFiltering": {"customIgnoreFilePaths": [ignore_file]}},
    });
    if !request.denied.files.is_empty() {
        changes["context"]["fileFiltering"]["respectGeminiIgnore"] = true.into();
    }
    if !options.extra_usage {
        changes["billing"] = json!({"overageStrategy": "never"});
    }
    if let Some(effort) = options.effort {
        changes["modelConfigs"] = json!({"customOverrides": thinking(effort)});
    }
    changes
}

/// Returns the thinking settings for an effort. Gemini's two model families measure it differently.
fn thinking(effort: Effort) -> Value {
    let (level, tokens) = match effort {
        Effort::Low => ("LOW", 1024),
        Effort::Medium => ("MEDIUM", 8192),
        Effort::High | Effort::ExtraHigh | Effort::Max => ("HIGH", 24576),
    };
    let family = |name: &str, thinking: Value| {
        let config = json!({"generateContentConfig": {"thinkingConfig": thinking}});
        json!({"match": {"model": name}, "modelConfig": config})
    };
    json!([
        family("chat-base-3", json!({"thinkingLevel": level})),
        family("chat-base-2.5", json!({"thinkingBudget": tokens})),
    ])
}

/// Merges `changes` into `settings`. Lists are joined.
fn merge(settings: &mut Value, changes: Value) {
    match (settings, changes) {
        (Value::Object(settings), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(settings.entry(key).or_insert(Value::Null), change);
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (setting, change) => *setting = change,
    }
}
