//! Lets a command tidy the terminal before it goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

pub const INTERRUPTED: u8 = 130;

/// Set once the process has been told to end.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// If the process is still there a second later, this runs `last_resort` and ends it: reading
    /// keys from a terminal that has been closed never returns.
    pub fn catch(last_resort: fn()) -> Result<Self> {
        Self::catch_for(Duration::from_secs(1), last_resort)
    }

    /// The same, for a command that needs this long to wind up.
    pub fn catch_for(patience: Duration, last_resort: fn()) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let flag = Arc::new(AtomicBool::new(false));
        for kind in [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
            SignalKind::quit(),
        ] {
            let (mut signal, flag) = (runtime.block_on(async { signal(kind) })?, flag.clone());
            runtime.spawn(async move {
                signal.recv().await;
                flag.store(true, Ordering::Relaxed);
                std::thread::sleep(patience);
                last_resort();
                std::process::exit(INTERRUPTED.into());
            });
        }
        std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        Ok(Self(flag))
    }

    pub fn came(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
