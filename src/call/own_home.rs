//! A home folder for one command. It can make files there, and the user's home stays as it is.

use std::io;
use std::path::PathBuf;

use crate::store::env::Env;
use crate::store::files;

/// Makes it in the command's temporary folder. A link gives no more reach than its target has.
pub fn make(env: &Env) -> io::Result<PathBuf> {
    let tmp = env.get("TMPDIR").ok_or(io::ErrorKind::NotFound)?;
    let own = tempfile::Builder::new().prefix("home").tempdir_in(tmp)?;
    let users = env.home("");
    for name in files::names(&users) {
        files::link(&users.join(&name), &own.path().join(&name))?;
    }
    Ok(own.keep())
}
