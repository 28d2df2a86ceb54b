//! `install` and `uninstall`: `/paircode` in each host, and the MCP server that it calls.

pub mod owned;

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use self::owned::Written;
use super::exit::ERROR;
use crate::agent::{self, VENDORS, roster};
use crate::store::env::Env;
use crate::store::{Home, files};
use crate::text;

const INSTRUCTIONS: &str = include_str!("instructions.md");
const DESCRIPTION: &str =
    "Hand a topic to paircode, which drives it with reviews by other vendors' models";
const SERVER: &str = "paircode";

#[derive(Clone, Copy, PartialEq)]
enum Host {
    Claude,
    Codex,
    Gemini,
}

const HOSTS: [Host; 3] = [Host::Claude, Host::Codex, Host::Gemini];

impl Host {
    fn cli(self) -> &'static str {
        match self {
            Host::Claude => "claude",
            Host::Codex => "codex",
            Host::Gemini => "gemini",
        }
    }

    /// Its command's file, and what goes in it.
    fn command(self, env: &Env) -> (PathBuf, String) {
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

    /// The program of the server that the host has under our name, if it has one.
    fn registered(self, env: &Env) -> Option<String> {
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

    fn add_arguments(self, program: &str) -> Vec<String> {
        let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
        match self {
            Host::Claude => words(&[
                "mcp", "add", "--scope", "user", SERVER, "--", program, "mcp", "claude",
            ]),
            Host::Codex => words(&["mcp", "add", SERVER, "--", program, "mcp", "codex"]),
            // Gemini withholds from a server whatever looks like a key, unless its entry names the
            // variable.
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

    fn remove_arguments(self) -> Vec<String> {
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

    /// Runs the host's own installer. An error holds the exact command.
    fn run(self, env: &Env, arguments: &[String]) -> Result<()> {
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
            shown(arguments)
        )
    }

    fn install(self, home: &Home, env: &Env, force: bool) -> Result<()> {
        let (path, content) = self.command(env);
        let if_theirs = if force {
            owned::IfTheirs::BackUpAndReplace
        } else {
            owned::IfTheirs::Keep
        };
        let written = owned::write(home, &path, &content, if_theirs)?;
        say!(
            "{}: {} is {}{}",
            self.cli(),
            path.display(),
            written.told(),
            if written == Written::Theirs {
                "; --force replaces it"
            } else {
                ""
            }
        );
        let program = own_path()?.to_string_lossy().into_owned();
        match self.registered(env) {
            Some(known) if known == program => {
                say!("{}: the MCP server is registered already", self.cli())
            }
            // It works, and the user may have pointed it there.
            Some(known) if !is_ours(&known) || env.which(&known, "/".as_ref()).is_some() => {
                say!(
                    "{}: its MCP server `{SERVER}` runs {known:?}, and is left as it is",
                    self.cli()
                )
            }
            stale => {
                stale
                    .map(|_| self.run(env, &self.remove_arguments()))
                    .transpose()?;
                self.run(env, &self.add_arguments(&program))?;
                if self == Host::Codex {
                    forward_in_codex(env)?;
                }
                say!("{}: the MCP server is registered", self.cli());
            }
        }
        Ok(())
    }

    fn uninstall(self, home: &Home, env: &Env) -> Result<()> {
        let (path, content) = self.command(env);
        say!(
            "{}: {} is {}",
            self.cli(),
            path.display(),
            owned::remove(home, &path, &content)?.told()
        );
        if self == Host::Codex {
            let _ = path.parent().map(std::fs::remove_dir);
        }
        if self.registered(env).is_some_and(|known| is_ours(&known)) {
            self.run(env, &self.remove_arguments())?;
            say!("{}: the MCP server is removed", self.cli());
        }
        Ok(())
    }
}

fn is_ours(program: &str) -> bool {
    program.rsplit('/').next() == Some("paircode")
}

/// What a job needs of the host's environment, by name: where things are, and who pays.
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

/// Codex gives a server almost no variables unless its entry names them, and `codex mcp add`
/// cannot.
fn forward_in_codex(env: &Env) -> Result<()> {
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

/// This program, by its name on `PATH` if that leads here: such a link outlasts an upgrade.
pub fn own_path() -> Result<PathBuf> {
    let real = std::env::current_exe()?.canonicalize()?;
    let on_path = Env::current().which("paircode", "/".as_ref());
    Ok(on_path
        .filter(|path| path.canonicalize().is_ok_and(|path| path == real))
        .unwrap_or(real))
}

/// Arguments as they would be typed.
pub fn shown(arguments: &[String]) -> String {
    shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_else(|_| arguments.join(" "))
}

fn present(env: &Env) -> impl Iterator<Item = Host> {
    HOSTS
        .into_iter()
        .filter(|host| env.which(host.cli(), "/".as_ref()).is_some())
}

/// The installed hosts that have no `/paircode`.
pub fn missing(env: &Env) -> Vec<&'static str> {
    present(env)
        .filter(|host| !host.command(env).0.exists() || host.registered(env).is_none())
        .map(Host::cli)
        .collect()
}

/// A host that fails does not keep the others from being done.
fn in_each_host(hosts: impl Iterator<Item = Host>, act: impl Fn(Host) -> Result<()>) -> u8 {
    let failures = hosts.filter(|host| {
        act(*host)
            .inspect_err(|error| note!("{}: {error:#}", host.cli()))
            .is_err()
    });
    if failures.count() > 0 { ERROR } else { 0 }
}

pub fn install(force: bool) -> Result<u8> {
    let (home, env) = (Home::find()?, Env::current());
    if present(&env).next().is_none() {
        say!("None of claude, codex and gemini is on PATH, so there is nothing to install into.");
    }
    Ok(in_each_host(present(&env), |host| {
        host.install(&home, &env, force)
    }))
}

pub fn uninstall() -> Result<u8> {
    let (home, env) = (Home::find()?, Env::current());
    Ok(in_each_host(HOSTS.into_iter(), |host| {
        host.uninstall(&home, &env)
    }))
}
