//! What the user's own settings for Codex say.

use serde_json::Value;
use toml_edit::Item;

pub use crate::agent::rules::codex_config::folder;
use crate::agent::rules::codex_config::{config, entries};
use crate::store::env::Env;
use crate::store::files;
use crate::text::pattern;

pub fn has_own_provider(env: &Env) -> bool {
    config(env)
        .get("model_provider")
        .is_some_and(|provider| provider.as_str() != Some("openai"))
}

/// Returns the variables that the user's model providers take their keys and headers from.
pub fn keys_of_its_provider(env: &Env) -> Vec<String> {
    let config = config(env);
    let mut names = vec![];
    for (_, provider) in entries(config.get("model_providers")) {
        let headers = entries(provider.get("env_http_headers")).map(|(_, name)| name);
        let named = provider.get("env_key").into_iter().chain(headers);
        names.extend(named.filter_map(Item::as_str).map(String::from));
    }
    names.retain(|name| !name.is_empty());
    names
}

pub fn uses_the_keyring(env: &Env) -> bool {
    let config = config(env);
    let store = config.get("cli_auth_credentials_store");
    store.is_some_and(|store| store.as_str() != Some("file"))
}

/// Returns whether a ChatGPT login may be what pays.
pub fn may_use_a_plan(env: &Env) -> bool {
    let config = config(env);
    let chosen = config.get("model_provider").and_then(Item::as_str);
    let provider = chosen.and_then(|name| config.get("model_providers")?.get(name));
    let needs_login = provider.and_then(|it| it.get("requires_openai_auth")?.as_bool());
    let saved = files::read_json::<Value>(&folder(env).join("auth.json"));
    let has_login = saved.is_some_and(|saved| saved["tokens"].is_object())
        || config.contains_key("cli_auth_credentials_store");
    has_login && (!has_own_provider(env) || needs_login == Some(true))
}

pub fn mcp_servers(env: &Env) -> Vec<String> {
    let config = config(env);
    let servers = entries(config.get("mcp_servers"));
    servers.map(|(name, _)| name.into()).collect()
}

/// Returns whether any of the user's rules forbids a command, or asks before running one.
pub fn forbids_commands(env: &Env) -> bool {
    let rules = folder(env).join("rules");
    files::names(&rules).iter().any(|name| {
        let text = std::fs::read_to_string(rules.join(name)).unwrap_or_default();
        pattern!(r#"decision\s*=\s*["'](forbidden|prompt)"#).is_match(&text)
    })
}
