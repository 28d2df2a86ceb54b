//! Where each host keeps its slash commands and MCP servers, and how they are added.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::agent::{self, VENDORS, roster};
use crate::store::env::Env;
use crate::store::files;
use crate::text;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const DESCRIPTION: &str =
    "Hand a topic to paircode, which drives it with reviews by other vendors' models";
pub const SERVER: &str = "paircode";

/// A CLI in which the user can type `/paircode`.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
}

pub const HOSTS: [Host; 3] = [Host::Claude, Host::Codex, Host::Gemini];

impl Host {
    pub fn cli(self) -> &'static str {
        match self {
            Host::Claude => "claude",
            Host::Codex => "codex",
            Host::Gemini => "gemini",
        }
    }

    /// Returns the path and the content of the host's `/paircode` command file.
    pub fn command(self, env: &Env) -> (PathBuf, String) {
        match self {
            Host::Claude => (
                env.dir("CLAUDE_CONFIG_DIR", ".claude")
                    .join("commands/paircode.md"),
                format!(
                    "---\ndescription: {DESCRIPTION}\nargument-hint: <what to work \
                     on>\ndisable-model-invocation: true\n---\n\n{INSTRUCTIONS}\n$ARGUMENTS\n"
                ),
            ),
            Host::Codex => (
                env.home(".agents/skills/paircode/SKILL.md"),
                format!(
                    "---\nname: paircode\ndescription: {DESCRIPTION}. Use it only when the user \
                     names it.\n---\n\n{INSTRUCTIONS}\nwhatever follows `$paircode` in the user's \
                     message.\n"
                ),
            ),
            Host::Gemini => (
                env.dir("GEMINI_CLI_HOME", "")
                    .join(".gemini/commands/paircode.toml"),
                format!(
                    "description = \"{DESCRIPTION}\"\nprompt = \
                     '''\n{INSTRUCTIONS}\n{{{{args}}}}\n'''\n"
                ),
            ),
        }
    }

    /// Returns the program of the MCP server that the host has under our name, if it has one.
    pub fn registered(self, env: &Env) -> Option<String> {
        let from_json = |path: PathBuf| {
            let settings: Value = json5::from_str(&std::fs::read_to_string(path).ok()?).ok()?;
            settings["mcpServers"]
                .get(SERVER)
                .map(|server| server["command"].as_str().unwrap_or_default().to_owned())
        };
        match self {
            Host::Claude => from_json(env.dir("CLAUDE_CONFIG_DIR", "").join(".claude.json")),
            Host::Gemini => from_json(env.dir("GEMINI_CLI_HOME", "").join(".gemini/settings.json")),
            Host::Codex => {
                let config: toml_edit::DocumentMut = std::fs::read_to_string(codex_config(env))
                    .ok()?
                    .parse()
                    .ok()?;
                Some(
                    config
                        .get("mcp_servers")?
                        .get(SERVER)?
                        .get("command")
                        .and_then(toml_edit::Item::as_str)
                        .unwrap_or_default()
                        .into(),
                )
            }
        }
    }

    pub fn add_arguments(self, program: &str) -> Vec<String> {
        let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
        match self {
            Host::Claude => words(&[
                "mcp", "add", "--scope", "user", SERVER, "--", program, "mcp", "claude",
            ]),
            Host::Codex => words(&["mcp", "add", SERVER, "--", program, "mcp", "codex"]),
            // Gemini hides from a server any variable that looks like a key, unless the server's
            // entry names it.
            Host::Gemini => {
                let named = forwarded()
                    .into_iter()
                    .filter(|name| crate::store::secrets::secret_name(name))
                    .flat_map(|name| ["--env".into(), format!("{name}=${{{name}:-}}")]);
                words(&[
                    "mcp", "add", "--scope", "user", SERVER, program, "mcp", "gemini",
                ])
                .into_iter()
                .chain(named)
                .collect()
            }
        }
    }

    pub fn remove_arguments(self) -> Vec<String> {
        let scope: &[&str] = if self == Host::Codex {
            &[]
        } else {
            &["--scope", "user"]
        };
        ["mcp", "remove"]
            .iter()
            .chain(scope)
            .chain(&[SERVER])
            .map(ToString::to_string)
            .collect()
    }

    /// Runs the host's own installer. An error includes the exact command, for the user to run.
    pub fn run(self, env: &Env, arguments: &[String]) -> Result<()> {
        let said = match agent::ask(
            agent::vendor(self.cli())?.facts(),
            &roster::plain(self.cli())?,
            env,
            &arguments.iter().map(String::as_str).collect::<Vec<_>>(),
        ) {
            Ok((true, _)) => return Ok(()),
            Ok((false, said)) => said,
            Err(error) => format!("{error:#}"),
        };
        bail!(
            "its own installer failed ({}); run this yourself:\n  {} {}",
            text::line(text::tail(&said, 300), 300),
            self.cli(),
            text::command_line(arguments)
        )
    }
}

pub fn is_ours(program: &str) -> bool {
    program.rsplit('/').next() == Some("paircode")
}

/// The names of the host's variables that a job needs: those that say where things are, and which
/// account pays.
fn forwarded() -> Vec<String> {
    let general = [
        "PAIRCODE_HOME",
        "XDG_STATE_HOME",
        "XDG_RUNTIME_DIR",
        "DBUS_SESSION_BUS_ADDRESS",
        "HTTPS_PROXY",
        "HTTP_PROXY",
        "NO_PROXY",
        "CARGO_HOME",
        "RUSTUP_HOME",
        "VIRTUAL_ENV",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_MODEL",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    ];
    let names = VENDORS
        .iter()
        .flat_map(|vendor| vendor.facts().account_vars)
        .chain(&general)
        .filter(|name| **name != "HOME");
    names
        .map(ToString::to_string)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn codex_config(env: &Env) -> PathBuf {
    env.dir("CODEX_HOME", ".codex").join("config.toml")
}

/// Names the forwarded variables in Codex's entry for our server. Codex gives a server almost no
/// variables unless its entry names them, and `codex mcp add` cannot do that.
pub fn forward_in_codex(env: &Env) -> Result<()> {
    let Ok(path) = codex_config(env).canonicalize() else {
        return Ok(());
    };
    let mut config: toml_edit::DocumentMut = std::fs::read_to_string(&path)?.parse()?;
    let providers = config
        .get("model_providers")
        .and_then(toml_edit::Item::as_table_like)
        .into_iter()
        .flat_map(|providers| providers.iter());
    let names: toml_edit::Array = forwarded()
        .into_iter()
        .chain(
            providers
                .filter_map(|(_, provider)| Some(provider.get("env_key")?.as_str()?.to_owned())),
        )
        .collect();
    let Some(server) = config
        .get_mut("mcp_servers")
        .and_then(|servers| servers.get_mut(SERVER)?.as_table_like_mut())
    else {
        return Ok(());
    };
    server.insert("env_vars", toml_edit::value(names));
    let permissions = path.metadata()?.permissions();
    files::write(&path, config.to_string())?;
    Ok(std::fs::set_permissions(&path, permissions)?)
}

pub fn present(env: &Env) -> impl Iterator<Item = Host> {
    HOSTS
        .into_iter()
        .filter(|host| env.which(host.cli(), "/".as_ref()).is_some())
}
