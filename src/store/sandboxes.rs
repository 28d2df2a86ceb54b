//! Where sandboxes are. They live in the per-user folder, out of reach of test runners and
//! `git clean`. `.paircode/sandbox/<id>` is a link to one.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::files;
use super::home::Home;
use super::project::Project;
use crate::engine::AgentId;

/// The name of alpha's sandbox in the stages that write no code. No peer can have this id.
pub const ALPHAS: &str = "alpha";
/// The name of the sandbox where paircode runs peers' commands. No id can equal it.
pub const PROOF: &str = "_proof";
/// The prefix of a set's folder name. The lane's number follows it.
pub(super) const SET: &str = "sandbox-";

/// The folder that holds one set of sandboxes.
pub fn set(home: &Home, project: &Project, lane: u32) -> PathBuf {
    home.project(project.root()).join(format!("{SET}{lane}"))
}

/// Makes a peer's sandbox, removes any link to it, and returns its path.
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

/// Makes a peer's sandbox and a link to it in `.paircode/`, and returns the link's path.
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
