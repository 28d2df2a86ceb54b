//! A home folder for one command. The command can create files there without changing the user's
//! home.

use std::io;
use std::path::PathBuf;

use crate::store::env::Env;
use crate::store::files;

/// Creates the home in the command's temporary folder, with a link to each entry of the user's. A
/// link gives no more access than its target has.
pub fn make(env: &Env) -> io::Result<PathBuf> {
    let tmp = env.get("TMPDIR").ok_or(io::ErrorKind::NotFound)?;
    let own = tempfile::Builder::new().prefix("home").tempdir_in(tmp)?;
    let users = env.home("");
    for name in files::names(&users) {
        files::link(&users.join(&name), &own.path().join(&name))?;
    }
    Ok(own.keep())
}
