//! Keeps a command within its [`Bounds`]: by Landlock on Linux, and by `sandbox-exec` on macOS.
//! The network stays open.

mod bounds;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
#[cfg(any(test, not(target_os = "linux")))]
mod macos_profile;

use std::io;
use std::path::Path;
use std::process::{Child, Command};

pub use self::bounds::Bounds;
#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(not(target_os = "linux"))]
use self::macos as platform;
use crate::store::env::Env;

pub const NAME: &str = platform::NAME;

/// Returns whether `PAIRCODE_CONFINEMENT=off` is set, which means the same as `unconfined: true`.
pub fn is_opted_out(env: &Env) -> bool {
    env.get("PAIRCODE_CONFINEMENT") == Some("off")
}

pub fn available(env: &Env) -> bool {
    !is_opted_out(env) && platform::available()
}

/// Creates a command. Add its arguments, and then give it to [`spawn`] with the same bounds.
pub fn command(program: &Path, bounds: Option<&Bounds>) -> Command {
    match bounds {
        Some(bounds) => platform::command(program, bounds),
        None => Command::new(program),
    }
}

pub fn spawn(command: &mut Command, bounds: Option<&Bounds>) -> io::Result<Child> {
    match bounds {
        Some(bounds) => platform::spawn(command, bounds),
        None => command.spawn(),
    }
}
