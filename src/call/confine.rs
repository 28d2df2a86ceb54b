//! Lets a command write only where it is told to: Landlock on Linux, `sandbox-exec` on macOS.
//! Reading and the network stay open.

use std::path::PathBuf;

use crate::store::env::Env;

pub use platform::{NAME, command, spawn};

const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

/// `PAIRCODE_CONFINEMENT=off` is for a machine where confinement exists and breaks things.
pub fn available(env: &Env) -> bool {
    env.get("PAIRCODE_CONFINEMENT") != Some("off") && platform::available()
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::{Child, Command};

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, RulesetError, path_beneath_rules,
    };

    use super::*;

    pub const NAME: &str = "Landlock";

    /// The first version cannot allow a rename between folders, which every build needs.
    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let required = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V2))?;
        required
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_write(ABI::V3))?
            .create()
    }

    pub fn available() -> bool {
        ruleset().is_ok()
    }

    pub fn command(program: &Path, _writable: &[PathBuf]) -> Command {
        Command::new(program)
    }

    /// Landlock binds a thread and what it starts, so a thread of its own keeps the caller free.
    pub fn spawn(command: &mut Command, writable: &[PathBuf]) -> io::Result<Child> {
        let confined = || {
            let paths = writable
                .iter()
                .map(PathBuf::as_path)
                .chain(DEVICES.iter().map(Path::new));
            let rules = path_beneath_rules(paths, AccessFs::from_write(ABI::V3));
            ruleset()
                .and_then(|ruleset| ruleset.add_rules(rules)?.restrict_self())
                .map_err(io::Error::other)?;
            command.spawn()
        };
        std::thread::scope(|scope| scope.spawn(confined).join())
            .map_err(|_| io::Error::other("confinement failed"))?
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::Path;
    use std::process::{Child, Command};
    use std::sync::LazyLock;

    use super::*;

    pub const NAME: &str = "sandbox-exec";
    const PROGRAM: &str = "/usr/bin/sandbox-exec";

    /// One cannot start inside another, as when paircode is itself run by a sandboxed program.
    pub fn available() -> bool {
        static STARTS: LazyLock<bool> = LazyLock::new(|| {
            let mut trial = Command::new(PROGRAM);
            trial.args(["-p", "(version 1)(allow default)", "/usr/bin/true"]);
            trial.output().is_ok_and(|output| output.status.success())
        });
        *STARTS
    }

    /// Paths go in as parameters, so that none can change the profile.
    pub fn command(program: &Path, writable: &[PathBuf]) -> Command {
        let mut command = Command::new(PROGRAM);
        let mut profile = String::from(
            "(version 1)(allow default)(deny file-write*)(allow file-write* (subpath \"/dev/fd\") \
             (regex #\"^/dev/ttys\")",
        );
        let paths = writable
            .iter()
            .map(PathBuf::as_path)
            .chain(DEVICES.iter().map(Path::new));
        for (number, path) in paths
            .filter_map(|path| path.canonicalize().ok())
            .enumerate()
        {
            command.arg(format!("-DW{number}={}", path.display()));
            profile.push_str(&format!(" (subpath (param \"W{number}\"))"));
        }
        command.arg("-p").arg(profile + ")").arg(program);
        command
    }

    pub fn spawn(command: &mut Command, _writable: &[PathBuf]) -> io::Result<Child> {
        command.spawn()
    }
}
