//! A short way to a temporary folder. A socket's path may have about 100 bytes, and many scripts
//! break on a space, which the per-user folder has on macOS.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{files, home};
use crate::text;

/// It leaves room for the folders that a test runner puts below it.
const LONGEST: usize = 72;
const LINK: &str = "t-";

/// The folder's own path if that will do, and otherwise a link to it.
pub fn to(folder: &Path) -> PathBuf {
    let path = folder.to_string_lossy();
    if path.len() <= LONGEST && !path.contains(char::is_whitespace) {
        return folder.into();
    }
    link_to(folder).unwrap_or_else(|_| folder.into())
}

fn link_to(folder: &Path) -> Result<PathBuf> {
    let links = home::short_folder();
    let hash = text::sha256(folder.as_os_str().as_encoded_bytes());
    let link = links.join(format!("{LINK}{}", &hash[..12]));
    home::private_dir(&links)?;
    if fs::read_link(&link).is_ok_and(|target| target == folder) {
        return Ok(link);
    }
    for name in files::names(&links) {
        if name.starts_with(LINK) && !links.join(&name).exists() {
            let _ = fs::remove_file(links.join(name));
        }
    }
    symlink(folder, &link)?;
    Ok(link)
}
