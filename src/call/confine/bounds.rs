//! What a confined command may read, write and connect to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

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

/// Sockets that give no more than the network does: name look-up, logging and local databases.
const HARMLESS_SOCKETS: &[&str] = &[
    "/dev/log",
    "/run/systemd/journal",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/tmp/.s.PGSQL.5432",
    "/tmp/mysql.sock",
    "/var/lib/sss/pipes",
    "/var/run/avahi-daemon",
    "/var/run/mDNSResponder",
    "/var/run/mysqld",
    "/var/run/nscd",
    "/var/run/postgresql",
    "/var/run/redis",
    "/var/run/syslog",
];

/// The limits of a confined command. By default it can read everything and write nothing. Each path
/// listed here applies to all that is below it, unless a deeper one says otherwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bounds {
    pub hidden: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// The sockets that the command may connect to, besides any in a place where it may write.
    pub sockets: Vec<PathBuf>,
    /// Set when `HOME` is a throw-away folder of links to everything in the user's home.
    #[serde(default)]
    pub has_own_home: bool,
}

/// The access that a confined command has to a path, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Hidden,
    Read,
    Write,
}

impl Bounds {
    /// Returns the rules by real path, sorted so that a folder comes just before its contents. A
    /// missing path is left out. Of two rules for one path, the wider wins.
    pub(super) fn rules(&self) -> BTreeMap<PathBuf, Reach> {
        let devices = DEVICES.iter().map(PathBuf::from);
        let writable: Vec<_> = self.writable.iter().cloned().chain(devices).collect();
        let mut rules = BTreeMap::from([(PathBuf::from("/"), Reach::Read)]);
        rules.extend(real(&self.hidden).map(|path| (path, Reach::Hidden)));
        rules.extend(real(&writable).map(|path| (path, Reach::Write)));
        for path in real(&self.readable) {
            let nearest = path.ancestors().find_map(|it| rules.get(it));
            if nearest == Some(&Reach::Hidden) {
                rules.insert(path, Reach::Read);
            }
        }
        rules
    }

    pub(super) fn real_sockets(&self) -> Vec<PathBuf> {
        let harmless = HARMLESS_SOCKETS.iter().map(Path::new);
        let all = harmless.chain(self.sockets.iter().map(PathBuf::as_path));
        all.filter_map(|path| path.canonicalize().ok()).collect()
    }
}

fn real(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok())
}
