//! One daemon for each user. It carries out the engine's actions and holds no rule of its own.
//!
//! Tokio serves the socket and the signals. Each job has a thread, which alone owns that job's state and hands
//! anything slow to a worker, so that a gate is seen at once.

mod accounts;
mod awake;
mod job;
mod notify;
pub mod protocol;
mod registry;
mod renew;
mod server;
pub mod settings;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracing_appender::rolling::{Builder, Rotation};

pub use job::{open_repo, ref_prefix};

use crate::store::Home;
use crate::store::files::Lock;

/// What all jobs share.
pub struct Daemon {
    home: Home,
    /// This binary, as it was found at the start; after an upgrade the same path is the new one.
    program: PathBuf,
    build: protocol::Build,
    registry: Arc<registry::Registry>,
    accounts: Arc<accounts::Accounts>,
    watcher: watcher::Watcher,
    awake: awake::Keeper,
}

impl Daemon {
    /// Runs `work` on a thread of its own. The daemon is not idle until it is done.
    fn work(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        let daemon = self.clone();
        std::thread::spawn(move || {
            work();
            drop(daemon);
        });
    }
}

/// Runs until it is told to stop. Calls in flight go on, and the next daemon adopts them.
pub fn run(home: Home) -> Result<()> {
    home.create()?;
    // A daemon that is on its way out may hold the lock for a moment longer.
    let mut tries = (0..40).map(|attempt| {
        std::thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 25 }));
        Lock::try_take(&home.lock())
    });
    let Some(_lock) = tries.find_map(Result::transpose).transpose()? else {
        bail!("a daemon is already running; `paircode daemon status` shows it");
    };
    std::fs::create_dir_all(home.logs())?;
    let files = Builder::new()
        .rotation(Rotation::DAILY)
        .filename_prefix("daemon")
        .filename_suffix("log")
        .max_log_files(7);
    let files = files.build(home.logs()).context("cannot open the daemon's log")?;
    tracing_subscriber::fmt().with_writer(files).with_target(false).log_internal_errors(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));

    let registry = Arc::new(registry::Registry::default());
    let daemon = Arc::new(Daemon {
        program: std::env::current_exe()?,
        build: protocol::Build::own(),
        accounts: Arc::new(accounts::Accounts::load(home.accounts())),
        watcher: watcher::Watcher::start(registry.clone()),
        awake: awake::Keeper::default(),
        registry: registry.clone(),
        home,
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_secs(1))
        .build()?;
    let served = runtime.block_on(server::serve(daemon));
    registry.quit();
    runtime.shutdown_background();
    tracing::info!("stopped");
    served
}
