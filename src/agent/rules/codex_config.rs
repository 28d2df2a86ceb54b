//! The user's `config.toml` for Codex, and the files that it denies.

use std::path::PathBuf;

use toml_edit::{DocumentMut, Item};

use crate::store::env::Env;

/// The longest chain of profiles that is followed. A longer one is taken to be a loop.
const MOST_PROFILES: usize = 10;

pub fn folder(env: &Env) -> PathBuf {
    env.dir("CODEX_HOME", ".codex")
}

pub fn config(env: &Env) -> DocumentMut {
    let text = std::fs::read_to_string(folder(env).join("config.toml"));
    text.unwrap_or_default().parse().unwrap_or_default()
}

pub fn entries(table: Option<&Item>) -> impl Iterator<Item = (&str, &Item)> {
    let table = table.and_then(Item::as_table_like);
    table.into_iter().flat_map(|table| table.iter())
}

/// Returns the patterns that the user's permission profile keeps from being read. Each is absolute,
/// starts with `~/`, or is relative to the project's folder.
pub fn denied_files(env: &Env) -> Vec<String> {
    let config = config(env);
    let profile = |name: &Item| config.get("permissions")?.get(name.as_str()?);
    let first = config.get("default_permissions").and_then(profile);
    let profiles = std::iter::successors(first, |it| profile(it.get("extends")?));
    let is_denied = |access: &Item| matches!(access.as_str(), Some("deny" | "none"));
    let mut denied = vec![];
    for profile in profiles.take(MOST_PROFILES) {
        for (place, access) in entries(profile.get("filesystem")) {
            if is_denied(access) && !place.starts_with(':') {
                denied.push(place.into());
            }
            let below = entries(Some(access)).filter(|(_, access)| is_denied(access));
            denied.extend(below.map(|(path, _)| match place {
                ":workspace_roots" | ":project_roots" => path.into(),
                _ => format!("{place}/{path}"),
            }));
        }
    }
    denied
}
