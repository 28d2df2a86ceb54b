//! What all jobs share.

use std::path::PathBuf;
use std::sync::Arc;

use super::accounts::Accounts;
use super::awake::SharedInhibitor;
use super::inbox::Courier;
use super::lookouts::Lookouts;
use super::process::Process;
use super::protocol::Build;
use super::queues::Queues;
use super::registry::Registry;
use super::watcher::Watcher;
use crate::store::Home;
use crate::store::env::Env;

/// The state that all of this process's jobs share.
pub struct Daemon {
    pub home: Home,
    /// The path of this binary, as found at the start. After an upgrade, it leads to the new
    /// binary.
    pub program: PathBuf,
    /// The environment that the daemon was started in.
    pub env: Env,
    pub build: Build,
    pub registry: Arc<Registry>,
    pub queues: Queues,
    pub lookouts: Arc<Lookouts>,
    pub courier: Courier,
    pub accounts: Arc<Accounts>,
    pub watcher: Watcher,
    pub awake: SharedInhibitor,
    /// Counts the notifications being sent: each thread that sends one holds a clone.
    pub notifying: Arc<()>,
}

impl Daemon {
    pub fn new(process: Process) -> Self {
        let lookouts = Lookouts::new(process.clone());
        let Process { home, env, program } = process;
        let registry = Arc::new(Registry::default());
        Self {
            build: Build::of(&program),
            accounts: Arc::new(Accounts::load(home.accounts())),
            watcher: Watcher::start(registry.clone()),
            queues: Queues::default(),
            courier: Courier::default(),
            awake: SharedInhibitor::default(),
            notifying: Arc::default(),
            lookouts,
            registry,
            home,
            env,
            program,
        }
    }
}
