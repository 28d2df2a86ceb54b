//! Lends the user's login to confined calls.
//!
//! Codex saves a refreshed token by a rename beside the file that `auth.json` leads to, and the old
//! token is then spent. A call may not write beside the user's file. So the calls that run at one
//! time share a copy in a folder of its own, and what they make of it is written back.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::store::files::{self, Lock};

const LOGIN: &str = "auth.json";
/// Below the user's folder for Codex, for as long as a call runs.
const FOLDER: &str = "paircode-login";

pub struct LentLogin<'a> {
    /// The user's folder for Codex.
    users: &'a Path,
}

impl<'a> LentLogin<'a> {
    pub fn of(users: &'a Path) -> Self {
        Self { users }
    }

    /// Links the login into a call's home. Returns the folder that the call must be able to write,
    /// unless there is no login.
    pub fn lend_to(&self, home: &Path) -> io::Result<Option<PathBuf>> {
        if !self.original().is_file() {
            return Ok(None);
        }
        let _lock = Lock::wait_for_folder(self.users)?;
        self.bring_into_step()?;
        let mut borrowers = self.borrowers_besides(home);
        borrowers.push(home.into());
        files::write_json(&self.list_of_borrowers(), &borrowers)?;
        files::link(&self.lent(), &home.join(LOGIN))?;
        Ok(self.lent().parent().map(PathBuf::from))
    }

    /// Saves a refreshed token. After the last call, no copy of the login is left.
    pub fn take_back_from(&self, home: &Path) -> io::Result<()> {
        if !self.folder().exists() {
            return Ok(());
        }
        let _lock = Lock::wait_for_folder(self.users)?;
        if self.original().is_file() {
            self.bring_into_step()?;
        }
        let borrowers = self.borrowers_besides(home);
        if borrowers.is_empty() {
            files::remove(&self.folder())
        } else {
            files::write_json(&self.list_of_borrowers(), &borrowers)
        }
    }

    /// Whichever file has changed since the two were last the same wins; if both have, the user's.
    fn bring_into_step(&self) -> io::Result<()> {
        let users = fs::read(self.original())?;
        let last_shared = self.folder().join("last-shared.json");
        let user_changed_it = fs::read(&last_shared).ok().as_ref() != Some(&users);
        let newest = match self.what_the_calls_have() {
            Some(calls) if calls == users => return write_private(&last_shared, &users),
            Some(calls) if !user_changed_it => {
                write_private(&self.original().canonicalize()?, &calls)?;
                calls
            }
            _ => {
                write_private(&self.lent(), &users)?;
                users
            }
        };
        write_private(&last_shared, &newest)
    }

    /// `None` if a command has put anything but a login there.
    fn what_the_calls_have(&self) -> Option<Vec<u8>> {
        if !self.lent().symlink_metadata().ok()?.is_file() {
            return None;
        }
        let content = fs::read(self.lent()).ok()?;
        let login: serde_json::Value = serde_json::from_slice(&content).ok()?;
        login.get("tokens").is_some().then_some(content)
    }

    /// A call whose home is gone has ended without giving the login back.
    fn borrowers_besides(&self, home: &Path) -> Vec<PathBuf> {
        let mut homes: Vec<PathBuf> =
            files::read_json(&self.list_of_borrowers()).unwrap_or_default();
        homes.retain(|other| other != home && other.exists());
        homes
    }

    fn original(&self) -> PathBuf {
        self.users.join(LOGIN)
    }

    fn folder(&self) -> PathBuf {
        self.users.join(FOLDER)
    }

    fn lent(&self) -> PathBuf {
        self.folder().join("lent").join(LOGIN)
    }

    fn list_of_borrowers(&self) -> PathBuf {
        self.folder().join("borrowers.json")
    }
}

/// Only its owner may read a temporary file.
fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const OLD: &str = r#"{"tokens": "old"}"#;
    const CALLS: &str = r#"{"tokens": "refreshed by a call"}"#;
    const USERS: &str = r#"{"tokens": "refreshed by the user"}"#;

    #[rstest]
    #[case::by_a_call(Some(CALLS), None, CALLS)]
    #[case::by_the_user(None, Some(USERS), USERS)]
    #[case::by_both(Some(CALLS), Some(USERS), USERS)]
    #[case::spoilt_by_a_command(Some("oops"), None, OLD)]
    fn the_user_and_the_next_call_have_the_newest_login(
        #[case] call_writes: Option<&str>,
        #[case] user_writes: Option<&str>,
        #[case] expected: &str,
    ) {
        let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let [users, first, second] = folders.each_ref().map(|it| it.path());
        let read = |home: &Path| fs::read_to_string(home.join(LOGIN)).unwrap();
        fs::write(users.join(LOGIN), OLD).unwrap();
        let loan = LentLogin::of(users);
        loan.lend_to(first).unwrap();
        loan.lend_to(second).unwrap();
        for (home, content) in [(first, call_writes), (users, user_writes)] {
            if let Some(content) = content {
                fs::write(home.join(LOGIN), content).unwrap();
            }
        }

        loan.take_back_from(first).unwrap();
        assert_eq!([read(users), read(second)], [expected; 2]);
        loan.take_back_from(second).unwrap();
        assert_eq!(files::names(users), [LOGIN]);
    }
}
