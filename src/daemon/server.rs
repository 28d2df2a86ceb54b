//! The socket and the signals.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::protocol::{self, MESSAGE_LIMIT, Op, Response, Status};
use super::{Daemon, job, renew};
use crate::call::processes;
use crate::store::files;

/// How long a client may take to speak or to listen.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long nothing must happen before the daemon gives its memory back.
const REST: Duration = Duration::from_secs(1);

pub async fn serve(daemon: Arc<Daemon>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Handled, not ignored: children would inherit an ignored signal.
    let _hangup = signal(SignalKind::hangup())?;
    let socket = daemon.home.socket();
    let listener = match renew::inherited(&socket) {
        Some(listener) => UnixListener::from_std(listener)?,
        None => {
            tracing::info!(pid = std::process::id(), version = daemon.build.version, "started");
            let listener =
                listen(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
            job::recover(&daemon);
            listener
        }
    };
    let stop = Arc::new(Notify::new());
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(tokio::spawn(converse(daemon.clone(), stream, stop.clone()))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a client");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            },
            () = stop.notified() => break,
            () = tokio::time::sleep(REST), if busy(&daemon) || renew::is_due(&daemon) => {
                if !busy(&daemon) && renew::is_due(&daemon) {
                    return Err(renew::afresh(&daemon, &listener)).context("cannot start afresh");
                }
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    Ok(files::remove(&socket)?)
}

fn listen(socket: &Path) -> std::io::Result<UnixListener> {
    files::remove(socket)?;
    let listener = UnixListener::bind(socket)?;
    std::fs::set_permissions(socket, PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

/// Every client, job and worker holds the daemon for as long as it lasts.
fn busy(daemon: &Arc<Daemon>) -> bool {
    Arc::strong_count(daemon) > 1
}

async fn converse(daemon: Arc<Daemon>, stream: UnixStream, stop: Arc<Notify>) -> Result<()> {
    let peer = stream.peer_cred()?;
    anyhow::ensure!(peer.uid() == nix::unistd::geteuid().as_raw(), "another user");
    let from_agent =
        || peer.pid().is_some_and(|pid| processes::is_supervised(pid as u32, &daemon.home.jobs()));
    let mut stream = BufReader::new(stream);
    loop {
        let mut line = vec![];
        if timeout(PATIENCE, (&mut stream).take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)).await??
            == 0
        {
            return Ok(());
        }
        let too_long = line.len() == MESSAGE_LIMIT;
        let response = match protocol::parse(&line) {
            _ if too_long => {
                Response::Error(format!("a request may be at most {}", crate::text::size(MESSAGE_LIMIT)))
            }
            Err(why) => Response::Error(why),
            Ok(Op::Status) => {
                let (pid, build) = (std::process::id(), daemon.build.clone());
                Response::Status(Status {
                    pid,
                    protocol: protocol::VERSION,
                    build,
                    jobs: daemon.registry.status(),
                })
            }
            Ok(_) if from_agent() => Response::Error("an agent of paircode's cannot give it orders".into()),
            Ok(Op::Stop { hand_over }) => {
                Response::Stopping(if hand_over { daemon.registry.addresses() } else { vec![] })
            }
            Ok(Op::Job { to, command }) => {
                let daemon = daemon.clone();
                let done = tokio::task::spawn_blocking(move || job::command(&daemon, to, command)).await?;
                done.map_or_else(|error| Response::Error(format!("{error:#}")), Response::Done)
            }
        };
        let mut bytes = serde_json::to_vec(&response)?;
        bytes.push(b'\n');
        let written = timeout(PATIENCE, stream.write_all(&bytes)).await;
        if matches!(response, Response::Stopping(_)) {
            stop.notify_one();
        }
        written??;
        if too_long {
            return Ok(());
        }
    }
}
