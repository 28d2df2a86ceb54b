//! Gives a copy its own `.git`, which reads the project's objects but shares nothing writable.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::CommitId;
use crate::store::files;
use crate::store::secrets::url_password;
use crate::workspace::repo::Repo;
use crate::workspace::submodules;

/// A branch's name and commit, for the peer to diff against.
pub type Branch<'a> = (&'a str, &'a CommitId);

/// Matches the settings that git needs to read a partial clone, or files stored in LFS.
const INHERITED: &str = r"^(remote\..*\.(url|promisor|partialclonefilter)|filter\.lfs\..*)$";

const STASH: &str = "refs/stash";
const STASH_LIST: &str = "logs/refs/stash";

pub fn lend(source: &Repo, copy: &Repo, commit: &CommitId, branches: &[Branch]) -> Result<()> {
    let git = copy.top.join(".git");
    for dir in ["objects/info", "refs/heads", "info"] {
        fs::create_dir_all(git.join(dir))?;
    }
    fs::write(git.join("HEAD"), format!("{commit}\n"))?;
    let objects = source.objects.as_os_str().as_encoded_bytes();
    fs::write(git.join("objects/info/alternates"), objects)?;
    fs::write(
        git.join("info/exclude"),
        fs::read(&copy.excludes).unwrap_or_default(),
    )?;
    fs::write(git.join("config"), settings(source, commit)?)?;
    if let Ok(boundary) = fs::read(source.objects.with_file_name("shallow")) {
        fs::write(git.join("shallow"), boundary)?;
    }
    for (name, commit) in branches {
        fs::write(git.join("refs/heads").join(name), format!("{commit}\n"))?;
    }
    if copy.index().exists() {
        fs::copy(copy.index(), git.join("index"))?;
    }
    Ok(())
}

/// Copies the project's tags, since builds may take their version from `git describe`.
pub fn lend_tags(source: &Repo, copy: &Repo) -> Result<()> {
    let git = source
        .git()
        .args(["for-each-ref", "--format=%(objectname) %(refname)"]);
    Ok(fs::write(
        copy.top.join(".git/packed-refs"),
        git.arg("refs/tags").run()?,
    )?)
}

/// Returns whether an agent's `.git` has a stash, with no symbolic link on the way to its parts.
pub fn has_a_stash(git: &Path) -> bool {
    let is_there = |part| files::inside(git, part).is_ok_and(|path| path.exists());
    !git.is_symlink() && [STASH, STASH_LIST, "objects"].into_iter().all(is_there)
}

/// Moves the stash and all objects from a copy's old `.git` to its new one, without reading them.
pub fn move_stash(from: &Path, to: &Path) -> Result<()> {
    let folders = files::names(&from.join("objects")).into_iter();
    let objects = folders.filter(|name| name != "info");
    let objects = objects.map(|name| format!("objects/{name}"));
    fs::create_dir_all(to.join("logs/refs"))?;
    for part in objects.chain([STASH_LIST.into(), STASH.into()]) {
        fs::rename(from.join(&part), to.join(&part))?;
    }
    Ok(())
}

fn settings(source: &Repo, commit: &CommitId) -> Result<String> {
    // The user's signing key is out of reach, and their settings may ask for it.
    let mut settings =
        String::from("[core]\nrepositoryformatversion = 1\n[commit]\ngpgsign = false\n");
    if commit.0.len() > 40 {
        settings += "[extensions]\nobjectformat = sha256\n";
    }
    if !source.is_partial() && !source.objects.with_file_name("lfs").is_dir() {
        return Ok(settings);
    }
    let git = source
        .git()
        .args(["config", "-z", "--get-regexp", INHERITED]);
    for entry in String::from_utf8_lossy(&git.output()?.stdout).split('\0') {
        if let Some((key, value)) = entry.split_once('\n')
            && url_password(value).is_none()
            && let Some((section, rest)) = key.split_once('.')
            && let Some((name, key)) = rest.rsplit_once('.')
        {
            let (name, value) = (Repo::quoted(name), Repo::quoted(value));
            settings += &format!("[{section} {name}]\n{key} = {value}\n");
        }
    }
    Ok(settings)
}

/// Returns the folders of the user's repository that a copy's git reads.
pub fn folders_read(source: &Repo) -> Vec<PathBuf> {
    let mut folders = vec![
        source.objects.clone(),
        source.common_dir().join("lfs/objects"),
    ];
    folders.extend(submodules::object_folders(source));
    folders
}
