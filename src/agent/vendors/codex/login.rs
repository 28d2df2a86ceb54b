//! Lends the user's Codex login to confined calls.
//!
//! Codex saves a refreshed token by a rename beside the file that `auth.json` leads to, and the old
//! token then stops working. A call may not write beside the user's file. So concurrent calls share
//! a copy in a separate folder, and their changes to it are written back.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::store::files::{self, Lock};

const LOGIN: &str = "auth.json";
/// The folder of the shared copy, inside the user's Codex folder. It exists only while calls run.
const FOLDER: &str = "paircode-login";

/// The user's Codex login, and the copy of it that calls share.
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

    /// Ends a call's use of the login, and saves a refreshed token. The last call removes the copy.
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

    /// Makes the user's login and the shared copy equal. The one that has changed since they were
    /// last equal wins. If both have, the user's wins.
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

    /// Returns the content of the shared copy, or `None` if a command has put anything but a login
    /// there.
    fn what_the_calls_have(&self) -> Option<Vec<u8>> {
        if !self.lent().symlink_metadata().ok()?.is_file() {
            return None;
        }
        let content = fs::read(self.lent()).ok()?;
        let login: serde_json::Value = serde_json::from_slice(&content).ok()?;
        login.get("tokens").is_some().then_some(content)
    }

    /// Returns the homes of the other calls that use the login. A call whose home is gone is left
    /// out, since it ended without giving the login back.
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

/// Replaces a file with one that only its owner may read, as is true of any temporary file.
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
