//! A job's environment, and the secrets in it, which stay in memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{User, getuid};
use serde::{Deserialize, Serialize};

use super::secrets::{Secrets, secret_name, url_password};

/// The prefix of variables that hold secrets which paircode knows, so that it can blank them out.
const KNOWN: &str = "PAIRCODE_KNOWN_SECRET_";
/// The prefix of variables that hold the secrets typed into a command.
pub(super) const TYPED: &str = "PAIRCODE_VERIFY_SECRET_";

/// A set of environment variables.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    /// Returns a variable's value, if it is set and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Sets the temporary folder. A JVM ignores `TMPDIR`, so it gets its own option too.
    pub fn set_tmp(&mut self, tmp: &Path) {
        self.set("TMPDIR", tmp.to_string_lossy());
        let theirs = self.get("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let options = format!("{theirs} -Djava.io.tmpdir=\"{}\"", tmp.display());
        self.set("JAVA_TOOL_OPTIONS", options.trim_start());
    }

    /// Returns the user's home folder, or a path below it.
    pub fn home(&self, relative: &str) -> PathBuf {
        let of_account = || Some(User::from_uid(getuid()).ok()??.dir);
        let home = self.get("HOME").map(PathBuf::from).or_else(of_account);
        home.unwrap_or_else(|| "/".into()).join(relative)
    }

    /// Returns the folder that a variable names, or else `usual` below the home folder.
    pub fn dir(&self, name: &str, usual: &str) -> PathBuf {
        self.get(name).map_or_else(|| self.home(usual), Into::into)
    }

    /// Finds a program on this environment's `PATH`.
    pub fn which(&self, program: &str, cwd: &Path) -> Option<PathBuf> {
        which::which_in(program, self.get("PATH"), cwd).ok()
    }

    /// Returns a command that runs in exactly this environment. The program is looked up here.
    /// Given a bare name, the standard library would fork to find it, which copies the whole
    /// daemon.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let program = program.as_ref();
        let found = program
            .is_relative()
            .then(|| which::which_in(program, self.get("PATH"), ".").ok())
            .flatten();
        let mut command = Command::new(found.as_deref().unwrap_or(program));
        command.env_clear().envs(&self.0);
        command
    }

    /// Splits the variables into those that may be written to disk, and the names of the rest. A
    /// doubtful value counts as a secret.
    pub fn storable(&self) -> (Env, WithheldVariables) {
        let doubtful = |value: &str| {
            let mut words = value
                .split([' ', ':', '=', ',', ';', '"'])
                .filter(|word| !word.starts_with('/'));
            words.any(|word| word.len() >= 20 && word.contains(|c: char| c.is_ascii_digit()))
                || url_password(value).is_some()
        };
        let (withheld, kept): (BTreeMap<_, _>, _) = self
            .0
            .clone()
            .into_iter()
            .filter(|(name, _)| !name.starts_with(KNOWN))
            .partition(|(name, value)| secret_name(name) || name != "PATH" && doubtful(value));
        (
            Env(kept),
            withheld
                .into_iter()
                .map(|(name, value)| (name, checksum(&value)))
                .collect(),
        )
    }

    /// Restores from `other` the withheld variables whose checksums match. A different key under
    /// the same name would bill another account.
    pub fn refill(&mut self, withheld: &WithheldVariables, other: &Env) {
        let same = |(name, value): &(String, String)| withheld.get(name) == Some(&checksum(value));
        self.0.extend(other.0.clone().into_iter().filter(same));
    }

    pub fn secrets(&self) -> Secrets {
        // Skip short or plain words, which would also be blanked out of ordinary text.
        let distinctive = |value: &&str| {
            value.len() >= 8
                && !value.starts_with('/')
                && (value.len() >= 16 || !value.chars().all(|c| c.is_ascii_lowercase()))
        };
        let named = self
            .0
            .iter()
            .filter(|(name, _)| secret_name(name))
            .flat_map(|(_, value)| value.lines());
        let in_urls = self.0.values().filter_map(|value| url_password(value));
        let known = self.0.iter().filter(|(name, _)| name.starts_with(KNOWN));
        let known = known.map(|(_, value)| value.as_str());
        Secrets::of(named.chain(in_urls).filter(distinctive).chain(known))
    }

    /// Adds these values to the known secrets, whatever they look like.
    pub fn know<'a>(&mut self, secrets: impl IntoIterator<Item = &'a str>) {
        self.set(KNOWN, "");
        for secret in secrets {
            let name = format!("{KNOWN}{}", &crate::text::sha256(secret)[..12]);
            self.set(&name, secret);
        }
    }

    /// Returns whether [`Env::know`] has been called.
    pub fn knows_secrets(&self) -> bool {
        self.0.contains_key(KNOWN)
    }
}

/// Returns whether the variable only carries a secret for paircode. No command gets such a
/// variable.
pub fn is_for_paircode(name: &str) -> bool {
    name.starts_with(KNOWN) || name.starts_with(TYPED)
}

/// The names of the variables kept off the disk, each with a checksum too short to reveal its
/// value.
pub type WithheldVariables = BTreeMap<String, String>;

fn checksum(value: &str) -> String {
    crate::text::sha256(value)[..3].into()
}
