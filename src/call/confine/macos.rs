//! Confinement by `sandbox-exec`.

use std::io;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;

use super::bounds::Bounds;
use super::macos_profile;

pub const NAME: &str = "sandbox-exec";
const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Returns whether a sandbox starts. One cannot start inside another, as when a sandboxed program
/// runs paircode.
pub fn available() -> bool {
    static STARTS: LazyLock<bool> = LazyLock::new(|| {
        let mut trial = command("/usr/bin/true".as_ref(), &Bounds::default());
        trial.output().is_ok_and(|output| output.status.success())
    });
    *STARTS
}

pub fn command(program: &Path, bounds: &Bounds) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(macos_profile::arguments(bounds)).arg(program);
    command
}

pub fn spawn(command: &mut Command, _: &Bounds) -> io::Result<Child> {
    command.spawn()
}
