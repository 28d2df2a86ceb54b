//! `install` and `uninstall`: `/paircode` in each host, and the MCP server that it calls.

mod hosts;

use std::path::PathBuf;

use anyhow::Result;

pub use self::hosts::SERVER;
use self::hosts::{HOSTS, Host};
use super::session::Session;
use super::shared::owned_files::{self, FileOutcome, IfTheirs};
use crate::store::env::Env;

/// One result of installing into a host, or of uninstalling from it.
pub enum HostChange {
    CommandFile {
        path: PathBuf,
        outcome: FileOutcome,
    },
    ServerAdded,
    ServerAlreadyAdded,
    /// The host has a server of our name that runs this other program. It is left as it is.
    ServerKept {
        program: String,
    },
    ServerRemoved,
    /// The work failed for this host. The other hosts are still handled.
    Failed(anyhow::Error),
}

/// Installs `/paircode` in each host, and returns the number of hosts found. `on_change` gets each
/// change with the host's name. With `force`, a command file that is not ours is renamed to end in
/// `.bak`, and replaced.
pub fn install(
    session: &Session,
    force: bool,
    mut on_change: impl FnMut(&str, HostChange),
) -> usize {
    let present: Vec<_> = hosts::present(&session.env).collect();
    for host in &present {
        let mut tell = |change| on_change(host.cli(), change);
        if let Err(error) = install_in(session, *host, force, &mut tell) {
            tell(HostChange::Failed(error));
        }
    }
    present.len()
}

pub fn uninstall(session: &Session, mut on_change: impl FnMut(&str, HostChange)) {
    for host in HOSTS {
        let mut tell = |change| on_change(host.cli(), change);
        if let Err(error) = uninstall_from(session, host, &mut tell) {
            tell(HostChange::Failed(error));
        }
    }
}

/// The installed hosts that have no `/paircode`.
pub(super) fn missing(env: &Env) -> Vec<&'static str> {
    let lacks_it = |host: &Host| !host.command(env).0.exists() || host.registered(env).is_none();
    hosts::present(env)
        .filter(lacks_it)
        .map(Host::cli)
        .collect()
}

fn install_in(
    session: &Session,
    host: Host,
    force: bool,
    tell: &mut impl FnMut(HostChange),
) -> Result<()> {
    let (path, content) = host.command(&session.env);
    let if_theirs = if force {
        IfTheirs::BackUpAndReplace
    } else {
        IfTheirs::Keep
    };
    let outcome = owned_files::write(&session.home, &path, &content, if_theirs)?;
    tell(HostChange::CommandFile { path, outcome });
    tell(add_server(session, host)?);
    Ok(())
}

fn add_server(session: &Session, host: Host) -> Result<HostChange> {
    let env = &session.env;
    let ours = session.lasting_program()?.to_string_lossy().into_owned();
    if let Some(program) = host.registered(env) {
        if program == ours {
            return Ok(HostChange::ServerAlreadyAdded);
        }
        // Keep a server that is not ours, or whose program exists: the user may have set it so.
        if !hosts::is_ours(&program) || env.which(&program, "/".as_ref()).is_some() {
            return Ok(HostChange::ServerKept { program });
        }
        host.run(env, &host.remove_arguments())?;
    }
    host.run(env, &host.add_arguments(&ours))?;
    if host == Host::Codex {
        hosts::forward_in_codex(env)?;
    }
    Ok(HostChange::ServerAdded)
}

fn uninstall_from(session: &Session, host: Host, tell: &mut impl FnMut(HostChange)) -> Result<()> {
    let env = &session.env;
    let (path, content) = host.command(env);
    let outcome = owned_files::remove(&session.home, &path, &content)?;
    if host == Host::Codex {
        // The skill's folder is removed only if it is empty.
        let _ = path.parent().map(std::fs::remove_dir);
    }
    tell(HostChange::CommandFile { path, outcome });
    if host.registered(env).is_some_and(|it| hosts::is_ours(&it)) {
        host.run(env, &host.remove_arguments())?;
        tell(HostChange::ServerRemoved);
    }
    Ok(())
}
