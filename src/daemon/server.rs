//! The daemon's main loop, which serves the socket and handles signals.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::timeout;
use tracing_appender::rolling::{Builder, Rotation};

use super::process::Process;
use super::protocol::{self, DaemonOp, DaemonStatus, MESSAGE_LIMIT, Response};
use super::scheduler;
use super::shared::Daemon;
use crate::call::processes;
use crate::store::files::{self, Lock};
use crate::store::{Home, Project};

/// How long a client may take to send a request, or to read an answer.
const PATIENCE: Duration = Duration::from_secs(30);

/// Runs the daemon until it is told to stop. Running calls continue, and the next daemon adopts
/// them.
pub fn run(process: Process) -> Result<()> {
    process.home.create()?;
    let _lock = take_lock(&process.home)?;
    start_log(&process.home)?;
    let daemon = Arc::new(Daemon::new(process));
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder
        .enable_all()
        .thread_keep_alive(Duration::from_secs(1))
        .build()?;
    let served = runtime.block_on(serve(daemon.clone()));
    daemon.lookouts.quit();
    daemon.registry.quit();
    runtime.shutdown_background();
    tracing::info!("stopped");
    served
}

/// Takes the daemon's lock, with a few retries. A daemon that is exiting may hold it a moment
/// longer.
fn take_lock(home: &Home) -> Result<Lock> {
    for _ in 0..40 {
        if let Some(lock) = Lock::try_take(&home.lock())? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    bail!("a daemon is already running; `paircode daemon status` shows it")
}

fn start_log(home: &Home) -> Result<()> {
    std::fs::create_dir_all(home.logs())?;
    let files = Builder::new()
        .rotation(Rotation::DAILY)
        .filename_prefix("daemon")
        .filename_suffix("log");
    let files = files
        .max_log_files(7)
        .build(home.logs())
        .context("cannot open the daemon's log")?;
    tracing_subscriber::fmt()
        .with_writer(files)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

async fn serve(daemon: Arc<Daemon>) -> Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    // Handled, not ignored: children would inherit an ignored signal.
    let _hangup = signal(SignalKind::hangup())?;
    let socket = daemon.home.socket();
    tracing::info!(
        pid = std::process::id(),
        version = daemon.build.version,
        "started"
    );
    let listener =
        listen(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    let for_jobs = daemon.clone();
    daemon
        .courier
        .connect(move |to, command| scheduler::command(&for_jobs, to, command));
    scheduler::recover(&daemon);
    daemon.lookouts.recover();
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

async fn converse(daemon: Arc<Daemon>, stream: UnixStream, stop: Arc<Notify>) -> Result<()> {
    let peer = stream.peer_cred()?;
    anyhow::ensure!(
        peer.uid() == nix::unistd::geteuid().as_raw(),
        "another user"
    );
    let from_agent = || {
        peer.pid()
            .is_some_and(|pid| processes::is_supervised(pid as u32, &daemon.home.jobs()))
    };
    let mut stream = BufReader::new(stream);
    loop {
        let mut line = vec![];
        if timeout(
            PATIENCE,
            (&mut stream)
                .take(MESSAGE_LIMIT as u64)
                .read_until(b'\n', &mut line),
        )
        .await??
            == 0
        {
            return Ok(());
        }
        let too_long = line.len() == MESSAGE_LIMIT;
        let response = match protocol::parse(&line) {
            _ if too_long => Response::Error(format!(
                "a request may be at most {}",
                crate::text::size(MESSAGE_LIMIT)
            )),
            Err(why) => Response::Error(why),
            Ok(DaemonOp::Status) => {
                let (pid, build) = (std::process::id(), daemon.build.clone());
                Response::Status(DaemonStatus {
                    pid,
                    protocol: protocol::VERSION,
                    build,
                    jobs: daemon.registry.status(),
                })
            }
            Ok(_) if from_agent() => {
                Response::Error("an agent of paircode's cannot give it orders".into())
            }
            Ok(DaemonOp::Stop { hand_over: true }) => {
                daemon.lookouts.hand_over();
                Response::Stopping(daemon.registry.addresses())
            }
            Ok(DaemonOp::Stop { hand_over: false }) => {
                daemon.lookouts.quit();
                Response::Stopping(vec![])
            }
            Ok(DaemonOp::Watch { project, env }) => {
                daemon.lookouts.watch(Project::at(project), env);
                Response::Done(vec![])
            }
            Ok(DaemonOp::Job { to, command }) => {
                let daemon = daemon.clone();
                let done =
                    tokio::task::spawn_blocking(move || scheduler::command(&daemon, to, command))
                        .await?;
                done.map_or_else(
                    |error| Response::Error(format!("{error:#}")),
                    Response::Done,
                )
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
