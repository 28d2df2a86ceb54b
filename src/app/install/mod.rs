//! `install` and `uninstall`: `/paircode` in each host, and the MCP server that it calls.

mod hosts;

use std::path::PathBuf;

use anyhow::Result;

pub use self::hosts::SERVER;
use self::hosts::{HOSTS, Host};
use super::session::Session;
use super::shared::owned_files::{self, FileOutcome, IfTheirs};
use crate::store::env::Env;

/// One thing that happened in a host.
pub enum HostChange {
    CommandFile {
        path: PathBuf,
        outcome: FileOutcome,
    },
    ServerAdded,
    ServerAlreadyAdded,
    /// The host's server of our name runs this other program, and stays.
    ServerKept {
        program: String,
    },
    ServerRemoved,
    /// The other hosts are still done.
    Failed(anyhow::Error),
}

/// `on_change` gets the host's name with each change. Returns the number of hosts that were found.
/// With `force`, a command file that is not ours is replaced, and kept with the ending `.bak`.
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
        // It works, and the user may have pointed it there.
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
        // The skill's folder goes only if it is empty.
        let _ = path.parent().map(std::fs::remove_dir);
    }
    tell(HostChange::CommandFile { path, outcome });
    if host.registered(env).is_some_and(|it| hosts::is_ours(&it)) {
        host.run(env, &host.remove_arguments())?;
        tell(HostChange::ServerRemoved);
    }
    Ok(())
}
