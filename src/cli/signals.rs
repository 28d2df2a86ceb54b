//! Turns the signals that end a process into a request to cancel, so that a command can tidy up.

use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::exit::ExitStatus;
use crate::app::Cancellation;

/// If the process is still there `grace` after a signal, this runs `last_resort` and ends it.
/// That is needed because reading keys from a closed terminal never returns.
pub fn catch(grace: Duration, last_resort: fn()) -> Result<Cancellation> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
    let cancellation = Cancellation::default();
    let requested = cancellation.clone();
    std::thread::spawn(move || {
        signals.forever().next();
        requested.request();
        std::thread::sleep(grace);
        last_resort();
        std::process::exit(ExitStatus::Interrupted as i32);
    });
    Ok(cancellation)
}
