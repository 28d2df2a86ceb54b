//! What a call needs of the user's own settings for Claude Code, which `--restricted` ignores.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::engine::Time;
use crate::store::env::Env;
use crate::store::files;

const CREDENTIALS: &str = ".credentials.json";
/// The user's settings that are passed on to a call: those that the login needs, and their choice
/// of model and effort.
const CARRIED: &[&str] = &[
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "model",
    "effortLevel",
];

pub fn folder(env: &Env) -> PathBuf {
    env.dir("CLAUDE_CONFIG_DIR", ".claude")
}

pub fn users(env: &Env) -> Value {
    files::read_json(&folder(env).join("settings.json")).unwrap_or_default()
}

pub fn carried(users: &Value) -> Value {
    let entry = |key: &&'static str| Some((*key, users.get(key)?.clone()));
    CARRIED.iter().filter_map(entry).collect()
}

fn state(env: &Env) -> Value {
    files::read_json(&env.dir("CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default()
}

/// Returns whether a login is saved. A token in the environment is not allowed to ask for its
/// quota.
pub fn has_saved_login(env: &Env) -> bool {
    folder(env).join(CREDENTIALS).is_file() || state(env)["oauthAccount"].is_object()
}

/// Returns whether the saved token has expired and can still be renewed. Claude Code drops the
/// refresh token when a renewal is refused.
pub fn is_due_for_renewal(env: &Env, now: Time) -> bool {
    let saved: Value = files::read_json(&folder(env).join(CREDENTIALS)).unwrap_or_default();
    let login = &saved["claudeAiOauth"];
    let expires = login["expiresAt"].as_i64();
    let can_renew = login["refreshToken"]
        .as_str()
        .is_some_and(|it| !it.is_empty());
    can_renew && expires.is_some_and(|millis| millis < now.timestamp_millis())
}

/// Returns the MCP servers that the user added, for all projects or for this one. The project's own
/// `.mcp.json` is left out, since the work could change it.
pub fn mcp_servers(project: &Path, env: &Env) -> Map<String, Value> {
    let state = state(env);
    let mut scopes = vec![&state];
    let folders: Vec<_> = project.ancestors().map(Path::to_string_lossy).collect();
    scopes.extend(folders.iter().rev().map(|it| &state["projects"][&**it]));
    let servers = scopes.iter().filter_map(|it| it["mcpServers"].as_object());
    servers.flat_map(Map::clone).collect()
}
