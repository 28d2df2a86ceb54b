//! Where sandboxes are. They live in the per-user folder, where no test runner or `git clean` comes
//! across them; `.paircode/sandbox/<id>` is a link.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::files;
use super::home::Home;
use super::project::Project;
use crate::engine::AgentId;

/// Alpha's, in the stages that write no code. No peer can have this id.
pub const ALPHAS: &str = "alpha";
/// Where the program runs peers' commands. No id can be this.
pub const PROOF: &str = "_proof";
/// The name of a set is this and its lane's number.
pub(super) const SET: &str = "sandbox-";

/// The folder that holds one set of sandboxes.
pub fn set(home: &Home, project: &Project, lane: u32) -> PathBuf {
    home.project(project.root()).join(format!("{SET}{lane}"))
}

/// Makes a peer's sandbox, takes away any link to it, and returns where it is.
pub fn without_link(home: &Home, project: &Project, peer: &AgentId) -> io::Result<PathBuf> {
    let link = project.inside("sandbox")?.join(peer.as_str());
    for link in [link.join("work"), link] {
        if link.is_symlink() && link.parent().is_some_and(|it| !it.is_symlink()) {
            files::remove(&link)?;
        }
    }
    let target = set(home, project, 0).join(peer.as_str());
    fs::create_dir_all(&target)?;
    Ok(target)
}

/// Makes a peer's sandbox and its link, and returns the way to it through `.paircode/`.
pub fn link(home: &Home, project: &Project, peer: &AgentId) -> io::Result<PathBuf> {
    let target = set(home, project, 0).join(peer.as_str());
    let folder = project.inside("sandbox")?;
    fs::create_dir_all(&target)?;
    fs::create_dir_all(&folder)?;
    let mut link = folder.join(peer.as_str());
    // The Python paircode's sandbox is a real folder, and stays as it is.
    if link.is_dir() && !link.is_symlink() {
        link.push("work");
    }
    if fs::read_link(&link).ok().as_ref() != Some(&target) && (link.is_symlink() || !link.exists())
    {
        files::remove(&link)?;
        symlink(&target, &link).or_else(|error| {
            if link.is_symlink() {
                Ok(())
            } else {
                Err(error)
            }
        })?;
    }
    Ok(link)
}

/// Removes the sandboxes of peers that are no longer listed. A fork's work stays under
/// `refs/paircode/forks/`.
pub fn prune(home: &Home, project: &Project, listed: &[&AgentId]) -> io::Result<()> {
    let folder = project.inside("sandbox")?;
    let is_unlisted = |name: &String| listed.iter().all(|id| id.as_str() != name);
    for name in files::names(&folder).into_iter().filter(is_unlisted) {
        if folder.join(&name).is_symlink() {
            files::remove(&folder.join(&name))?;
        }
    }
    let first_set = set(home, project, 0);
    for name in files::names(&first_set).into_iter().filter(is_unlisted) {
        if first_set.join(&name).is_dir() && ![ALPHAS, PROOF].contains(&name.as_str()) {
            files::remove(&first_set.join(&name))?;
        }
    }
    Ok(())
}
