//! What all jobs share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::accounts::Accounts;
use super::awake::Keeper;
use super::protocol::Build;
use super::queues::Queues;
use super::registry::Registry;
use super::watcher::Watcher;
use crate::store::Home;

pub struct Daemon {
    pub home: Home,
    /// This binary, as it was found at the start; after an upgrade the same path is the new one.
    pub program: PathBuf,
    pub build: Build,
    pub registry: Arc<Registry>,
    pub queues: Queues,
    pub accounts: Arc<Accounts>,
    pub watcher: Watcher,
    pub awake: Keeper,
    /// Each thread that sends a notification holds a clone.
    pub notifying: Arc<()>,
}

impl Daemon {
    pub fn new(home: Home) -> Result<Self> {
        let registry = Arc::new(Registry::default());
        Ok(Self {
            program: std::env::current_exe()?,
            build: Build::own(),
            accounts: Arc::new(Accounts::load(home.accounts())),
            watcher: Watcher::start(registry.clone()),
            queues: Queues::default(),
            awake: Keeper::default(),
            notifying: Arc::default(),
            registry,
            home,
        })
    }
}
