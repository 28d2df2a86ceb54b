//! Gives a temporary folder a short path with no spaces. A socket's path is limited to about 100
//! bytes. Many scripts break on a space, and the per-user folder has one on macOS.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{files, home};
use crate::text;

/// The longest path that is used as it is. This leaves room for a test runner's folders below it.
const LONGEST: usize = 72;
const LINK: &str = "t-";

/// Returns the folder's own path if it is short and has no spaces, or else a link to the folder.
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
