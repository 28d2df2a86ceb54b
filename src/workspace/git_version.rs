//! Checks that git is recent enough to merge without touching a file.

use anyhow::Result;
use anyhow::ensure;

use super::git::Git;
use crate::store::env::Env;
use crate::text::pattern;

/// The first release that has `git merge-tree --write-tree`.
const OLDEST: (u32, u32) = (2, 38);

pub fn require_recent(env: &Env) -> Result<()> {
    let printed = Git::new(env, "/".as_ref()).arg("--version").line()?;
    let Some(found) = pattern!(r"([0-9]{1,4})\.([0-9]{1,4})").captures(&printed) else {
        return Ok(());
    };
    let version: (u32, u32) = (found[1].parse()?, found[2].parse()?);
    let (major, minor) = OLDEST;
    ensure!(
        version >= OLDEST,
        "git {} is too old to merge a job's change; install git {major}.{minor} or later",
        &found[0]
    );
    Ok(())
}
