//! The user's credentials: the files that a confined command cannot read, and the variables that it
//! does not get.

use std::path::{Path, PathBuf};

use super::own_credentials::{AWS, FILES, GOOGLE_CLOUD, MODEL_PROVIDERS, places};
use super::vendors::{VENDORS, credentials_of};
use crate::engine::{Agent, Grants};
use crate::store::env::Env;
use crate::store::{files, secrets};
use crate::workspace::credentials::start_of;

/// The files that package managers log in with. One counts as a credential only if it holds a
/// secret, since these files also say which registry to use.
const REGISTRY_FILES: &[&str] = &[
    ".netrc",
    ".npmrc",
    ".yarnrc.yml",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".config/pypoetry/auth.toml",
];

// The next two lists hold prefixes of variable names.
const FORGES_AND_CLOUDS: &[&str] = &[
    "ACTIONS_",
    "ARM_",
    "AZURE_",
    "BITBUCKET_",
    "CF_",
    "CI_",
    "CLOUDFLARE_",
    "DIGITALOCEAN_",
    "DOCKER",
    "FLY_",
    "GH_",
    "GITEA_",
    "GITHUB_",
    "GITLAB_",
    "GLAB_",
    "HEROKU_",
    "HF_",
    "NETLIFY_",
    "OP_",
    "TF_TOKEN",
    "TWINE_",
    "UV_PUBLISH_",
    "VAULT_",
    "VERCEL_",
];
const REGISTRIES: &[&str] = &[
    "CARGO_REGISTR",
    "NODE_AUTH_",
    "NPM_",
    "POETRY_HTTP_",
    "POETRY_PYPI_",
    "YARN_NPM_",
];
/// Variables that lead to a program which would act for a command with the user's rights.
const HELPER_VARIABLES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "GPG_AGENT_INFO",
    "GIT_ASKPASS",
    "SSH_ASKPASS",
    "TMUX",
];

/// Returns the paths of the user's credentials, except those for package registries.
pub fn users_files(env: &Env) -> Vec<PathBuf> {
    let mut all: Vec<_> = FILES.iter().flat_map(|file| places(file, env)).collect();
    all.retain(|path| path.exists());
    // A dotfile manager puts links in these folders, and the files elsewhere in the home folder.
    let inside = |folder: &PathBuf| -> Vec<_> {
        files::names(folder)
            .iter()
            .map(|it| folder.join(it))
            .collect()
    };
    let mut linked: Vec<_> = all
        .iter()
        .flat_map(inside)
        .filter(|it| it.is_symlink())
        .collect();
    linked.retain(|link| {
        link.canonicalize()
            .is_ok_and(|it| it.is_file() && it.starts_with(env.home("")))
    });
    all.extend(linked);
    all.sort();
    all.dedup();
    all
}

pub fn registry_files(env: &Env) -> Vec<PathBuf> {
    let mut all: Vec<_> = REGISTRY_FILES.iter().map(|name| env.home(name)).collect();
    all.push(env.dir("CARGO_HOME", ".cargo").join("credentials.toml"));
    let holds_one = |file: &Path| {
        crate::text::pattern!(r"(?i)auth|token|password|api_key").is_match(&start_of(file))
    };
    all.retain(|file| holds_one(file));
    all.sort();
    all.dedup();
    all
}

/// Returns the paths where the vendors' CLIs keep their logins.
pub fn logins(env: &Env) -> Vec<PathBuf> {
    VENDORS
        .iter()
        .flat_map(|vendor| vendor.logins(env))
        .collect()
}

fn starts_with_any(name: &str, starts: &[impl AsRef<str>]) -> bool {
    let name = name.to_ascii_uppercase();
    starts
        .iter()
        .any(|start| name.starts_with(&start.as_ref().to_ascii_uppercase()))
}

/// Returns whether a variable is a secret to withhold. A proxy setting is not, even with a password
/// in it, since commands need it to reach the network.
fn is_secret(name: &str, value: &str) -> bool {
    secrets::is_secret(name, value) && !name.to_ascii_uppercase().ends_with("_PROXY")
}

fn keep_only(env: &mut Env, granted: &[String], is_harmless: impl Fn(&str, &str) -> bool) {
    env.0.retain(|name, value| {
        granted.contains(name)
            || !HELPER_VARIABLES.contains(&name.as_str()) && is_harmless(name, value)
    });
}

pub fn keep_no_secret(env: &mut Env) {
    keep_only(env, &[], |name, value| !is_secret(name, value));
}

/// Removes from a call's environment every secret that is not the agent's own or granted to it.
pub fn keep_for_a_call(env: &mut Env, agent: &Agent, grants: &Grants) {
    let own = credentials_of(agent, env).variables;
    let granted = [&grants.env[..], &agent.options.env].concat();
    keep_only(env, &granted, |name, value| {
        !is_secret(name, value) || starts_with_any(name, &own)
    });
}

/// Which secrets a command may have when paircode itself runs it.
#[derive(Clone, Copy, PartialEq)]
pub enum SecretsFor {
    /// The project's own secrets, such as its database's password.
    Tests,
    /// The project's secrets, and also those of package registries.
    SetUpOfUsersCode,
    /// No secrets at all.
    AStranger,
}

/// Removes the keys of vendors, forges and clouds from a command's environment.
pub fn keep_for_a_command(
    env: &mut Env,
    secrets_for: SecretsFor,
    agents: &[Agent],
    grants: &Grants,
) {
    if secrets_for == SecretsFor::AStranger {
        return keep_no_secret(env);
    }
    let lists = [
        AWS,
        GOOGLE_CLOUD,
        MODEL_PROVIDERS,
        FORGES_AND_CLOUDS,
        &["CLAUDE_", "CODEX_"],
    ];
    let mut withheld: Vec<String> = lists.concat().into_iter().map(String::from).collect();
    for agent in agents {
        withheld.extend(credentials_of(agent, env).variables);
        withheld.extend(agent.options.env.iter().cloned());
    }
    keep_only(env, &grants.env, |name, value| {
        if starts_with_any(name, REGISTRIES) {
            return !is_secret(name, value) || secrets_for == SecretsFor::SetUpOfUsersCode;
        }
        let is_well_known = secrets::shaped_in(value).next().is_some();
        let is_a_services_key = is_secret(name, value) && starts_with_any(name, &withheld);
        !is_well_known && !is_a_services_key
    });
}
